"""Notices what does not happen: an answer to an alert, a heartbeat, a connection."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, or_, select, update

from trapline.terms import Origin
from trapline_hub import wording
from trapline_hub.health import SILENT_BEATS
from trapline_hub.notify.notices import Kind, announce, post
from trapline_hub.store.database import AnyRow, Values, fact, lock_stations, set_fact
from trapline_hub.store.schema import STATIONS_IN_BRIEF, cases, stations, visits

OUTAGE_S = 120
"""A broker that is back within this time has only been restarted."""
TROUBLE_S = 3600
TROUBLE_PAUSE_S = 3 * 86400
"""A lens that fogs every morning is not news every morning."""
NAMED_AT_MOST = 20

_BROKER = "broker"
_IN_SERVICE = (stations.c.origin == Origin.LIVE, stations.c.retired_at.is_(None))


class Sentry:
    def __init__(self, escalate_after_s: float) -> None:
        self._escalate_after_s = escalate_after_s
        self._deaf: bool | None = None
        self._since = 0.0
        self._back_since: dict[float, float] = {}

    def patrol(self, db: Connection, fault: str | None, now: float) -> None:
        """`fault` is why the hub hears nothing from the broker, if it does not."""
        if self._deaf != bool(fault):
            self._deaf, self._since = bool(fault), now
        # Locks come first and in one go, since ingest holds some of them.
        overdue = self._overdue(db, now)
        silent = [] if fault else self._silent(db, now)
        back, troubled = self._back(db, now), self._troubled(db, now)
        concerned = {case.station for case in overdue} | {s.id for s in (*silent, *back, *troubled)}
        if concerned:
            lock_stations(db, concerned)
        for case in overdue:
            self._escalate(db, case.id, now)
        self._watch_broker(db, fault, now)
        if silent:
            lines = [f"last heard {wording.span(now - s.heard_at)} ago{_how(s)}" for s in silent]
            _tell(db, Kind.FAULT, silent, "silent", lines, {"silent_since": now}, now)
        if back:
            lines = [f"silence reported {wording.span(now - s.silent_since)} ago" for s in back]
            _tell(db, Kind.ALL_CLEAR, back, "back", lines, {"silent_since": None}, now)
        if troubled:
            lines = [station.trouble for station in troubled]
            _tell(db, Kind.FAULT, troubled, "in trouble", lines, {"trouble_told_at": now}, now)

    def _overdue(self, db: Connection, now: float) -> Sequence[AnyRow]:
        late = cases.c.unanswered_since <= now - self._escalate_after_s
        return db.execute(select(cases.c.id, cases.c.station).where(late)).all()

    def _escalate(self, db: Connection, case: int, now: float) -> None:
        still = (cases.c.id == case, cases.c.unanswered_since.is_not(None))
        changes = {"unanswered_since": None, "escalated_at": now, "changed_at": now}
        if db.execute(update(cases).where(*still).values(changes)).rowcount:
            worst = (visits.c.review.is_not(None), visits.c.urgency.desc(), visits.c.time.desc())
            lead = select(visits).where(visits.c.case_id == case).order_by(*worst).limit(1)
            announce(db, dict(db.execute(lead).mappings().one()), case, now, Kind.ESCALATION)

    def _watch_broker(self, db: Connection, fault: str | None, now: float) -> None:
        told = fact(db, _BROKER) == "down"
        if fault and not told and now - self._since >= OUTAGE_S:
            body = f"{fault}\nStations keep their records, and send them when it is back."
            post(db, Kind.FAULT, "The hub cannot hear the broker", body, "/system", now)
            set_fact(db, _BROKER, "down")
        elif told and not fault:
            post(db, Kind.ALL_CLEAR, "The broker is back", "Alerts flow again.", "/system", now)
            set_fact(db, _BROKER, "up")

    def _silent(self, db: Connection, now: float) -> list[AnyRow]:
        """Time in which the hub itself heard nothing counts against no station."""

        def missed(station: AnyRow) -> float:
            return float((now - max(station.heard_at, self._since)) / station.interval_s)

        # Stations that one outage cuts off fall due within one heartbeat of each other.
        nearly = stations.c.heard_at <= now - (SILENT_BEATS - 1) * stations.c.interval_s
        query = STATIONS_IN_BRIEF.where(*_IN_SERVICE, stations.c.silent_since.is_(None), nearly)
        late = [station for station in db.execute(query) if missed(station) >= SILENT_BEATS - 1]
        return late if any(missed(station) > SILENT_BEATS for station in late) else []

    def _back(self, db: Connection, now: float) -> list[AnyRow]:
        """Stations that were reported together get one heartbeat's time to return together."""
        outages = defaultdict(list)
        for station in db.execute(STATIONS_IN_BRIEF.where(stations.c.silent_since.is_not(None))):
            outages[station.silent_since].append(station)
        back = []
        for outage, members in outages.items():
            if heard := [station for station in members if station.heard_at > outage]:
                waited_s = now - self._back_since.setdefault(outage, now)
                if len(heard) == len(members) or waited_s >= max(s.interval_s for s in members):
                    back += heard
                    del self._back_since[outage]
        return back

    def _troubled(self, db: Connection, now: float) -> Sequence[AnyRow]:
        told = stations.c.trouble_told_at
        lasting = stations.c.heard_at - stations.c.trouble_since >= TROUBLE_S
        untold = or_(told.is_(None), told <= now - TROUBLE_PAUSE_S)
        heard = stations.c.silent_since.is_(None)
        return db.execute(STATIONS_IN_BRIEF.where(*_IN_SERVICE, lasting, untold, heard)).all()


def _how(station: AnyRow) -> str:
    return ", when it was stopped" if station.offline == "stopped" else ""


def _tell(
    db: Connection,
    kind: Kind,
    concerned: Sequence[AnyRow],
    state: str,
    details: list[str],
    changes: Values,
    now: float,
) -> None:
    """One notice for all of these stations."""
    lines = [f"{s.id}: {detail}" for s, detail in zip(concerned, details, strict=True)]
    if len(lines) > NAMED_AT_MOST:
        lines[NAMED_AT_MOST:] = [f"and {len(lines) - NAMED_AT_MOST} more"]
    title, path = f"{len(concerned)} stations are {state}", "/stations"
    if len(concerned) == 1:
        [station] = concerned
        title, path = f"{station.title or station.id} is {state}", f"/stations/{station.id}"
    post(db, kind, title, "\n".join(lines), path, now)
    db.execute(update(stations).where(stations.c.id.in_([s.id for s in concerned])).values(changes))
