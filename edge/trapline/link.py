"""Keeps a client connected to a broker."""

import logging
import random
import threading
import time
from collections.abc import Callable
from typing import Self

from paho.mqtt.client import Client

from trapline.broker import Broker, Connection, Session
from trapline.errors import TraplineError

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 30.0
STEADY_S = 5.0
"""A connection that lasts this long resets the pause between attempts."""

log = logging.getLogger(__name__)


class Link:
    """Each connection gets a new client, so that paho holds no queue of its own across them."""

    def __init__(
        self, broker: Broker, session: Session, on_change: Callable[[], None] = lambda: None
    ) -> None:
        broker.verify_settings()
        self.fault: str | None = None
        """Why there is no connection."""
        self._broker, self._session, self._on_change = broker, session, on_change
        self._connection: Connection | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep, name="link", daemon=True)

    @property
    def client(self) -> Client | None:
        connection = self._connection
        return connection.client if connection else None

    def start(self, *, insist: bool = False) -> Self:
        """With `insist`, the first attempt is made here and now, and its failure is raised."""
        if insist:
            self._connection = self._broker.connect(self._session)
            self._on_change()
        self._thread.start()
        return self

    def stop(self) -> None:
        self._stopping.set()
        if connection := self._connection:
            connection.close()
            self._thread.join()

    def _keep(self) -> None:
        pause = FIRST_RETRY_S
        while not self._stopping.is_set():
            try:
                self._connection = self._connection or self._broker.connect(self._session)
            except TraplineError as error:
                self._report(str(error))
            else:
                if self._hold(self._connection) >= STEADY_S:
                    pause = FIRST_RETRY_S
            # The spread keeps a network's stations from all returning in the same instant.
            self._stopping.wait(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LAST_RETRY_S)

    def _hold(self, connection: Connection) -> float:
        """Returns how long the connection lasted."""
        since = time.monotonic()
        self._report(None)
        if self._stopping.is_set():
            connection.close()
        connection.lost.wait()
        self._connection = None
        if not self._stopping.is_set():
            self._report(f"lost the connection to {self._broker}")
        return time.monotonic() - since

    def _report(self, fault: str | None) -> None:
        if fault != self.fault:
            log.warning("%s", fault or f"connected to {self._broker}")
        self.fault = fault
        self._on_change()
