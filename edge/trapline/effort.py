"""The time for which a sensor really worked, so that "nothing seen" means something."""

MAX_GAP_S = 15.0
"""A longer silence between two good frames or blocks of sound was not watched."""


class EffortMeter:
    def __init__(self) -> None:
        self._since_s: float | None = None
        self._last_good_s: float | None = None
        self._working_s = 0.0

    def note(self, at_s: float, *, working: bool) -> None:
        if self._since_s is None:
            self._since_s = at_s
        if working and self._last_good_s is not None and 0 < at_s - self._last_good_s <= MAX_GAP_S:
            self._working_s += at_s - self._last_good_s
        self._last_good_s = at_s if working else None

    def span_s(self, at_s: float) -> float:
        return 0.0 if self._since_s is None else max(0.0, at_s - self._since_s)

    def take(self, at_s: float) -> tuple[float, float]:
        """The length of the span that ends now, and how much of it was work."""
        span_s = self.span_s(at_s)
        working_s = min(self._working_s, span_s)
        self._since_s, self._working_s = at_s, self._working_s - working_s if span_s else 0.0
        return span_s, working_s
