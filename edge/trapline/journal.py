"""The station's SQLite record of visits and effort, which is also its outbox."""

import heapq
import secrets
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from trapline import messages
from trapline.errors import StoreError
from trapline.messages import ClockCorrection, Detection, Ranges, Record
from trapline.ranges import gaps, runs
from trapline.terms import Level, Origin

FILE_NAME = "journal.db"
VERSION = 1
WAL_BYTES = 2**20
PROMPT_TRIES = 3
"""A message that keeps going missing is then sent ever more rarely, unless it is an alert."""
RESENDS_AT_ONCE = 500
"""Mosquitto silently drops what passes 1,000 messages in a busy hub's queue."""

_APPLICATION_ID = int.from_bytes(b"TRPL")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT, crc INTEGER);
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY, stage INTEGER, priority INTEGER, tries INTEGER, crc INTEGER, topic TEXT
);
CREATE INDEX outbox ON messages (stage, priority, tries);
CREATE TABLE payloads (seq INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, payload BLOB);
CREATE TABLE visits (
    id TEXT, sense TEXT, start TEXT, end TEXT, sightings INTEGER,
    label TEXT, confidence REAL, level TEXT, reason TEXT, empty INTEGER
);
"""
ROW_QUERY = """SELECT seq, stage, priority, topic, payload, crc
    FROM messages JOIN payloads USING (seq)"""

R = TypeVar("R", bound=Record)


class Stage(IntEnum):
    DUE = 0
    PUBLISHED = 1
    """A broker took it, which does not mean that anybody has it."""
    CONFIRMED = 2


class Priority(IntEnum):
    """The order of sending."""

    ALERT = 0
    REVIEW = 1
    ALERT_EVIDENCE = 2
    REVIEW_EVIDENCE = 3
    LOG = 4
    LOG_EVIDENCE = 5


_PRIORITIES = {
    Level.ALERT: (Priority.ALERT, Priority.ALERT_EVIDENCE),
    Level.REVIEW: (Priority.REVIEW, Priority.REVIEW_EVIDENCE),
    Level.LOG: (Priority.LOG, Priority.LOG_EVIDENCE),
}


class Entry(NamedTuple):
    seq: int
    stage: int
    priority: int
    topic: str
    payload: bytes
    crc: int

    @property
    def is_intact(self) -> bool:
        """SQLite notices damage to its own structure, but not to what it holds."""
        return self.crc == _crc(self.topic, self.payload)


class Journal:
    """One database. It raises sqlite3's own errors, from which `StateFolder` recovers."""

    def __init__(self, path: Path | None, station: str, origin: Origin) -> None:
        """Without a path, it lives in memory."""
        self.path, self.origin = path, origin
        self.db = sqlite3.connect(
            path or ":memory:", timeout=2, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(station)
        except BaseException:
            self.db.close()
            raise
        self.id, self.station = self._memory["id"], self._memory["station"]

    def _prepare(self, station: str) -> None:
        is_new = not self._number("SELECT count(*) FROM sqlite_schema")
        if not is_new:
            _require_journal(self.db, self.path)
        self.db.executescript(f"""
            {"PRAGMA auto_vacuum = INCREMENTAL;" if is_new else ""}
            PRAGMA journal_mode = WAL;
            PRAGMA foreign_keys = ON;
            PRAGMA wal_autocheckpoint = {WAL_BYTES // 4096};
            PRAGMA journal_size_limit = {WAL_BYTES};
        """)
        rows = [] if is_new else self.db.execute("SELECT key, value, crc FROM memory").fetchall()
        self._memory = {key: str(value) for key, value, crc in rows if crc == _crc(key, value)}
        if is_new:
            self.db.executescript(f"BEGIN; {_SCHEMA}")
            facts = {"id": secrets.token_hex(6), "station": station, "origin": self.origin.value}
            for key, value in facts.items():
                self.remember(key, value)
            self.db.execute("COMMIT")
        if not {"id", "station", "origin"} <= self._memory.keys():
            raise sqlite3.DatabaseError("the journal has lost its identity")
        if self._memory["origin"] != self.origin:
            raise StoreError(
                f"{self.path} is a {self._memory['origin']} journal, and {self.origin} records "
                "must not mix with it: choose another state folder"
            )

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """One that is not durable outlives the process, but a power cut may undo it."""
        flush = durable and self.origin == Origin.LIVE
        self.db.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    @property
    def last_seq(self) -> int:
        """The newest message is never deleted, so that no number is used twice."""
        return self._number("SELECT max(seq) FROM messages")

    @property
    def backlog(self) -> int:
        return self._number("SELECT count(*) FROM messages WHERE stage = ?", Stage.DUE)

    @property
    def has_backlog(self) -> bool:
        return bool(
            self._number("SELECT EXISTS (SELECT 1 FROM messages WHERE stage = ?)", Stage.DUE)
        )

    @property
    def size_bytes(self) -> int:
        return self._number(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )

    def recall(self, key: str) -> str | None:
        return self._memory.get(key)

    def remember(self, key: str, value: str) -> None:
        if self._memory.get(key) != value:
            self.db.execute("REPLACE INTO memory VALUES (?, ?, ?)", (key, value, _crc(key, value)))
            self._memory[key] = value

    def add(self, kind: type[R], /, **fields: Any) -> R:
        seq = self.last_seq + 1
        identity = {"station": self.station, "journal": self.id, "origin": self.origin}
        record = kind(**fields | identity | {"id": f"{self.id}-{seq}", "seq": seq})
        level = record.level if isinstance(record, Detection) else Level.LOG
        priority = Priority.REVIEW if kind is ClockCorrection else _PRIORITIES[level][0]
        channel = messages.CHANNEL_OF_LEVEL[level]
        self._insert(seq, priority, messages.topic(self.station, channel), record.encode())
        return record

    def add_evidence(self, record: Detection, extension: str, data: bytes) -> None:
        seq = self.last_seq + 1
        topic = messages.evidence_topic(self.station, record.id, seq, extension)
        self._insert(seq, _PRIORITIES[record.level][1], topic, data)

    def add_visits(self, rows: Iterable[tuple[object, ...]]) -> None:
        self.db.executemany("INSERT INTO visits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def next_due(self, priority: Priority, but_not: Collection[int]) -> Entry | None:
        """The oldest of those that have been tried least, so that no message can block the rest."""
        query = f"""
            {ROW_QUERY} WHERE stage = ? AND priority = ?
            AND seq NOT IN ({", ".join("?" * len(but_not))}) ORDER BY tries, seq LIMIT 1
        """
        row = self.db.execute(query, (Stage.DUE, priority, *but_not)).fetchone()
        entry = Entry(*row) if row else None
        if entry and not entry.is_intact:
            raise sqlite3.DatabaseError(f"message {entry.seq} fails its checksum")
        return entry

    def note_try(self, seq: int, reached: Stage) -> None:
        query = "UPDATE messages SET stage = max(stage, ?), tries = tries + 1 WHERE seq = ?"
        self.db.execute(query, (reached, seq))

    def confirm(self, stored: Ranges) -> None:
        """A receipt spans the whole journal, so only its part that can be news is looked at."""
        oldest = self._number(
            "SELECT min(seq) FROM messages INDEXED BY outbox WHERE stage < ?", Stage.CONFIRMED
        )
        self.db.executemany(
            f"""UPDATE messages NOT INDEXED SET stage = {Stage.CONFIRMED}
            WHERE seq BETWEEN ? AND ? AND stage < {Stage.CONFIRMED}""",
            [(max(first, oldest), last) for first, last in stored if oldest],
        )

    def send_again(self, missing: Ranges, receipts: int) -> int:
        """Makes the most urgent of these due, and returns how many. `receipts` counts up."""
        query = f"""SELECT priority, tries, seq FROM messages NOT INDEXED
            WHERE seq BETWEEN ? AND ? AND stage > {Stage.DUE} AND (priority = {Priority.ALERT}
            OR ? % (1 << max(0, min(tries - {PROMPT_TRIES}, 8))) = 0)"""
        rows = (row for run in missing for row in self.db.execute(query, (*run, receipts)))
        chosen = [(Stage.DUE, seq) for *_, seq in heapq.nsmallest(RESENDS_AT_ONCE, rows)]
        self.db.executemany("UPDATE messages SET stage = ? WHERE seq = ?", chosen)
        return len(chosen)

    def dropped(self, among: Ranges) -> Ranges:
        """The numbers that the journal no longer holds."""
        query = "SELECT seq FROM messages WHERE seq BETWEEN ? AND ?"
        return [
            gap
            for first, last in among
            for gap in gaps(
                runs(seq for (seq,) in self.db.execute(query, (first, last))), last, first
            )
        ]

    def _insert(self, seq: int, priority: Priority, topic: str, payload: bytes) -> None:
        row = (seq, Stage.DUE, priority, _crc(topic, payload), topic)
        self.db.execute("INSERT INTO messages VALUES (?, ?, ?, 0, ?, ?)", row)
        self.db.execute("INSERT INTO payloads VALUES (?, ?)", (seq, payload))

    def _number(self, query: str, *values: int) -> int:
        return int(self.db.execute(query, values).fetchone()[0] or 0)


def open_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def read_messages(path: Path) -> Iterator[tuple[str, bytes]]:
    """The topic and payload of everything in a state folder's journal, or in a journal file."""
    path = path / FILE_NAME if path.is_dir() else path
    try:
        with closing(open_read_only(path)) as db:
            _require_journal(db, path)
            for *_, topic, payload, _ in db.execute(f"{ROW_QUERY} ORDER BY seq"):
                yield topic, payload
    except sqlite3.Error as error:
        raise StoreError(f"cannot read the journal {path}: {error}") from error


def _crc(name: object, content: object) -> int:
    """Takes anything, since damage can change a cell's type."""
    data = content if isinstance(content, bytes) else str(content).encode()
    return zlib.crc32(data, zlib.crc32(str(name).encode()))


def _require_journal(db: sqlite3.Connection, path: Path | None) -> None:
    query = "SELECT * FROM pragma_application_id, pragma_user_version"
    application, version = db.execute(query).fetchone()
    if application != _APPLICATION_ID:
        raise StoreError(f"{path} is not a Trapline journal")
    if version > VERSION:
        raise StoreError(f"{path} was written by a newer Trapline: upgrade this one")
