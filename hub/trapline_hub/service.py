"""The whole hub in one process: ingest, the watch, the couriers and the console."""

import ipaddress
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import uvicorn
from sqlalchemy import func, select

from trapline.broker import Broker
from trapline.errors import ConfigError, StoreError
from trapline.terms import Level
from trapline_hub import accounts
from trapline_hub.console.app import build
from trapline_hub.console.office import Office
from trapline_hub.ingest.worker import Worker
from trapline_hub.names import Names
from trapline_hub.notify.courier import PostOffice
from trapline_hub.notify.sentry import Sentry
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database
from trapline_hub.store.schema import visits

LOOPBACK = "127.0.0.1"
ROUND_S = 0.5
FAULT_PAUSE_S = 10
STOP_S = 5

log = logging.getLogger(__name__)


class Hub:
    """Serves from background threads between `with` and its end. Port 0 takes a free one."""

    url: str

    def __init__(
        self,
        folder: Path,
        broker: Broker,
        *,
        port: int = 0,
        host: str = LOOPBACK,
        settings: HubSettings | None = None,
        shared: bool = False,
    ) -> None:
        self._folder, self._broker, self._shared = folder, broker, shared
        self._address = (host, port)
        self._settings = settings or HubSettings.load(folder)
        self._stopping = threading.Event()

    def __enter__(self) -> Self:
        settings = self._settings
        with ExitStack() as stack:
            names = Names(settings.watch_lists)
            self.database = stack.enter_context(Database(self._folder, settings.database))
            listener, local = self._listen()
            stack.enter_context(listener)
            post = PostOffice(self.database, settings, settings.url or self.url, time.time)
            self._worker = Worker(self.database, self._broker, shared=self._shared)
            services = [courier.service for courier in post.couriers]
            office = Office(self.database, settings, names, local, services, self._fault)
            server = self._server(office)
            with self.database.writing() as db:
                post.readdress(db)
            stack.enter_context(self._worker)
            self._start(stack, "console", lambda: server.run([listener]))
            sentry = Sentry(settings.escalate_after_min * 60)
            self._start(stack, "sentry", lambda: self._repeat(lambda: self._round(sentry, post)))
            for courier in post.couriers:
                self._start(stack, "courier", partial(self._repeat, courier.deliver))
            stack.callback(self._stop, server, office)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def wait_until_subscribed(self, timeout_s: float = 30) -> bool:
        return _wait(lambda: self._worker.link.client is not None, timeout_s)

    def wait_until_stored(self, alerts: int, timeout_s: float = 30) -> bool:
        count = select(func.count()).where(visits.c.urgency == Level.ALERT.urgency)

        def is_stored() -> bool:
            with self.database.reading() as db:
                return db.execute(count).scalar_one() >= alerts

        return _wait(is_stored, timeout_s)

    def _listen(self) -> tuple[socket.socket, bool]:
        """The console's socket, and whether only this computer can reach it."""
        host, port = self._address
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            local = ipaddress.ip_address(address[0]).is_loopback
            if not local:
                self._require_accounts()
            listener = socket.create_server(address, family=family)
            # Connections inherit it. Otherwise a small page waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise ConfigError(f"cannot serve on {host}, port {port}: {cause}") from error
        if ipaddress.ip_address(address[0]).is_unspecified:
            host = socket.gethostname()
        scheme = "https" if self._settings.certificate else "http"
        self.url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        if not local and not (self._settings.url or self.url).startswith("https:"):
            log.warning("passwords cross the network in clear: set certificate in hub.toml")
        return listener, local

    def _require_accounts(self) -> None:
        with self.database.reading() as db:
            if not accounts.everyone(db):
                raise ConfigError(
                    f"serving on {self._address[0]} needs an account: "
                    f"run trapline account NAME --data {self._folder}"
                )

    def _server(self, office: Office) -> uvicorn.Server:
        config = uvicorn.Config(
            build(office),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=STOP_S,
            ssl_certfile=self._settings.certificate,
            ssl_keyfile=self._settings.private_key,
        )
        try:
            config.load()
        except OSError as error:
            raise ConfigError(f"cannot use certificate and private_key: {error}") from error
        return uvicorn.Server(config)

    def _fault(self) -> str | None:
        link = self._worker.link
        if link.client is None:
            return link.fault or f"connecting to {self._broker}"
        return self._worker.store_fault

    def _round(self, sentry: Sentry, post: PostOffice) -> None:
        with self.database.writing() as db:
            sentry.patrol(db, self._fault(), time.time())
            post.address(db, time.time())

    def _repeat(self, job: Callable[[], None]) -> None:
        while not self._stopping.wait(ROUND_S):
            try:
                job()
            except Exception as error:
                # Whatever went wrong with one notice, the next alert still needs this thread.
                log.error("%s", error, exc_info=not isinstance(error, StoreError))
                self._stopping.wait(FAULT_PAUSE_S)

    def _start(self, stack: ExitStack, name: str, job: Callable[[], None]) -> None:
        thread = threading.Thread(target=job, name=name, daemon=True)
        thread.start()
        stack.callback(thread.join, STOP_S)

    def _stop(self, server: uvicorn.Server, office: Office) -> None:
        self._stopping.set()
        office.closing.set()
        server.should_exit = True


def _wait(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return holds
