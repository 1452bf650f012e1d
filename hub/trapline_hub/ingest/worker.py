"""Subscribes, stores what comes, and only then answers the broker and the station."""

import logging
import secrets
import threading
import time
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Self

from paho.mqtt.client import Client, MQTTMessage

from trapline.broker import Broker, Session
from trapline.errors import StoreError
from trapline.link import Link
from trapline.messages import Channel, Receipt, topic
from trapline_hub.ingest import batch
from trapline_hub.store.database import Database, fact, insert_new
from trapline_hub.store.schema import facts

MAX_BATCH = 500
RETRY_S = 2.0
POLL_S = 0.2
SHARE = "$share/trapline-hub/"

_HEARD = (Channel.ALERTS, Channel.REVIEWS, Channel.LOGS, Channel.STATUS)
TOPICS = (*(topic("+", channel) for channel in _HEARD), f"{topic('+', Channel.EVIDENCE)}/#")

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, database: Database, broker: Broker, *, shared: bool = False) -> None:
        """`shared` workers split the messages between them."""
        self.store_fault: str | None = None
        self._database, self._shared = database, shared
        self._inbox: Queue[tuple[Client, MQTTMessage]] = Queue(MAX_BATCH)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="ingest", daemon=True)
        if shared:
            # A lasting session would go on drawing its share of the alerts after its worker died.
            name, topics = secrets.token_hex(4), tuple(SHARE + each for each in TOPICS)
        else:
            name, topics = _lasting_name(database), TOPICS
        session = Session(f"trapline-hub-{name}", topics, not shared, on_message=self._receive)
        self._broker = broker
        self.link = Link(broker, session, self._report)

    def __enter__(self) -> Self:
        self._thread.start()
        self.link.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self.link.stop()

    def _report(self) -> None:
        if self.link.client:
            log.info("storing the messages of %s in %s", self._broker, self._database.name)

    def _receive(self, client: Client, message: MQTTMessage) -> None:
        while not self._stopping.is_set():
            with suppress(Full):
                self._inbox.put((client, message), timeout=POLL_S)
                return

    def _work(self) -> None:
        while not self._stopping.is_set():
            if not (taken := self._take()):
                continue
            receipts = self._store_patiently([(m.topic, bytes(m.payload)) for _, m in taken])
            if receipts is None:
                return
            if not self._shared:
                for client, message in taken:
                    client.ack(message.mid, message.qos)
            latest, _ = taken[-1]
            for receipt in receipts:
                latest.publish(topic(receipt.station, Channel.RECEIPTS), receipt.encode(), 1)

    def _take(self) -> list[tuple[Client, MQTTMessage]]:
        taken = []
        with suppress(Empty):
            taken.append(self._inbox.get(timeout=POLL_S))
            while len(taken) < MAX_BATCH:
                taken.append(self._inbox.get_nowait())
        return taken

    def _store_patiently(self, packets: list[batch.Packet]) -> list[Receipt] | None:
        """Waits for a database that is down or full. None if the hub stops first."""
        while True:
            try:
                receipts = self._store(packets)
            except StoreError as error:
                if self.store_fault != str(error):
                    log.error("%s", error)
                self.store_fault = str(error)
                if self._stopping.wait(RETRY_S):
                    return None
            else:
                self.store_fault = None
                return receipts

    def _store(self, packets: list[batch.Packet]) -> list[Receipt]:
        try:
            return batch.store(self._database, packets, time.time())
        except StoreError:
            raise
        except Exception as error:
            # One message that defeats the store must not take the others, or the hub, with it.
            if len(packets) > 1:
                return [receipt for packet in packets for receipt in self._store([packet])]
            log.exception("setting aside a message on %r", packets[0][0])
            reason = f"it could not be stored: {type(error).__name__}"
            batch.put_aside(self._database, [(packets[0], reason)], time.time())
            return []


def _lasting_name(database: Database) -> str:
    """The same at each start, so that the broker keeps what comes while the hub is off."""
    with database.writing() as db:
        insert_new(db, facts, [{"name": "hub", "value": secrets.token_hex(4)}])
        return str(fact(db, "hub"))
