"""A Pi has no battery clock: it boots in the past, and steps forward when it finds a network."""

import ctypes
import os
import time
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from pydantic import BaseModel

from trapline.journal import Journal
from trapline.messages import ClockCorrection

STEP_S = 1.0
"""The wall clock has been set when it moves this far against the time since boot."""

_TIME_ERROR = 5
_TIMEX_BYTES = 512
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_SINCE_BOOT = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Clock:
    def __init__(self, zone: tzinfo | None = None) -> None:
        self._zone = zone
        self._adjtimex = getattr(ctypes.CDLL(None), "adjtimex", None)

    def uptime_s(self) -> float:
        """Never steps."""
        return time.clock_gettime(_SINCE_BOOT)

    def boot_time_s(self) -> float:
        """When the wall clock says that the computer started. Only a step changes this."""
        # A thread that is held up between the two readings gets too early an answer.
        return max(time.time() - self.uptime_s() for _ in range(2))

    def boot_id(self) -> str:
        """Without Linux's, each run counts as a boot."""
        return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else str(os.getpid())

    def is_synced(self) -> bool:
        """Asks the kernel, so that timesyncd, chrony and a GPS receiver all count."""
        query = ctypes.create_string_buffer(_TIMEX_BYTES)
        return self._adjtimex is not None and 0 <= self._adjtimex(query) < _TIME_ERROR

    def now(self) -> datetime:
        return self.local(datetime.fromtimestamp(self.boot_time_s() + self.uptime_s(), UTC))

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone)


class _Doubts(BaseModel):
    """The records of one boot that were made before the clock was synced."""

    boot_id: str = ""
    spans: list[tuple[int, float]] = []
    """The first sequence number, and the boot time by the clock, of each stretch between steps."""


def correct_records(journal: Journal, clock: Clock, *, synced: bool) -> None:
    """Notes where doubtful records begin, and corrects them once the clock is synced.

    Those of an earlier boot cannot be corrected, and stay flagged.
    """
    saved = journal.recall("clock")
    if synced and not saved:
        return
    doubts, boot_time_s = _Doubts.model_validate_json(saved or "{}"), clock.boot_time_s()
    if doubts.boot_id != clock.boot_id():
        doubts = _Doubts(boot_id=clock.boot_id())
    if synced:
        ends = [first for first, _ in doubts.spans[1:]] + [journal.last_seq + 1]
        with journal.transaction():
            for (first, believed_s), end in zip(doubts.spans, ends, strict=False):
                if first < end:
                    offset_s = round(boot_time_s - believed_s, 3)
                    journal.add(
                        ClockCorrection, first_seq=first, last_seq=end - 1, offset_s=offset_s
                    )
            journal.remember("clock", "")
    elif not doubts.spans or abs(boot_time_s - doubts.spans[-1][1]) > STEP_S:
        doubts.spans.append((journal.last_seq + 1, boot_time_s))
        with journal.transaction(durable=False):
            journal.remember("clock", doubts.model_dump_json())
