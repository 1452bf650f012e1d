"""Keeps to iNaturalist's limits, across runs too: passing them risks a permanent block."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from trapline.errors import InputError

PAUSE_S = 1.0
MAX_DOWNLOAD_BYTES = 20 * 10**6

_HOUR_S, _DAY_S = 3_600, 86_400


class Limit(NamedTuple):
    period_s: int
    requests: float
    size_bytes: float
    words: str


LIMITS = (
    Limit(_HOUR_S, float("inf"), 5e9, "5 GB an hour"),
    Limit(_DAY_S, 10_000, 24e9, "10,000 requests and 24 GB a day"),
)


class Allowance:
    """A ledger of this computer's requests to one server. A photo counts as a request too."""

    def __init__(
        self,
        ledger: Path,
        server: str,
        *,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        ledger.parent.mkdir(parents=True, exist_ok=True)
        self._server, self._clock, self.sleep = server, clock, sleep
        self._store = sqlite3.connect(ledger, timeout=60, isolation_level=None)
        self._store.execute("PRAGMA synchronous=OFF")
        self._store.execute("CREATE TABLE IF NOT EXISTS requests (server, time, size_bytes)")
        self._store.execute("DELETE FROM requests WHERE time < ?", (clock() - _DAY_S,))
        self._turn: int | None = None

    def close(self) -> None:
        self._store.close()

    def wait_turn(self) -> None:
        """Books the next free second, so that two runs at once share the rate, and waits for it."""
        with self._store:
            self._store.execute("BEGIN IMMEDIATE")
            now = self._clock()
            for limit in LIMITS:
                requests, size_bytes, latest = self._store.execute(
                    "SELECT count(*), total(size_bytes), max(time) FROM requests "
                    "WHERE server = ? AND time > ?",
                    (self._server, now - limit.period_s),
                ).fetchone()
                if requests >= limit.requests or size_bytes + MAX_DOWNLOAD_BYTES > limit.size_bytes:
                    raise InputError(
                        f"iNaturalist allows {limit.words}, and that is used up: "
                        "run the same command later, and it goes on from here"
                    )
            turn = max(now, (latest or 0) + PAUSE_S)
            booking = "INSERT INTO requests VALUES (?, ?, 0)"
            self._turn = self._store.execute(booking, (self._server, turn)).lastrowid
        self.sleep(turn - now)

    def charge(self, size_bytes: int) -> None:
        """The pause counts from the end of a request."""
        self._store.execute(
            "UPDATE requests SET size_bytes = ?, time = max(time, ?) WHERE rowid = ?",
            (size_bytes, self._clock(), self._turn),
        )
