"""Stores a batch of messages in one transaction, in any order and however often they come."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from sqlalchemy import Connection, delete, select

from trapline.messages import (
    ClockCorrection,
    Detection,
    Dropped,
    Effort,
    Heartbeat,
    Offline,
    Ranges,
    Receipt,
    Record,
)
from trapline_hub.activity import Tally
from trapline_hub.ingest import heartbeats, ledger, records
from trapline_hub.ingest.ledger import JournalKey
from trapline_hub.ingest.parsing import Evidence, Parsed, UnfitError, parse
from trapline_hub.store.database import Database, lock_stations, upsert
from trapline_hub.store.schema import set_aside

KEPT_ASIDE = 1000
EXCERPT_BYTES = 2000

Packet = tuple[str, bytes]
"""A topic and a payload."""
M = TypeVar("M")


def store(database: Database, packets: Iterable[Packet], now: float) -> list[Receipt]:
    """Returns a receipt for each heartbeat, once all that it vouches for is committed."""
    messages, unfit = [], []
    # An empty message is how an administrator clears a retained one.
    for topic, payload in (packet for packet in packets if packet[1]):
        try:
            messages.append(parse(topic, payload))
        except UnfitError as error:
            unfit.append(((topic, payload), str(error)))
    if unfit:
        put_aside(database, unfit, now)
    if not messages:
        return []
    with database.writing() as db:
        return _store(db, messages, now)


def put_aside(database: Database, unfit: Sequence[tuple[Packet, str]], now: float) -> None:
    """No receipt covers these, so a station still holds them when the cause has been mended."""
    with database.writing() as db:
        for (topic, payload), reason in sorted(unfit):
            statement = upsert(db, set_aside).values(
                digest=hashlib.sha256(topic.encode() + payload).hexdigest(),
                time=now,
                times=1,
                size=len(payload),
                topic=topic[:200],
                reason=reason[:300],
                excerpt=payload[:EXCERPT_BYTES],
            )
            again = {"time": now, "times": set_aside.c.times + 1}
            db.execute(statement.on_conflict_do_update(index_elements=["digest"], set_=again))
        latest = select(set_aside.c.digest).order_by(set_aside.c.time.desc()).limit(KEPT_ASIDE)
        db.execute(delete(set_aside).where(set_aside.c.digest.not_in(latest)))


def _store(db: Connection, messages: list[Parsed], now: float) -> list[Receipt]:
    def only(kind: type[M]) -> list[M]:
        return [message for message in messages if isinstance(message, kind)]

    lock_stations(db, {message.station for message in messages})
    ledgers = ledger.load(db, {(message.station, message.journal) for message in messages})
    heartbeats.hear(db, [m for m in messages if isinstance(m, Heartbeat | Offline)], ledgers, now)
    tally = Tally()
    for correction in only(ClockCorrection):
        records.correct(db, correction, ledgers[correction.station, correction.journal], tally)
    records.store_efforts(db, only(Effort), ledgers, tally)
    records.store_detections(db, only(Detection), ledgers, tally, now)
    records.store_evidence(db, only(Evidence), {each.station for each in only(Detection)}, now)
    for key, runs in _numbers(messages).items():
        ledgers[key].add(runs)
    ledger.save(db, ledgers)
    tally.save(db)
    return [
        Receipt(
            station=heartbeat.station,
            journal=heartbeat.journal,
            beat=heartbeat.beat,
            stored=ledgers[heartbeat.station, heartbeat.journal].stored[: ledger.MAX_RECEIPT_RUNS],
        )
        for heartbeat in only(Heartbeat)
    ]


def _numbers(messages: list[Parsed]) -> dict[JournalKey, Ranges]:
    runs: dict[JournalKey, Ranges] = defaultdict(list)
    for message in messages:
        if isinstance(message, Record | Evidence):
            runs[message.station, message.journal].append((message.seq, message.seq))
        elif isinstance(message, Dropped):
            runs[message.station, message.journal].extend(message.ranges)
    return runs
