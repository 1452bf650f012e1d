"""Keeps each station's latest state, and notices two stations under one name."""

from sqlalchemy import Connection, bindparam, func, select, update

from trapline.messages import Heartbeat, Offline
from trapline.terms import Origin
from trapline_hub import health
from trapline_hub.ingest.ledger import JournalKey, Ledger
from trapline_hub.notify import notices
from trapline_hub.store.database import Values
from trapline_hub.store.schema import detections, stations

_NAMED = select(stations).where(stations.c.id.in_(bindparam("names", expanding=True)))
_CHANGE = update(stations).where(stations.c.id == bindparam("name"))


def hear(
    db: Connection,
    messages: list[Heartbeat | Offline],
    ledgers: dict[JournalKey, Ledger],
    now: float,
) -> None:
    if not messages:
        return
    found = db.execute(_NAMED, {"names": [message.station for message in messages]})
    rows = {row["id"]: dict(row) for row in found.mappings()}
    for message in messages:
        row, ledger = rows[message.station], ledgers[message.station, message.journal]
        if isinstance(message, Offline):
            if message.journal == row["journal"]:
                row["offline"] = "stopped" if message.planned else "lost"
        # The broker repeats a retained heartbeat to each new subscriber, however old it is.
        elif message.beat != ledger.beat:
            # A replay under a live station's name says nothing about that station.
            if message.origin == Origin.LIVE or row["origin"] != Origin.LIVE:
                if ledger.beat and message.journal != row["journal"]:
                    _take_name_back(db, message, row, now)
                row |= _state(message, row, now)
            ledger.beat = message.beat
    db.execute(_CHANGE, [{"name": row.pop("id")} | row for row in rows.values()])


def check_reuse(db: Connection, verdict: Values, now: float) -> None:
    """One number with two visits means that two stations write copies of one journal."""
    same = (detections.c[name] == verdict[name] for name in ("station", "journal", "seq"))
    if db.execute(select(func.count()).where(*same)).scalar_one() > 1:
        name = verdict["station"]
        before = db.scalar(select(stations.c.clash_at).where(stations.c.id == name))
        db.execute(_CHANGE, {"name": name, "clash_at": _clash(db, name, before, now)})


def _take_name_back(db: Connection, heartbeat: Heartbeat, row: Values, now: float) -> None:
    """A new card brings a new journal, and a full disk a return to the old. Rivals take turns."""
    if row["origin"] == Origin.LIVE:
        window_s = health.SILENT_BEATS * max(heartbeat.interval_s, row["interval_s"])
        if row["swapped_at"] and now - row["swapped_at"] <= window_s:
            row["clash_at"] = _clash(db, heartbeat.station, row["clash_at"], now)
        row["swapped_at"] = now


def _clash(db: Connection, station: str, before: float | None, now: float) -> float:
    if not health.is_clashing(before, now):
        body = "Their records are all kept, but one can hide the other's silence. Rename one."
        title = f"Two stations call themselves {station}"
        notices.post(db, notices.Kind.FAULT, title, body, f"/stations/{station}", now)
    return now


def _state(heartbeat: Heartbeat, row: Values, now: float) -> Values:
    trouble = "; ".join(health.troubles(heartbeat)) or None
    return (vars(heartbeat.position) if heartbeat.position else {}) | {
        "title": heartbeat.title,
        "origin": heartbeat.origin,
        "journal": heartbeat.journal,
        "heard_at": now,
        "interval_s": heartbeat.interval_s,
        "heartbeat": heartbeat.model_dump(mode="json"),
        "trouble": trouble,
        "trouble_since": (row["trouble_since"] or now) if trouble else None,
        "offline": None,
        "retired_at": None,
    }
