"""What the pages and the API read. Each query follows an index, and has a limit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, func, select

from trapline.terms import Level, Origin, Status
from trapline_hub import evidence, health
from trapline_hub.review import OF_CONCERN, MissingError
from trapline_hub.store.database import AnyRow
from trapline_hub.store.schema import STATIONS_IN_BRIEF, cases, stations, visits
from trapline_hub.terms import Outcome

CASES_A_PAGE = 20
VISITS_A_PAGE = 50
SHOWN_ON_A_CARD = 4
MAX_ID = 2**53

_earlier = visits.alias()
IS_FIRST = visits.c.scientific_name.is_not(None) & ~exists().where(
    _earlier.c.station == visits.c.station,
    _earlier.c.taxon == visits.c.taxon,
    _earlier.c.origin == visits.c.origin,
    _earlier.c.time < visits.c.time,
)
"""The first record of its taxon at its station."""

_TITLE = select(stations.c.title).where(stations.c.id == visits.c.station).scalar_subquery()
_VISITS = select(visits, IS_FIRST.label("first"), _TITLE.label("title"))
_LATEST_FIRST = (visits.c.time.desc(),)
_OF_CASE = select(visits.c.id).where(visits.c.case_id == bindparam("case")).order_by(*_LATEST_FIRST)
_UNREVIEWED = _OF_CASE.where(visits.c.review.is_(None)).limit(SHOWN_ON_A_CARD)
_LEAD = _OF_CASE.order_by(None).order_by(OF_CONCERN.desc().nulls_last(), *_LATEST_FIRST).limit(1)
_FIRST_CASE = (
    select(visits.c.case_id)
    .where(*(visits.c[name] == cases.c[name] for name in ("station", "taxon", "origin")))
    .order_by(visits.c.time)
    .limit(1)
)
_FIRST_CASES = select(cases.c.id).where(
    cases.c.id.in_(bindparam("numbers", expanding=True)),
    cases.c.id == _FIRST_CASE.scalar_subquery(),
)

T = TypeVar("T")
Text = Annotated[str, Field(max_length=80, pattern=r"^[^\x00]*$")]
Page = Annotated[int, Field(ge=1, le=10**6)]


@dataclass(frozen=True)
class Sighting:
    visit: AnyRow
    media: evidence.Media


@dataclass(frozen=True)
class Card:
    case: AnyRow
    sightings: list[Sighting]
    """The latest that wait for a review or, if none does, the one that stands for the case."""
    size: int
    unreviewed: int
    first: bool


class Search(BaseModel):
    station: Text = ""
    taxon: Text = ""
    level: Annotated[Level | None, BeforeValidator(lambda level: level or None)] = None
    page: Page = 1


@dataclass(frozen=True)
class Paged(Generic[T]):
    items: list[T]
    number: int
    has_more: bool


def inbox(db: Connection, *, closed: bool, page: int) -> Paged[Card]:
    """Worst first: live before replayed, alerts before doubts, unseen before taken care of."""
    query = select(cases).where(cases.c.closed_at > 0).order_by(cases.c.closed_at.desc())
    if closed:
        query = query.where(cases.c.outcome != Outcome.SUPERSEDED)
    else:
        query = select(cases).where(cases.c.closed_at.is_(None))
        query = query.order_by(
            cases.c.origin != Origin.LIVE,
            cases.c.urgency.desc(),
            cases.c.waiting.desc(),
            cases.c.escalated_at.is_(None),
            cases.c.status.is_distinct_from(Status.INVASIVE),
            cases.c.last_time.desc(),
            cases.c.id,
        )
    rows, has_more = _page(db, query, page, CASES_A_PAGE)
    return Paged(_cards(db, rows), page, has_more)


def card(db: Connection, number: int) -> Card:
    rows = db.execute(select(cases).where(cases.c.id == number)).all()
    if not rows:
        raise MissingError("there is no such case")
    return _cards(db, rows)[0]


def search(db: Connection, wanted: Search, size: int = VISITS_A_PAGE) -> Paged[Sighting]:
    conditions = [
        column == value
        for column, value in ((visits.c.station, wanted.station), (visits.c.taxon, wanted.taxon))
        if value
    ]
    if wanted.level:
        # With a station or a taxon, "+ 0" keeps SQLite from walking all the records of a level.
        urgency = visits.c.urgency + 0 if conditions else visits.c.urgency
        conditions.append(urgency == wanted.level.urgency)
    return _sightings(db, conditions, wanted.page, size)


def of_case(db: Connection, number: int, page: int) -> Paged[Sighting]:
    return _sightings(db, [visits.c.case_id == number], page, CASES_A_PAGE)


def sighting(db: Connection, number: int) -> Sighting:
    found = _load(db, [number])
    if not found:
        raise MissingError("there is no such visit")
    return found[number]


@dataclass(frozen=True)
class Standing:
    station: AnyRow
    state: health.State
    cause: str


def standings(db: Connection, now: float) -> list[Standing]:
    """Worst first, without the heartbeats themselves."""
    order = {state: place for place, state in enumerate(health.State)}
    rows = db.execute(STATIONS_IN_BRIEF.order_by(stations.c.id))
    found = [Standing(row, *health.condition(row, now)) for row in rows]
    return sorted(found, key=lambda each: order[each.state])


def heartbeats(db: Connection, names: list[str]) -> dict[str, Any]:
    rows = db.execute(select(stations.c.id, stations.c.heartbeat).where(stations.c.id.in_(names)))
    return {name: heartbeat for name, heartbeat in rows if heartbeat}


def _page(
    db: Connection, query: Select[Any], page: int, size: int
) -> tuple[Sequence[AnyRow], bool]:
    rows = db.execute(query.offset((page - 1) * size).limit(size + 1)).all()
    return rows[:size], len(rows) > size


def _sightings(
    db: Connection, conditions: list[ColumnElement[bool]], page: int, size: int
) -> Paged[Sighting]:
    query = select(visits.c.id).where(*conditions).order_by(*_LATEST_FIRST)
    rows, has_more = _page(db, query, page, size)
    found = _load(db, [row.id for row in rows])
    return Paged([found[row.id] for row in rows], page, has_more)


def _load(db: Connection, numbers: list[int]) -> dict[int, Sighting]:
    media = evidence.of_visits(db, numbers)
    rows = db.execute(_VISITS.where(visits.c.id.in_(numbers)))
    return {row.id: Sighting(row, media[row.id]) for row in rows}


def _cards(db: Connection, rows: Sequence[AnyRow]) -> list[Card]:
    sizes: Counter[int] = Counter()
    unreviewed: Counter[int] = Counter()
    among = visits.c.case_id.in_([row.id for row in rows])
    counts = select(visits.c.case_id, func.count(), func.count(visits.c.review))
    for case, size, reviewed in db.execute(counts.where(among).group_by(visits.c.case_id)):
        sizes[case], unreviewed[case] = size, size - reviewed
    shown = {
        row.id: db.scalars(_UNREVIEWED if unreviewed[row.id] else _LEAD, {"case": row.id}).all()
        for row in rows
    }
    found = _load(db, [number for numbers in shown.values() for number in numbers])
    firsts = set(db.scalars(_FIRST_CASES, {"numbers": [row.id for row in rows]}))
    return [
        Card(
            row,
            [found[n] for n in shown[row.id]],
            sizes[row.id],
            unreviewed[row.id],
            row.id in firsts,
        )
        for row in rows
    ]
