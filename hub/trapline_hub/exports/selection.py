"""The records of an export, with sensitive places already blurred."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, exists, or_, select, true

from trapline.messages import Position
from trapline.terms import Origin, Sense, Status
from trapline_hub import evidence, wording
from trapline_hub.names import Names
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import AnyRow
from trapline_hub.store.schema import cases, stations, taxa, visits

CELL_DEGREES = 0.1
CELL_RADIUS_M = 7900
"""From a cell's centre to its corner, where cells are widest."""
CHUNK = 2000


class Place(NamedTuple):
    station: str
    title: str
    latitude: float | None
    longitude: float | None
    uncertainty_m: int | None
    """Set where the position is that of a cell's centre."""


@dataclass(frozen=True)
class Record:
    visit: AnyRow
    """Formats take its position from `place`, never from here."""
    place: Place
    media: evidence.Media

    @property
    def id(self) -> str:
        return f"{self.visit.station}-{self.visit.visit}"

    @property
    def time(self) -> datetime:
        return wording.local(self.visit.time, self.visit.utc_offset)


class Selection:
    def __init__(
        self,
        db: Connection,
        settings: HubSettings,
        origin: Origin = Origin.LIVE,
        sense: Sense | None = None,
        *,
        exact: bool = False,
        unreviewed: bool = False,
        position: Position | None = None,
    ) -> None:
        """`position` stands in where a replay was given none."""
        self.db, self.settings, self.origin, self.sense = db, settings, origin, sense
        self.unreviewed, self._position = unreviewed, position
        self._titles = {
            row.id: row.title for row in db.execute(select(stations.c.id, stations.c.title))
        }
        self._sensitive = set() if exact else self._stations_with_endemics()

    def scope(self, table: Table) -> list[ColumnElement[bool]]:
        senses = [table.c.sense == self.sense] if self.sense else []
        return [table.c.origin == self.origin, *senses]

    def placed(self, table: Table) -> ColumnElement[bool]:
        return true() if self._position else table.c.latitude.is_not(None)

    def records(self, *conditions: ColumnElement[bool], media: bool = False) -> Iterator[Record]:
        """In order of time, a few in memory at once."""
        query = (
            select(visits, cases.c.outcome, cases.c.assignee)
            .outerjoin(cases, cases.c.id == visits.c.case_id)
            .where(*self.scope(visits), *conditions)
            .order_by(visits.c.time, visits.c.id)
            .execution_options(yield_per=CHUNK)
        )
        for rows in self.db.execute(query).partitions():
            found = evidence.of_visits(self.db, [row.id for row in rows] if media else [])
            for row in rows:
                yield Record(
                    row, self.place(row.station, row.latitude, row.longitude), found[row.id]
                )

    def place(self, station: str, latitude: float | None, longitude: float | None) -> Place:
        if latitude is None and self._position:
            latitude, longitude = self._position.latitude, self._position.longitude
        if station not in self._sensitive:
            return Place(station, self._titles[station] or "", latitude, longitude, None)
        # A title is usually the name of the place.
        if latitude is None or longitude is None:
            return Place(station, "", None, None, None)
        return Place(station, "", _centre(latitude, 90), _centre(longitude, 180), CELL_RADIUS_M)

    def explain_emptiness(self) -> str:
        """Says where the records are, if not here."""
        found = [o for o in Origin if self.db.scalar(select(exists().where(visits.c.origin == o)))]
        others = [origin for origin in found if origin != self.origin]
        return f"; the hub also holds records for --origin {', '.join(others)}" if others else ""

    def _stations_with_endemics(self) -> set[str]:
        """Over all records, not just these: one exact export would undo the blur of another."""
        names = Names(self.settings.watch_lists)
        endemic = [
            taxon
            for taxon in self.db.scalars(select(taxa.c.taxon))
            if names.listed_status(taxon) == Status.ENDEMIC
        ]
        is_endemic = or_(
            visits.c.status == Status.ENDEMIC,
            visits.c.status.is_(None) & visits.c.taxon.in_(endemic),
        )
        return set(self.db.scalars(select(visits.c.station).where(is_endemic).distinct()))


def _centre(degrees: float, limit: int) -> float:
    cell = math.floor(min(degrees, limit - CELL_DEGREES / 2) / CELL_DEGREES)
    return round((cell + 0.5) * CELL_DEGREES, 2)
