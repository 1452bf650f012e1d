"""The tables. Times are seconds since 1970, and `utc_offset` is that of the station's clock.

Whatever a station numbers is keyed by the station's name too, so that no station can shadow the
records of another. A change here needs a migration in `migrations/versions`.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    select,
)

metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _key(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name in names]


# Whoever changes a station's visits, cases or journals first locks its row here.
stations = Table(
    "stations",
    metadata,
    *_key(Text, "id"),
    *_optional(Text, "title", "origin", "journal", "offline", "trouble"),
    *_optional(Double, "latitude", "longitude", "heard_at", "interval_s"),
    *_optional(Double, "trouble_since", "trouble_told_at", "silent_since"),
    *_optional(Double, "swapped_at", "clash_at", "retired_at"),
    Column("heartbeat", JSON(none_as_null=True)),
)
STATIONS_IN_BRIEF = select(*(column for column in stations.columns if column.name != "heartbeat"))

journals = Table(
    "journals",
    metadata,
    *_key(Text, "station", "journal"),
    *_required(JSON, "stored", "corrections"),
    *_optional(Text, "beat"),
)

# Every verdict that arrived. The visit is in the key so that a station whose card was cloned,
# and which therefore uses numbers again, still gets its alerts through.
detections = Table(
    "detections",
    metadata,
    *_key(Text, "station", "journal"),
    *_key(BigInteger, "seq"),
    *_key(Text, "visit"),
    *_required(Text, "level", "label"),
    sqlite_with_rowid=False,
)

# A visit under its highest verdict. `label` and `model_taxon` are the model's word. `taxon` and
# its names are the best that is known, which a review may change.
visits = Table(
    "visits",
    metadata,
    _id(),
    *_required(Text, "station", "visit", "journal", "origin", "sense", "clock", "evidence"),
    *_required(BigInteger, "seq"),
    *_required(Double, "time", "received_at", "confidence"),
    *_required(Integer, "utc_offset", "urgency"),
    *_optional(Double, "latitude", "longitude"),
    *_required(Text, "model", "reason", "label", "model_taxon", "taxon", "rank"),
    *_optional(Text, "scientific_name", "common_name", "status", "review", "reviewed_by"),
    *_optional(Double, "reviewed_at"),
    *_optional(BigInteger, "case_id"),
    Index("visits_once", "station", "visit", unique=True),
    Index("visits_by_time", "time"),
    Index("visits_by_urgency", "urgency", "time"),
    Index("visits_by_station", "station", "time", "urgency"),
    Index("visits_by_taxon", "taxon", "time", "urgency"),
    Index("visits_by_station_and_taxon", "station", "taxon", "origin", "time"),
    Index("visits_by_case", "case_id", "review", "time"),
)

# `visit_id` is empty until the record has come, and `data` once a reviewer has erased it.
evidence = Table(
    "evidence",
    metadata,
    _id(),
    *_required(Text, "station", "journal", "extension"),
    *_required(BigInteger, "seq", "record_seq"),
    *_optional(BigInteger, "visit_id"),
    *_optional(LargeBinary, "data"),
    Index("evidence_once", "station", "journal", "seq", unique=True),
    Index("evidence_by_visit", "visit_id", "station"),
)

efforts = Table(
    "efforts",
    metadata,
    *_key(Text, "station", "journal"),
    *_key(BigInteger, "seq"),
    *_required(Text, "origin", "sense"),
    *_required(Double, "start", "end", "working_s"),
    *_required(Integer, "utc_offset"),
    *_optional(Double, "latitude", "longitude"),
)

# Visits and effort by day, kept as they arrive so that no page has to count a million rows.
tallies = Table(
    "tallies",
    metadata,
    *_key(Text, "station", "origin"),
    *_key(Integer, "day"),
    *_key(Text, "sense", "taxon"),
    *_required(Double, "amount"),
    sqlite_with_rowid=False,
)

# What stations have called each taxon, and what their watch lists make of it.
taxa = Table(
    "taxa",
    metadata,
    *_key(Text, "taxon"),
    *_required(Text, "rank", "sense"),
    *_optional(Text, "scientific_name", "common_name", "status"),
)

cases = Table(
    "cases",
    metadata,
    _id(),
    *_required(Text, "station", "origin", "taxon"),
    *_required(Integer, "urgency"),
    *_required(Boolean, "waiting"),
    *_required(Double, "opened_at", "last_time", "changed_at"),
    *_optional(Text, "status", "assignee", "outcome", "closed_by"),
    *_optional(Double, "unanswered_since", "escalated_at", "closed_at"),
    Index("cases_by_state", "closed_at", "station"),
    Index("cases_unanswered", "unanswered_since"),
    sqlite_autoincrement=True,
)

actions = Table(
    "actions",
    metadata,
    _id(),
    *_required(Double, "time"),
    *_required(Text, "who", "what", "note"),
    *_optional(BigInteger, "case_id", "visit_id"),
    Index("actions_by_case", "case_id"),
    Index("actions_by_visit", "visit_id"),
)

notices = Table(
    "notices",
    metadata,
    _id(),
    *_required(Double, "time"),
    *_required(Text, "kind", "state", "title", "body", "path"),
    *_optional(BigInteger, "visit_id"),
    Index("notices_by_state", "state"),
)

deliveries = Table(
    "deliveries",
    metadata,
    *_key(BigInteger, "notice_id"),
    *_key(Text, "target"),
    *_required(Text, "service"),
    *_required(Integer, "attempts"),
    *_optional(Double, "due_at", "sent_at"),
    *_optional(Text, "error"),
    Index("deliveries_due", "due_at"),
)

set_aside = Table(
    "set_aside",
    metadata,
    *_key(Text, "digest"),
    *_required(Double, "time"),
    *_required(Integer, "times", "size"),
    *_required(Text, "topic", "reason"),
    *_required(LargeBinary, "excerpt"),
)

accounts = Table("accounts", metadata, *_key(Text, "name"), *_required(Text, "role", "password"))

sessions = Table(
    "sessions",
    metadata,
    *_key(Text, "digest"),
    *_required(Text, "name"),
    *_required(Double, "expires_at"),
)

facts = Table("facts", metadata, *_key(Text, "name"), *_required(Text, "value"))
