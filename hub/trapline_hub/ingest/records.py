"""Writes a journal's numbered entries: verdicts, evidence, effort and clock corrections."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, and_, bindparam, func, select, update

from trapline.messages import ClockCorrection, Detection, Effort, Position
from trapline.terms import Level
from trapline_hub import cases, names
from trapline_hub.activity import Tally
from trapline_hub.ingest import heartbeats
from trapline_hub.ingest.ledger import JournalKey, Ledger
from trapline_hub.ingest.parsing import Evidence
from trapline_hub.store import schema
from trapline_hub.store.database import Values, insert_new, upsert
from trapline_hub.store.schema import detections, efforts, evidence, visits
from trapline_hub.terms import ERASED, VOUCHED, Clock

Ledgers = dict[JournalKey, Ledger]

_NO_REVIEW = dict.fromkeys(("review", "reviewed_by", "reviewed_at"))
_ONE_VISIT = select(visits).where(
    visits.c.station == bindparam("station"), visits.c.visit == bindparam("visit")
)
# Outer joins fix the order. Left to itself, SQLite tries every piece against every detection.
_UNCLAIMED = (
    select(evidence.c.id, visits.c.id, visits.c.evidence, visits.c.case_id)
    .outerjoin_from(
        evidence,
        detections,
        and_(
            detections.c.station == evidence.c.station,
            detections.c.journal == evidence.c.journal,
            detections.c.seq == evidence.c.record_seq,
        ),
    )
    .outerjoin(
        visits, and_(visits.c.station == evidence.c.station, visits.c.visit == detections.c.visit)
    )
    .where(evidence.c.visit_id.is_(None))
    .where(evidence.c.station.in_(bindparam("names", expanding=True)))
    .order_by(visits.c.id)
)
_CLAIM = update(evidence).where(evidence.c.id == bindparam("piece"))


def store_detections(
    db: Connection, messages: list[Detection], ledgers: Ledgers, tally: Tally, now: float
) -> None:
    rows = [_visit(message, ledgers[message.station, message.journal], now) for message in messages]
    for row, message in zip(rows, messages, strict=True):
        row["level"] = message.level.value
    fresh = insert_new(db, detections, rows)
    if not fresh:
        return
    for row in fresh:
        del row["level"]
        if ledgers[row["station"], row["journal"]].holds(row["seq"]):
            heartbeats.check_reuse(db, row, now)
    # Of several verdicts on one visit, the highest stands.
    best = {(r["station"], r["visit"]): r for r in sorted(fresh, key=_standing)}
    unless_known = upsert(db, visits).on_conflict_do_nothing()
    statement = unless_known.returning(visits.c.id, visits.c.station, visits.c.visit)
    news = []
    for number, station, visit in db.execute(statement, list(best.values())).all():
        news.append(best.pop((station, visit)) | {"id": number})
        tally.visit(news[-1], 1)
    news += filter(None, [_revise(db, row, tally) for row in best.values()])
    names.learn(db, fresh)
    cases.file(db, [row for row in news if row["urgency"] > Level.LOG.urgency], now)


def store_evidence(db: Connection, pieces: list[Evidence], recording: set[str], now: float) -> None:
    """Joins each piece to its visit once both are here. `recording` stations sent verdicts."""
    if pieces:
        db.execute(upsert(db, evidence).on_conflict_do_nothing(), [vars(p) for p in pieces])
    concerned = recording | {piece.station for piece in pieces}
    unclaimed = db.execute(_UNCLAIMED, {"names": list(concerned)}).all() if concerned else ()
    if not (found := [row for row in unclaimed if row[1] is not None]):
        return
    db.execute(_CLAIM, [{"piece": piece, "visit_id": visit} for piece, visit, _, _ in found])
    if erased := [
        {"piece": piece, "data": None} for piece, _, state, _ in found if state == ERASED
    ]:
        db.execute(_CLAIM, erased)
    cases.touch(db, {case for *_, case in found if case}, now)


def store_efforts(db: Connection, messages: list[Effort], ledgers: Ledgers, tally: Tally) -> None:
    rows = []
    for message in messages:
        offset = sum(ledgers[message.station, message.journal].offsets(message.seq))
        span = {
            "start": message.start.timestamp() + offset,
            "end": message.end.timestamp() + offset,
        }
        rows.append(_where(message, message.start) | span | {"working_s": message.working_s})
    for row in insert_new(db, efforts, rows):
        tally.effort(row, 1)


def correct(db: Connection, correction: ClockCorrection, ledger: Ledger, tally: Tally) -> None:
    """Moves the records that are here. The ledger moves those that come later."""
    if correction.id in ledger.corrections:
        return
    offset = correction.offset_s
    ledger.corrections[correction.id] = (correction.first_seq, correction.last_seq, offset)
    for table, count, changes in (
        (visits, tally.visit, {"time": visits.c.time + offset, "clock": Clock.CORRECTED}),
        (efforts, tally.effort, {"start": efforts.c.start + offset, "end": efforts.c.end + offset}),
    ):
        affected = and_(
            table.c.station == correction.station,
            table.c.journal == correction.journal,
            table.c.seq.between(correction.first_seq, correction.last_seq),
        )
        for row in db.execute(select(table).where(affected)).mappings().all():
            count(dict(row), -1)
        moved = db.execute(update(table).where(affected).values(changes).returning(table))
        for row in moved.mappings().all():
            count(dict(row), 1)
    latest = select(func.max(visits.c.time)).where(visits.c.case_id == schema.cases.c.id)
    db.execute(
        update(schema.cases)
        .where(schema.cases.c.station == correction.station, schema.cases.c.closed_at.is_(None))
        .values(last_time=func.coalesce(latest.scalar_subquery(), schema.cases.c.last_time))
    )


def _revise(db: Connection, row: Values, tally: Tally) -> Values | None:
    """Applies a further verdict on a known visit. Returns the visit if its level has risen."""
    old = dict(db.execute(_ONE_VISIT, row).mappings().one())
    risen = row["urgency"] > old["urgency"]
    if _standing(row) < _standing(old) or (old["review"] and not risen):
        return None
    changes = dict(row) if risen else row | {"received_at": old["received_at"]}
    if old["evidence"] == ERASED:
        changes["evidence"] = ERASED
    if old["review"] not in VOUCHED or old["taxon"] != row["taxon"]:
        # The reviewer judged a poorer picture than the one that has raised the level.
        changes |= _NO_REVIEW
    db.execute(update(visits).where(visits.c.id == old["id"]).values(changes))
    tally.visit(old, -1)
    tally.visit(old | changes, 1)
    return old | changes if risen else None


def _standing(row: Values) -> tuple[int, int]:
    return row["urgency"], row["seq"]


def _visit(message: Detection, ledger: Ledger, now: float) -> Values:
    offsets = ledger.offsets(message.seq)
    taxon = message.scientific_name or names.plain(message.label)
    own_clock = Clock.SYNCED if message.clock_synced else Clock.UNSURE
    return _where(message, message.time) | {
        "visit": message.visit,
        "time": message.time.timestamp() + sum(offsets),
        "clock": Clock.CORRECTED if offsets else own_clock,
        "received_at": now,
        "urgency": message.level.urgency,
        "label": message.label,
        "confidence": message.confidence,
        "reason": message.reason,
        "model": message.model,
        "evidence": message.evidence,
        "model_taxon": taxon,
        "taxon": taxon,
        "rank": message.rank,
        "scientific_name": message.scientific_name,
        "common_name": message.common_name,
        "status": message.status,
    }


def _where(record: Detection | Effort, time: datetime) -> Values:
    position = vars(record.position) if record.position else dict.fromkeys(Position.model_fields)
    return position | {
        "station": record.station,
        "journal": record.journal,
        "seq": record.seq,
        "origin": record.origin,
        "sense": record.sense,
        "utc_offset": int((time.utcoffset() or timedelta()).total_seconds()),
    }
