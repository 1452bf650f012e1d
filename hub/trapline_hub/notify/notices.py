"""The outbox. A notice is written in the transaction of its cause, so no restart can lose it."""

from enum import StrEnum

from sqlalchemy import Connection, insert, select

from trapline.terms import Origin
from trapline_hub import names, wording
from trapline_hub.store.database import Values
from trapline_hub.store.schema import notices, stations
from trapline_hub.terms import Clock


class Kind(StrEnum):
    ALERT = "alert"
    ESCALATION = "escalation"
    FAULT = "fault"
    ALL_CLEAR = "all clear"
    TEST = "test"


class State(StrEnum):
    NEW = "new"
    ADDRESSED = "addressed"
    """Each of its targets has a row in `deliveries`."""
    UNCONFIGURED = "unconfigured"


def post(
    db: Connection,
    kind: Kind,
    title: str,
    body: str,
    path: str,
    now: float,
    visit_id: int | None = None,
) -> None:
    """`path` is the console's page that the notice links to."""
    text = {"title": " ".join(title.split()), "body": body, "path": path}
    db.execute(
        insert(notices),
        text | {"time": now, "kind": kind, "state": State.NEW, "visit_id": visit_id},
    )


def announce(db: Connection, visit: Values, case: int, now: float, kind: Kind = Kind.ALERT) -> None:
    station = visit["station"]
    title = db.scalar(select(stations.c.title).where(stations.c.id == station))
    name = names.display(visit["taxon"], visit["common_name"])
    mark = "" if visit["origin"] == Origin.LIVE else f"[{visit['origin']}] "
    heading = "Still unanswered" if kind == Kind.ESCALATION else "Alert"
    seen = f"Seen {wording.moment(visit['time'], visit['utc_offset'])}"
    if visit["clock"] == Clock.UNSURE:
        seen += ", by a clock that may be wrong"
    elif visit["origin"] == Origin.LIVE and now - visit["time"] > wording.LATE_S:
        seen += f", {wording.span(now - visit['time'])} ago"
    certainty = f"{visit['confidence']:.0%} confidence"
    if visit.get("review"):
        certainty = f"named by {visit['reviewed_by']}"
    what = ", ".join(filter(None, (visit["taxon"], visit["status"], certainty)))
    where = f"Station {station}"
    if visit["latitude"] is not None:
        where += f" at {visit['latitude']:.5f}, {visit['longitude']:.5f}"
    subject = f"{mark}{heading}: {name} at {title or station}"
    post(db, kind, subject, f"{what}\n{seen}\n{where}", f"/cases/{case}", now, visit["id"])
