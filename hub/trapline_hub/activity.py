"""Counts visits and effort by the station's own day, for each station and for the network."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import Connection, select

from trapline.taxonomy import NOTHING
from trapline.terms import Origin, Sense
from trapline_hub.store.database import Values, upsert
from trapline_hub.store.schema import tallies

DAY_S = 86400
MIN_EFFORT_DAYS = 0.25
EVERYWHERE = ""
"""In place of a station: the whole network."""
EFFORT = ""
"""In place of a taxon: the seconds for which a sensor worked."""


class Tally:
    """The changes of one transaction."""

    def __init__(self) -> None:
        self._amounts: dict[tuple[str, str, int, str, str], float] = defaultdict(float)

    def visit(self, row: Values, sign: int) -> None:
        if row["taxon"] != NOTHING:
            self._add(row, int((row["time"] + row["utc_offset"]) // DAY_S), row["taxon"], sign)

    def effort(self, row: Values, sign: int) -> None:
        start = row["start"] + row["utc_offset"]
        end = max(row["end"] + row["utc_offset"], start + 1)
        for day in range(int(start // DAY_S), int(end // DAY_S) + 1):
            share = (min(end, (day + 1) * DAY_S) - max(start, day * DAY_S)) / (end - start)
            self._add(row, day, EFFORT, sign * share * row["working_s"])

    def save(self, db: Connection) -> None:
        """Call it last: all stations share the network's rows, and the order avoids deadlocks."""
        columns = [column.name for column in tallies.columns]
        rows = [(*key, amount) for key, amount in sorted(self._amounts.items()) if amount]
        if rows:
            statement = upsert(db, tallies)
            added = {"amount": tallies.c.amount + statement.excluded.amount}
            db.execute(
                statement.on_conflict_do_update(index_elements=columns[:-1], set_=added),
                [dict(zip(columns, row, strict=True)) for row in rows],
            )

    def _add(self, row: Values, day: int, taxon: str, amount: float) -> None:
        for station in (row["station"], EVERYWHERE):
            self._amounts[station, row["origin"], day, row["sense"], taxon] += amount


@dataclass(frozen=True)
class Series:
    """A taxon's visits in each period, beside the effort of the sense that detects it."""

    taxon: str
    sense: Sense
    visits: list[float]
    effort_days: list[float]

    @property
    def rate(self) -> float | None:
        """Visits per 100 days of work. Minutes of effort would make one visit a swarm."""
        effort = sum(self.effort_days)
        return 100 * sum(self.visits) / effort if effort >= MIN_EFFORT_DAYS else None


def series(db: Connection, station: str, origin: Origin, periods: range) -> list[Series]:
    """Effort first, then the busiest taxon. `periods` holds the first day of each."""
    amounts: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0] * len(periods))
    query = select(tallies.c.sense, tallies.c.taxon, tallies.c.day, tallies.c.amount).where(
        tallies.c.station == station,
        tallies.c.origin == origin,
        tallies.c.day.between(periods.start, periods.stop - 1),
    )
    for sense, taxon, day, amount in db.execute(query):
        amounts[sense, taxon][(day - periods.start) // periods.step] += amount
    found = [
        Series(taxon, Sense(sense), counts, [s / DAY_S for s in amounts[sense, EFFORT]])
        for (sense, taxon), counts in list(amounts.items())
        if sum(counts) > 0.5
    ]
    return sorted(found, key=lambda each: (each.taxon != EFFORT, -sum(each.visits), each.taxon))
