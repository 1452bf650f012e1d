"""A deployment is a station at one position from one date. Moving it starts another."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import literal, select, union_all

from trapline_hub.exports.selection import CHUNK, Place, Record, Selection
from trapline_hub.store.database import AnyRow
from trapline_hub.store.schema import efforts, visits
from trapline_hub.terms import Clock


@dataclass
class Deployment:
    id: str
    place: Place
    start: float
    end: float
    utc_offset: int
    working_s: float = 0
    clock_unsure: bool = False


class Deployments:
    """Found from where and when each station worked or saw something."""

    def __init__(self, selection: Selection) -> None:
        self._by_place: dict[Place, list[Deployment]] = defaultdict(list)
        self._all: list[Deployment] = []
        counts: dict[str, int] = defaultdict(int)
        last = None
        for station, start, end, *position, offset, working_s, clock in _traces(selection):
            if last != (station, position):
                last = (station, position)
                counts[station] += 1
                place = selection.place(station, *position)
                self._all.append(
                    Deployment(f"{station}-{counts[station]}", place, start, end, offset)
                )
                self._by_place[place].append(self._all[-1])
            current = self._all[-1]
            current.end = max(current.end, end)
            current.working_s += working_s
            current.clock_unsure |= clock == Clock.UNSURE

    def __iter__(self) -> Iterator[Deployment]:
        return iter(self._all)

    def of(self, record: Record) -> Deployment:
        here = self._by_place[record.place]
        return here[bisect_right(here, record.visit.time, key=lambda each: each.start) - 1]


def _traces(selection: Selection) -> Iterator[AnyRow]:
    v, e = visits.c, efforts.c
    seen = select(
        v.station,
        v.time.label("start"),
        v.time.label("end"),
        *(v.latitude, v.longitude, v.utc_offset, literal(0.0), v.clock),
    ).where(*selection.scope(visits), selection.placed(visits))
    worked = select(
        e.station, e.start, e.end, e.latitude, e.longitude, e.utc_offset, e.working_s, literal("")
    ).where(*selection.scope(efforts), selection.placed(efforts))
    query = union_all(seen, worked).order_by("station", "start")
    return iter(selection.db.execute(query.execution_options(yield_per=CHUNK)))
