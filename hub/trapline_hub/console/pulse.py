"""The few figures that every page shows, and whose change makes an open page refresh."""

import hashlib
from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, cast, func, or_, select

from trapline.terms import Origin
from trapline_hub.console.office import Office
from trapline_hub.health import CLASH_LASTS_S, SILENT_BEATS
from trapline_hub.store.schema import cases, deliveries, stations


class Pulse(NamedTuple):
    open_cases: int
    waiting_cases: int
    changes: int
    ailing_stations: int
    failing_deliveries: int
    can_notify: bool
    fault: str | None

    @property
    def stamp(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]


def take(db: Connection, office: Office, now: float) -> Pulse:
    # A sum, where a maximum would miss a change that a slower worker commits late.
    changes = func.coalesce(func.sum(cast(cases.c.changed_at * 1000, BigInteger)), 0)
    counts = select(func.count(), func.count().filter(cases.c.waiting), changes)
    open_cases, waiting, changed = db.execute(counts.where(cases.c.closed_at.is_(None))).one()
    ailing = select(func.count()).where(
        stations.c.origin == Origin.LIVE,
        stations.c.retired_at.is_(None),
        or_(
            stations.c.heard_at < now - SILENT_BEATS * stations.c.interval_s,
            stations.c.trouble.is_not(None),
            stations.c.clash_at > now - CLASH_LASTS_S,
        ),
    )
    failing = select(func.count()).where(deliveries.c.due_at > 0, deliveries.c.error.is_not(None))
    return Pulse(
        open_cases,
        waiting,
        int(changed),
        db.execute(ailing).scalar_one(),
        db.execute(failing).scalar_one(),
        bool(office.services),
        office.fault(),
    )
