"""Which days the activity charts cover."""

from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection, func, select

from trapline.terms import Origin
from trapline_hub import activity
from trapline_hub.store.schema import tallies

MOST_DAILY_BARS = 92
WEEK = 7


@dataclass(frozen=True)
class Charts:
    origin: Origin
    periods: range
    series: list[activity.Series]

    @property
    def unit(self) -> str:
        return "day" if self.periods.step == 1 else "week"

    @property
    def labels(self) -> list[str]:
        days = (date(1970, 1, 1) + timedelta(days=day) for day in self.periods)
        return [f"{day.day} {day:%b %Y}" for day in days]


def draw(db: Connection, station: str, origin: Origin | None, days: int, now: float) -> Charts:
    """Live charts end today, and a replay's where it ended. With no origin, live comes first."""
    last_day = select(func.max(tallies.c.day)).where(tallies.c.station == station)
    ends = {each: db.scalar(last_day.where(tallies.c.origin == each)) for each in Origin}
    origin = origin or next((each for each in Origin if ends[each] is not None), Origin.LIVE)
    today, end = int(now // activity.DAY_S), ends[origin]
    if end is None or origin == Origin.LIVE:
        # East of Greenwich, a station's day is ahead for part of ours.
        end = today + 1 if end == today + 1 else today
    step = 1 if days <= MOST_DAILY_BARS else WEEK
    periods = range(end + 1 - days // step * step, end + 1, step)
    return Charts(origin, periods, activity.series(db, station, origin, periods))
