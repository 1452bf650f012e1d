"""Carries undelivered records from a journal that cannot go on into another."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trapline.journal import ROW_QUERY, Entry, Journal, Priority, Stage, open_read_only
from trapline.messages import STATION_MESSAGE, Detection, Effort, parse_evidence_topic

RECENT_MESSAGES = 1000
"""With no hub nothing is ever confirmed, so of what a broker took, only these and alerts move."""
_LAST_NUMBER_QUERIES = (
    "SELECT max(seq) FROM payloads",
    "SELECT max(seq + 0) FROM messages INDEXED BY outbox",
    "SELECT max(seq) FROM messages",
)


def undelivered(db: sqlite3.Connection, after: int = 0) -> Iterator[Entry]:
    """Reads one row at a time, so that a bad page costs only what is on it."""
    last = next(filter(None, (_row(db, query) for query in _LAST_NUMBER_QUERIES)), [0])[0] or 0
    for seq in range(after + 1, last + 1):
        query = f"""{ROW_QUERY} WHERE seq = {seq} AND stage < {Stage.CONFIRMED} AND (
            stage = {Stage.DUE} OR priority = {Priority.ALERT} OR seq > {last - RECENT_MESSAGES})"""
        if row := _row(db, query):
            yield Entry(*row)


def undelivered_in(path: Path) -> Iterator[Entry]:
    with suppress(sqlite3.Error), closing(open_read_only(path)) as db:
        yield from undelivered(db)


def urgent_in(path: Path) -> Iterator[Entry]:
    """Unpublished alerts and reviews. Unlike a read-only open, this needs no room on the disk."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0)) as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        urgent = f"{ROW_QUERY} WHERE stage = {Stage.DUE} AND priority <= {Priority.REVIEW}"
        yield from (Entry(*row) for row in db.execute(urgent))


def adopt(journal: Journal, entries: Iterable[Entry]) -> None:
    """Each gets a new number. A detection keeps its visit, by which a receiver knows it again."""
    renumbered: dict[str, Detection] = {}
    with journal.transaction():
        for entry in (entry for entry in entries if entry.is_intact):
            before = journal.last_seq
            if "/evidence/" in entry.topic:
                record_id, extension = parse_evidence_topic(entry.topic)
                if record_id in renumbered:
                    journal.add_evidence(renumbered[record_id], extension, entry.payload)
            else:
                with suppress(ValidationError):
                    match STATION_MESSAGE.validate_json(entry.payload):
                        case Detection() as old:
                            renumbered[old.id] = journal.add(Detection, **dict(old))
                        # A hub could not tell a second copy of effort from more effort.
                        case Effort() as effort if entry.stage == Stage.DUE:
                            journal.add(Effort, **dict(effort))
            if journal.last_seq > before and entry.stage == Stage.PUBLISHED:
                journal.note_try(journal.last_seq, Stage.PUBLISHED)


def _row(db: sqlite3.Connection, query: str) -> Any:
    try:
        return db.execute(query).fetchone()
    except sqlite3.Error:
        return None
