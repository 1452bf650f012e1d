"""The state folder. Whatever happens to the disk, it has a journal to write to."""

import logging
import os
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

from trapline import salvage
from trapline.errors import StoreError
from trapline.journal import FILE_NAME, Journal
from trapline.locks import lock_folder
from trapline.quota import make_room
from trapline.scenes import MIN_FREE_BYTES, Scenes
from trapline.terms import Origin

MEMORY_QUOTA_BYTES = 16 * 2**20
RETURN_FREE_BYTES = 2 * MEMORY_QUOTA_BYTES
"""The journal goes back to the disk when this much is free."""
DAMAGED = "damaged"
RETIRED = "retired"
_WRITE_REFUSED = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_NOMEM,
)
_RECOVERIES = 2
"""From the journal to a new file, and from that to memory."""

T = TypeVar("T")
log = logging.getLogger(__name__)


def damaged_journals(path: Path) -> list[Path]:
    return sorted(path.glob(f"{DAMAGED}-*.db"))


class StateFolder:
    def __init__(
        self, path: Path, station: str, origin: Origin, *, quota_bytes: int, keep_scenes: timedelta
    ) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path, self._file = path, path / FILE_NAME
        self._station, self._origin, self._quota_bytes = station, origin, quota_bytes
        self._descriptor = lock_folder(path)
        self._lock = threading.RLock()
        self.scenes = Scenes(path / "scenes", keep_scenes)
        self._unwritable: str | None = None
        self._overflowed = False
        self._carried = 0
        """How many of the messages in memory are copies of those on the disk."""
        self._journal = Journal(None, station, origin)
        try:
            self._move(self._open)
        except StoreError:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            self._journal.close()
            os.close(self._descriptor)

    def use(self, action: Callable[[Journal], T]) -> T:
        """Runs the action alone. If the journal fails, the action runs again on its successor."""
        with self._lock:
            for _ in range(_RECOVERIES):
                try:
                    return action(self._journal)
                except sqlite3.DatabaseError as error:
                    if self._journal.path is None or isinstance(error, sqlite3.ProgrammingError):
                        raise
                    self._recover(error)
            return action(self._journal)

    def renew(self, why: str) -> None:
        """Goes on under a new journal id."""
        with self._lock:
            log.warning("starting a new journal: %s", why)
            self._move(lambda: self._successor(RETIRED))

    def keep_quota(self) -> None:
        def prune(journal: Journal) -> bool:
            if journal.path is None:
                return make_room(journal, None, MEMORY_QUOTA_BYTES)
            return make_room(journal, self.scenes, self._quota_bytes)

        self._overflowed |= self.use(prune)

    def tidy(self, now: datetime) -> None:
        """Expires scenes, and takes the journal back to the disk once there is room."""
        self.scenes.expire(now)
        for folder in (self.scenes.empty, self.scenes.others):
            self.scenes.free(folder, MIN_FREE_BYTES - self.free_bytes)
        with self._lock:
            if self._unwritable and self.free_bytes > RETURN_FREE_BYTES:
                self._return_to_disk()
            self._overflowed &= self.use(lambda journal: journal.has_backlog)

    @property
    def free_bytes(self) -> int:
        try:
            return shutil.disk_usage(self.path).free
        except OSError:  # The folder has gone, or its disk has.
            return 0

    @property
    def faults(self) -> list[str]:
        faults = [
            f"a damaged journal is kept as {f.name}" for f in damaged_journals(self.path)[-3:]
        ]
        if self._unwritable:
            faults.append(f"cannot write the journal, so records are in memory: {self._unwritable}")
        if self.free_bytes < MIN_FREE_BYTES:
            faults.append("the disk is nearly full")
        if self._overflowed:
            faults.append("the disk quota is used up: unsent logs or pictures were deleted")
        return faults

    def _recover(self, error: sqlite3.DatabaseError) -> None:
        if _is_damage(error):
            log.error("%s is damaged (%s): keeping it, and starting another", self._file, error)
            self._move(lambda: self._successor(DAMAGED))
        else:
            self._journal.close()
            self._journal = self._in_memory(error)

    def _move(self, opener: Callable[[], Journal]) -> None:
        self._journal.close()
        try:
            self._journal = opener()
        except (sqlite3.DatabaseError, OSError) as error:
            self._journal = self._in_memory(error)

    def _open(self) -> Journal:
        try:
            journal = Journal(self._file, self._station, self._origin)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            log.error("%s is damaged (%s): keeping it, and starting another", self._file, error)
            return self._successor(DAMAGED)
        if journal.station == self._station:
            return journal
        log.warning("starting a new journal: the station was called %s", journal.station)
        journal.close()
        return self._successor(RETIRED)

    def _successor(self, prefix: str) -> Journal:
        kept = self.path / f"{prefix}-{secrets.token_hex(4)}.db"
        for file in sorted(self.path.glob(f"{FILE_NAME}*"), reverse=True):
            file.rename(f"{kept}{file.name.removeprefix(FILE_NAME)}")
        journal = Journal(self._file, self._station, self._origin)
        salvage.adopt(journal, salvage.undelivered_in(kept))
        return journal

    def _in_memory(self, error: Exception) -> Journal:
        """Alerts and reviews that were waiting on the disk come along, so that they still leave."""
        log.error("cannot write %s (%s): keeping records in memory", self._file, error)
        journal = Journal(None, self._station, self._origin)
        salvage.adopt(journal, salvage.urgent_in(self._file))
        self._unwritable, self._carried = str(error), journal.last_seq
        return journal

    def _return_to_disk(self) -> None:
        try:
            journal = self._open()
        except (sqlite3.DatabaseError, OSError):
            return
        try:
            with journal.transaction():  # There may be nothing to adopt, and so nothing to fail.
                journal.remember("returned from", self._journal.id)
            salvage.adopt(journal, salvage.undelivered(self._journal.db, after=self._carried))
        except sqlite3.DatabaseError:
            journal.close()
            return
        log.warning("the journal is on the disk again")
        self._journal.close()
        self._journal, self._unwritable = journal, None


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """Damage shows in many ways, so whatever is not a refused write counts as that."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _WRITE_REFUSED
