"""What the map shows: every station, and the latest sightings gathered by position."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, case, select

from trapline.taxonomy import NOTHING
from trapline.terms import Level, Origin
from trapline_hub.console.queries import IS_FIRST, standings
from trapline_hub.names import display
from trapline_hub.review import OF_CONCERN
from trapline_hub.store.schema import visits
from trapline_hub.terms import LEVELS

LATEST = 500
"""Of each level, so that common lizards never crowd out a snake."""

_SHOWN = ("id", "station", "origin", "latitude", "longitude", "taxon", "common_name")
_URGENCY = case((OF_CONCERN, visits.c.urgency), else_=Level.LOG.urgency)
"""An alert that turned out to be a cat is no longer red."""


def stations(db: Connection, now: float) -> list[dict[str, Any]]:
    return [
        {
            "id": station.id,
            "title": station.title or station.id,
            "position": (station.latitude, station.longitude),
            "state": each.state,
        }
        for each in standings(db, now)
        if (station := each.station).latitude is not None
    ]


def sightings(db: Connection, taxon: str, since: float | None) -> list[dict[str, Any]]:
    query = select(*(visits.c[name] for name in _SHOWN), _URGENCY, IS_FIRST)
    query = query.where(visits.c.latitude.is_not(None)).order_by(visits.c.time.desc()).limit(LATEST)
    if since is not None:
        query = query.where(visits.c.time >= since)
    if taxon:
        queries = [query.where(visits.c.taxon == taxon)]
    else:
        animals = query.where(visits.c.taxon != NOTHING)
        queries = [animals.where(visits.c.urgency == level.urgency) for level in reversed(Level)]
    places: dict[tuple[str, float, float], dict[tuple[str, str], dict[str, Any]]] = defaultdict(
        dict
    )
    for each in queries:
        for number, station, origin, *where, name, common, urgency, first in db.execute(each):
            seen = places[station, where[0], where[1]]
            if (name, origin) not in seen:
                mark = "" if origin == Origin.LIVE else f" ({origin})"
                about = {"name": display(name, common) + mark, "level": LEVELS[urgency]}
                seen[name, origin] = about | {"latest": number, "visits": 0, "first": None}
            seen[name, origin]["visits"] += 1
            if first:
                seen[name, origin]["first"] = number
    return [
        {"station": station, "position": position, "taxa": list(seen.values())}
        for (station, *position), seen in places.items()
    ]
