"""What the hub holds of one journal: which numbers, and how wrong its clock was."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from sqlalchemy import Connection, bindparam, select

from trapline.messages import Ranges
from trapline.ranges import merged
from trapline_hub.store.database import upsert
from trapline_hub.store.schema import journals

MAX_RECEIPT_RUNS = 1500
"""Keeps a receipt under the size limit of a record. Later runs follow once gaps are filled."""

JournalKey = tuple[str, str]
"""A station's name and a journal's id."""

_OF_STATIONS = select(journals).where(journals.c.station.in_(bindparam("names", expanding=True)))


@dataclass
class Ledger:
    stored: Ranges = field(default_factory=list)
    corrections: dict[str, tuple[int, int, float]] = field(default_factory=dict)
    """First number, last number and offset in seconds, by the correction's own id."""
    beat: str | None = None

    def add(self, runs: Iterable[tuple[int, int]]) -> None:
        self.stored = merged([*self.stored, *runs])

    def holds(self, seq: int) -> bool:
        after = bisect_right(self.stored, seq, key=itemgetter(0))
        return after > 0 and seq <= self.stored[after - 1][1]

    def offsets(self, seq: int) -> list[float]:
        return [offset for first, last, offset in self.corrections.values() if first <= seq <= last]


def load(db: Connection, keys: set[JournalKey]) -> dict[JournalKey, Ledger]:
    ledgers = {key: Ledger() for key in keys}
    for row in db.execute(_OF_STATIONS, {"names": list({station for station, _ in keys})}):
        if (row.station, row.journal) in keys:
            stored = [(first, last) for first, last in row.stored]
            ledgers[row.station, row.journal] = Ledger(stored, row.corrections, row.beat)
    return ledgers


def save(db: Connection, ledgers: dict[JournalKey, Ledger]) -> None:
    statement = upsert(db, journals)
    changes = {name: statement.excluded[name] for name in ("stored", "corrections", "beat")}
    db.execute(
        statement.on_conflict_do_update(index_elements=["station", "journal"], set_=changes),
        [{"station": s, "journal": j, **vars(ledger)} for (s, j), ledger in ledgers.items()],
    )
