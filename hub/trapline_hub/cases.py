"""A case is the work that an animal at a station calls for. Repeats join it while it is open."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, insert, select, update

from trapline.terms import Level, Origin
from trapline_hub.notify import notices
from trapline_hub.store.database import Values
from trapline_hub.store.schema import cases, visits
from trapline_hub.terms import Outcome

QUIET_S = 7 * 86400
"""An alert after this long a pause is news again, so a forgotten case cannot mute a station."""

_OPEN = select(cases).where(
    cases.c.closed_at.is_(None), cases.c.station.in_(bindparam("names", expanding=True))
)
_CHANGE = update(cases).where(cases.c.id == bindparam("case"))
_JOIN = update(visits).where(visits.c.id == bindparam("number"))
_TOUCH = update(cases).where(cases.c.id.in_(bindparam("numbers", expanding=True)))


def file(db: Connection, news: list[Values], now: float) -> None:
    """Puts each visit in the open case of its taxon and station, and announces what is new."""
    if not news:
        return
    found = db.execute(_OPEN, {"names": list({visit["station"] for visit in news})})
    open_cases = {_subject(dict(row)): dict(row) for row in found.mappings()}
    changed, joined = {}, []
    for visit in sorted(news, key=lambda visit: visit["time"]):
        if (case := open_cases.get(_subject(visit))) is None:
            case = open_cases[_subject(visit)] = _open(db, visit, now)
        is_news = case["urgency"] < visit["urgency"] or visit["time"] - case["last_time"] > QUIET_S
        if visit["urgency"] == Level.ALERT.urgency and is_news:
            notices.announce(db, visit, case["id"], now)
            if visit["origin"] == Origin.LIVE and not visit.get("review"):
                case |= {"unanswered_since": now, "escalated_at": None}
        case["urgency"] = max(case["urgency"], visit["urgency"])
        case["last_time"] = max(case["last_time"], visit["time"])
        case["waiting"] = case["waiting"] or not visit.get("review")
        changed[case["id"]] = case | {"changed_at": now}
        joined.append({"number": visit["id"], "case_id": case["id"]})
    db.execute(_JOIN, joined)
    db.execute(_CHANGE, [{"case": case.pop("id")} | case for case in changed.values()])
    for left in {visit["case_id"] for visit in news if visit.get("case_id")}:
        _after_leaving(db, left, now)


def touch(db: Connection, numbers: Collection[int], now: float) -> None:
    """Makes open consoles show these cases afresh."""
    if numbers:
        db.execute(_TOUCH, {"numbers": list(numbers), "changed_at": now})


def size(db: Connection, case: int, *, unreviewed: bool = False) -> int:
    count = select(func.count()).where(visits.c.case_id == case)
    return db.execute(count.where(visits.c.review.is_(None)) if unreviewed else count).scalar_one()


def _subject(row: Values) -> tuple[str, str, str]:
    return row["station"], row["origin"], row["taxon"]


def _open(db: Connection, visit: Values, now: float) -> Values:
    values = {name: visit[name] for name in ("station", "origin", "taxon", "status")} | {
        "urgency": Level.LOG.urgency,
        "waiting": False,
        "opened_at": now,
        "changed_at": now,
        "last_time": visit["time"],
    }
    return dict(db.execute(insert(cases).returning(cases), values).mappings().one())


def _after_leaving(db: Connection, case: int, now: float) -> None:
    """A risen verdict or a review has taken a visit to the case of another taxon."""
    changes: Values = {"changed_at": now, "waiting": size(db, case, unreviewed=True) > 0}
    is_open = db.scalar(select(cases.c.closed_at).where(cases.c.id == case)) is None
    if is_open and not size(db, case):
        changes |= {"closed_at": now, "outcome": Outcome.SUPERSEDED, "unanswered_since": None}
    db.execute(_CHANGE, {"case": case} | changes)
