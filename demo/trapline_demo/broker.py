"""An MQTT broker inside the demo's own process. It is not fit for the field: use Mosquitto."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker as Server

from trapline.broker import OLDER_PROTOCOL, Broker
from trapline_hub.service import LOOPBACK

PATIENCE_S = 10


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    for name in ("amqtt", "transitions"):  # Each client that leaves would be an error.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.create_server((LOOPBACK, 0)) as probe:
        address = f"{LOOPBACK}:{probe.getsockname()[1]}"
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(_start(address))
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield Broker.at(f"mqtt://{address}?{OLDER_PROTOCOL}")
    finally:
        asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(PATIENCE_S)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


async def _start(address: str) -> Server:
    anonymous = "amqtt.plugins.authentication.AnonymousAuthPlugin"
    server = Server(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {anonymous: {"allow_anonymous": True}},
        }
    )
    await server.start()
    return server
