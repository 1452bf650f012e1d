"""Keeps one live sensor going: reads it, reopens it, and sheds what cannot be examined in time."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from trapline.errors import SensorError, TraplineError
from trapline.post import Post
from trapline.terms import Sense

QUEUE_LENGTH = {Sense.CAMERA: 2, Sense.HYDROPHONE: 8}
"""A frame is large, and the next says nearly the same. A block of sound is neither."""
HANG_S = 45.0
"""Opening or reading for this long is a hang, and the source is closed from outside."""
LOST_S = 600.0
"""A source that not even closing has freed by now needs a new process."""
EXAMINING_S = 60.0
FIRST_REOPEN_S = 0.5
LAST_REOPEN_S = 15.0
BLIND_REOPEN_S = 900.0
"""A sensor that delivers and yet cannot sense is reopened this often, in case that helps."""

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(
        self,
        post: Post,
        *,
        take: Callable[[Post, Any], None],
        rest: Callable[[Post], None],
        is_on_duty: Callable[[Sense], bool],
    ) -> None:
        self._post, self._source = post, post.sensor.source
        self._take, self._rest, self._is_on_duty = take, rest, is_on_duty
        self._queue: deque[Any] = deque(maxlen=QUEUE_LENGTH[post.sense])
        self._arrival = threading.Condition()
        self._stopping = threading.Event()
        self._reading_since_s: float | None = None
        self._examining_since_s: float | None = None
        self._hung = False
        self._raised: str | None = None
        self._reader = _thread(self._keep_reading, f"{post.sense} reader")
        self._examiner = _thread(self._keep_examining, f"{post.sense} examiner")

    def start(self) -> None:
        self._reader.start()
        self._examiner.start()

    def stop(self) -> None:
        """What has been read is still examined."""
        self._stopping.set()
        with self._arrival:
            self._arrival.notify()
        self._reader.join(2)
        if self._reader.is_alive():
            _thread(self._close, "closer").start()
            self._reader.join(2)
        self._examiner.join(EXAMINING_S)

    def inspect(self) -> bool:
        """Breaks a hang. Returns whether both threads still move."""
        reading_s = _age_s(self._reading_since_s)
        if reading_s > HANG_S and not self._hung:
            self._hung = True
            self._fail(SensorError(f"it has hung: nothing came for {HANG_S:.0f} s"))
            _thread(self._close, "closer").start()
        alive = self._reader.is_alive() and self._examiner.is_alive()
        return alive and reading_s < LOST_S and _age_s(self._examining_since_s) < EXAMINING_S

    def _keep_reading(self) -> None:
        pause_s = FIRST_REOPEN_S
        while not self._stopping.is_set():
            if not self._is_on_duty(self._post.sense):
                self._post.activity, self._post.fault = "resting", None
                self._stopping.wait(1)
                continue
            opened_s = time.monotonic()
            try:
                self._read_until_closed()
            except Exception as error:
                if not (self._hung or self._stopping.is_set()):
                    self._fail(error)
            self._close()
            self._reading_since_s, self._hung = None, False
            pause_s = FIRST_REOPEN_S if _age_s(opened_s) > 60 else min(2 * pause_s, LAST_REOPEN_S)
            self._stopping.wait(pause_s)

    def _read_until_closed(self) -> None:
        self._reading_since_s = well_s = time.monotonic()
        self._source.open()
        while not (self._stopping.is_set() or self._hung) and self._is_on_duty(self._post.sense):
            self._reading_since_s = time.monotonic()
            if self._post.fault is None:
                well_s = time.monotonic()
            elif _age_s(well_s) > BLIND_REOPEN_S:
                return
            if (item := self._source.read()) is None:
                # A resting hydrophone still hears, which shows that it has been reopened.
                if self._post.sense == Sense.HYDROPHONE and self._post.fault == self._raised:
                    self._post.fault = None
                self._rest(self._post)
                continue
            with self._arrival:
                self._post.shed += len(self._queue) == self._queue.maxlen
                self._queue.append(item)
                self._arrival.notify()

    def _keep_examining(self) -> None:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._queue or self._stopping.is_set())
                if not self._queue:
                    return
                item = self._queue.popleft()
            self._examining_since_s = time.monotonic()
            try:
                self._take(self._post, item)
            except Exception as error:
                self._fail(error)
            self._examining_since_s = None

    def _close(self) -> None:
        try:
            self._source.close()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, TraplineError)
        fault = str(error) if expected else f"{type(error).__name__}: {error}"
        if not expected and fault != self._post.fault:
            log.error("unforeseen fault of the %s", self._post.sense, exc_info=error)
        self._post.fault = self._raised = fault


def _thread(target: Callable[[], None], name: str) -> threading.Thread:
    return threading.Thread(target=target, name=name, daemon=True)


def _age_s(since_s: float | None) -> float:
    return 0.0 if since_s is None else time.monotonic() - since_s
