"""What goes first when the state folder outgrows its quota."""

from collections.abc import Callable, Iterator
from functools import partial

from trapline.journal import WAL_BYTES, Journal, Priority, Stage
from trapline.scenes import Scenes

HEADROOM_BYTES = 3 * WAL_BYTES
"""For SQLite's log, and for the message that takes the folder over the line."""
SLACK_BYTES = WAL_BYTES // 2
"""Room is made this much at a time: not at every write, and never for long."""

_LEAST_URGENT_FIRST = (
    Priority.LOG_EVIDENCE,
    Priority.LOG,
    Priority.REVIEW_EVIDENCE,
    Priority.REVIEW,
    Priority.ALERT_EVIDENCE,
    Priority.ALERT,
)
_EVIDENCE, _RECORDS = _LEAST_URGENT_FIRST[::2], _LEAST_URGENT_FIRST[1::2]
_UNDELIVERED = [
    (stage, priority) for priority in _LEAST_URGENT_FIRST for stage in (Stage.PUBLISHED, Stage.DUE)
][:-1]
"""An alert that has never been published stays, whatever the quota."""
_VISITS_AT_ONCE = 200


def make_room(journal: Journal, scenes: Scenes | None, quota_bytes: int) -> bool:
    """Returns whether anything had to go that no broker has had."""
    limit = quota_bytes - HEADROOM_BYTES

    def used() -> int:
        return journal.size_bytes + (scenes.size_bytes if scenes else 0)

    if used() <= limit:
        return False
    backlog = journal.backlog
    for free in _steps(journal, scenes):
        while (excess := used() - limit + SLACK_BYTES) > 0:
            before = used(), journal.db.total_changes
            free(excess)
            if (used(), journal.db.total_changes) == before:
                break
    return journal.backlog < backlog


def _steps(journal: Journal, scenes: Scenes | None) -> Iterator[Callable[[int], None]]:
    yield partial(_drop_visits, journal, True)
    if scenes:
        yield partial(scenes.free, scenes.empty)
    yield from (partial(_drop_messages, journal, Stage.CONFIRMED, each) for each in _EVIDENCE)
    if scenes:
        yield partial(scenes.free, scenes.others)
    yield from (partial(_drop_messages, journal, Stage.CONFIRMED, each) for each in _RECORDS)
    yield partial(_drop_visits, journal, False)
    yield from (partial(_drop_messages, journal, *kind) for kind in _UNDELIVERED)


def _drop_visits(journal: Journal, empty: bool, _wanted_bytes: int) -> None:
    oldest = f"SELECT rowid FROM visits WHERE empty = ? ORDER BY rowid LIMIT {_VISITS_AT_ONCE}"
    with journal.transaction(durable=False):
        journal.db.execute(f"DELETE FROM visits WHERE rowid IN ({oldest})", (empty,))
    _shrink(journal)


def _drop_messages(journal: Journal, stage: Stage, priority: Priority, wanted_bytes: int) -> None:
    """At most a log's worth at a time, since the log itself takes room."""
    query = """SELECT seq, length(payload) FROM messages JOIN payloads USING (seq)
        WHERE stage = ? AND priority = ? AND seq < ? ORDER BY tries, seq LIMIT 200"""
    wanted_bytes = min(wanted_bytes, SLACK_BYTES)
    with journal.transaction(durable=False):
        for seq, size in journal.db.execute(query, (stage, priority, journal.last_seq)).fetchall():
            if wanted_bytes > 0:
                journal.db.execute("DELETE FROM messages WHERE seq = ?", (seq,))
                wanted_bytes -= size
    _shrink(journal)


def _shrink(journal: Journal) -> None:
    journal.db.executescript("PRAGMA incremental_vacuum")
