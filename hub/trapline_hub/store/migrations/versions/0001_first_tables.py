"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "actions",
        sa.Column("id", _ID, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("case_id", sa.BigInteger()),
        sa.Column("visit_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("actions_by_case", "actions", ["case_id"])
    op.create_index("actions_by_visit", "actions", ["visit_id"])
    op.create_table(
        "cases",
        sa.Column("id", _ID, nullable=False),
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("taxon", sa.Text(), nullable=False),
        sa.Column("urgency", sa.Integer(), nullable=False),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.Column("last_time", sa.Double(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("status", sa.Text()),
        sa.Column("assignee", sa.Text()),
        sa.Column("outcome", sa.Text()),
        sa.Column("closed_by", sa.Text()),
        sa.Column("unanswered_since", sa.Double()),
        sa.Column("escalated_at", sa.Double()),
        sa.Column("closed_at", sa.Double()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("cases_by_state", "cases", ["closed_at", "station"])
    op.create_index("cases_unanswered", "cases", ["unanswered_since"])
    op.create_table(
        "deliveries",
        sa.Column("notice_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("target", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("sent_at", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("notice_id", "target"),
    )
    op.create_index("deliveries_due", "deliveries", ["due_at"])
    op.create_table(
        "detections",
        sa.Column("station", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("journal", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("visit", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("station", "journal", "seq", "visit"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "efforts",
        sa.Column("station", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("journal", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("sense", sa.Text(), nullable=False),
        sa.Column("start", sa.Double(), nullable=False),
        sa.Column("end", sa.Double(), nullable=False),
        sa.Column("working_s", sa.Double(), nullable=False),
        sa.Column("utc_offset", sa.Integer(), nullable=False),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.PrimaryKeyConstraint("station", "journal", "seq"),
    )
    op.create_table(
        "evidence",
        sa.Column("id", _ID, nullable=False),
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("journal", sa.Text(), nullable=False),
        sa.Column("extension", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("record_seq", sa.BigInteger(), nullable=False),
        sa.Column("visit_id", sa.BigInteger()),
        sa.Column("data", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("evidence_by_visit", "evidence", ["visit_id", "station"])
    op.create_index("evidence_once", "evidence", ["station", "journal", "seq"], unique=True)
    op.create_table(
        "facts",
        sa.Column("name", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "journals",
        sa.Column("station", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("journal", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("stored", sa.JSON(), nullable=False),
        sa.Column("corrections", sa.JSON(), nullable=False),
        sa.Column("beat", sa.Text()),
        sa.PrimaryKeyConstraint("station", "journal"),
    )
    op.create_table(
        "notices",
        sa.Column("id", _ID, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("visit_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("notices_by_state", "notices", ["state"])
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "set_aside",
        sa.Column("digest", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("times", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("excerpt", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "stations",
        sa.Column("id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("origin", sa.Text()),
        sa.Column("journal", sa.Text()),
        sa.Column("offline", sa.Text()),
        sa.Column("trouble", sa.Text()),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("heard_at", sa.Double()),
        sa.Column("interval_s", sa.Double()),
        sa.Column("trouble_since", sa.Double()),
        sa.Column("trouble_told_at", sa.Double()),
        sa.Column("silent_since", sa.Double()),
        sa.Column("swapped_at", sa.Double()),
        sa.Column("clash_at", sa.Double()),
        sa.Column("retired_at", sa.Double()),
        sa.Column("heartbeat", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "tallies",
        sa.Column("station", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("origin", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("day", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("sense", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("taxon", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("station", "origin", "day", "sense", "taxon"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "taxa",
        sa.Column("taxon", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("rank", sa.Text(), nullable=False),
        sa.Column("sense", sa.Text(), nullable=False),
        sa.Column("scientific_name", sa.Text()),
        sa.Column("common_name", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.PrimaryKeyConstraint("taxon"),
    )
    op.create_table(
        "visits",
        sa.Column("id", _ID, nullable=False),
        sa.Column("station", sa.Text(), nullable=False),
        sa.Column("visit", sa.Text(), nullable=False),
        sa.Column("journal", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("sense", sa.Text(), nullable=False),
        sa.Column("clock", sa.Text(), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("utc_offset", sa.Integer(), nullable=False),
        sa.Column("urgency", sa.Integer(), nullable=False),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("model_taxon", sa.Text(), nullable=False),
        sa.Column("taxon", sa.Text(), nullable=False),
        sa.Column("rank", sa.Text(), nullable=False),
        sa.Column("scientific_name", sa.Text()),
        sa.Column("common_name", sa.Text()),
        sa.Column("status", sa.Text()),
        sa.Column("review", sa.Text()),
        sa.Column("reviewed_by", sa.Text()),
        sa.Column("reviewed_at", sa.Double()),
        sa.Column("case_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("visits_by_case", "visits", ["case_id", "review", "time"])
    op.create_index("visits_by_station", "visits", ["station", "time", "urgency"])
    op.create_index("visits_by_station_and_taxon", "visits", ["station", "taxon", "origin", "time"])
    op.create_index("visits_by_taxon", "visits", ["taxon", "time", "urgency"])
    op.create_index("visits_by_time", "visits", ["time"])
    op.create_index("visits_by_urgency", "visits", ["urgency", "time"])
    op.create_index("visits_once", "visits", ["station", "visit"], unique=True)
