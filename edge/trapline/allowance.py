"""The daily upload cap, for a station on a metered line."""

from trapline.clock import Clock
from trapline.journal import Journal, Priority

LOG_EVIDENCE_SHARE = 0.5
"""Pictures of harmless animals stop here, which leaves room for an alert's in the evening."""


class Allowance:
    def __init__(self, bytes_per_day: float, clock: Clock) -> None:
        self.fault: str | None = None
        self._cap, self._clock = bytes_per_day, clock
        self._day, self._spent = "", 0

    def take(self, journal: Journal, priority: Priority, size: int) -> bool:
        """Counts a message against the cap, unless it has to wait for tomorrow."""
        today = self._clock.now().date().isoformat()
        if today != self._day:
            day, _, spent = (journal.recall("uploaded") or "").partition(" ")
            self._day, self._spent, self.fault = today, int(spent) if day == today else 0, None
        share = LOG_EVIDENCE_SHARE if priority == Priority.LOG_EVIDENCE else 1
        if priority != Priority.ALERT and self._spent + size > share * self._cap:
            self.fault = "the day's upload cap is holding back pictures or logs"
            return False
        self._spent += size
        return True

    def save(self, journal: Journal) -> None:
        journal.remember("uploaded", f"{self._day} {self._spent}")
