"""Publishes the journal, most urgent first, and sends again what a hub's receipt lacks."""

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import ValidationError

from trapline.allowance import Allowance
from trapline.broker import Broker, Session, Will
from trapline.clock import Clock
from trapline.errors import BrokerError
from trapline.journal import RESENDS_AT_ONCE, Entry, Journal, Priority, Stage
from trapline.link import Link
from trapline.messages import (
    MAX_EVIDENCE_BYTES,
    Channel,
    Dropped,
    Heartbeat,
    Message,
    Offline,
    Receipt,
    topic,
)
from trapline.ranges import gaps, runs
from trapline.state import StateFolder

ALERTS_IN_FLIGHT = 16
OTHERS_IN_FLIGHT = 8
BYTES_IN_FLIGHT = 16 * 2**10
"""No more than this and one picture can be on a slow line ahead of a new alert."""
EAGER_BEAT_S = 10.0
"""After an alert or a reconnection, a heartbeat asks this soon for a receipt, then less often."""
REFUSAL_PAUSE_S = 30.0
OPEN_BEATS = 500
"""A busy hub may be this many heartbeats behind, and still have its gaps filled."""
MAX_DROPPED_RANGES = 1000

log = logging.getLogger(__name__)


class _Answer(NamedTuple):
    client: Client
    mid: int
    reason: ReasonCode


@dataclass
class _Exchange:
    """What holds for one journal on one connection."""

    client: Client | None = None
    journal_id: str = ""
    in_flight: dict[int, Entry] = field(default_factory=dict)
    beats: deque[tuple[str, list[int]]] = field(default_factory=lambda: deque(maxlen=OPEN_BEATS))
    """Each unanswered heartbeat's token, and what was published between it and the next."""
    beat_mid: int = 0
    beat_refusal: str | None = None
    next_beat_s: float = 0.0
    beat_pause_s: float = EAGER_BEAT_S
    refused: dict[int, tuple[float, str]] = field(default_factory=dict)
    """For a priority: when to try again, and what the broker said."""


class Uplink:
    def __init__(
        self,
        broker: Broker,
        state: StateFolder,
        clock: Clock,
        allowance: Allowance,
        heartbeat: Callable[[Journal, str], Heartbeat],
    ) -> None:
        self._broker, self._state, self._clock = broker, state, clock
        self._allowance, self._heartbeat = allowance, heartbeat
        self._station, journal_id = state.use(lambda journal: (journal.station, journal.id))
        session = Session(
            f"trapline-{self._station}-{journal_id}",
            topics=(topic(self._station, Channel.RECEIPTS),),
            will=lambda: Will(topic(self._station, Channel.STATUS), self._offline().encode()),
            on_message=self._hear,
            on_published=lambda *answer: self._events.put(_Answer(*answer)),
        )
        self._link = Link(broker, session, on_change=self.wake)
        self._events: SimpleQueue[_Answer | Receipt | None] = SimpleQueue()
        self._exchange = _Exchange()
        self._receipts = 0
        self._progress = threading.Condition()
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, name="uplink", daemon=True)
        self.last_turn_s = time.monotonic()

    @property
    def faults(self) -> list[str]:
        refusals = {fault for _, fault in list(self._exchange.refused.values())}
        others = self._link.fault, self._exchange.beat_refusal, self._allowance.fault
        return [*filter(None, others), *sorted(refusals)]

    def start(self, *, insist: bool = False) -> None:
        self._link.start(insist=insist)
        self._thread.start()

    def wake(self) -> None:
        self._events.put(None)

    def beat_soon(self) -> None:
        """For news of the station's health."""
        soon_s = self._clock.uptime_s() + EAGER_BEAT_S
        self._exchange.next_beat_s = min(self._exchange.next_beat_s, soon_s)

    def flush(self, patience_s: float, *, renewable: bool = True) -> None:
        """Waits until the broker has everything. Progress renews the patience."""
        least, deadline_s = self._backlog(), time.monotonic() + patience_s
        self.wake()
        with self._progress:
            # Counting takes as long as the backlog is, so it is not done for every message.
            while self._state.use(lambda journal: journal.has_backlog):
                if self._exchange.refused or time.monotonic() > deadline_s:
                    backlog = self._backlog()
                    if backlog and (self._exchange.refused or not renewable or backlog >= least):
                        cause = "; ".join(self.faults) or f"{self._broker} does not answer"
                        raise BrokerError(f"{backlog} messages are unsent: {cause}")
                    least, deadline_s = backlog, time.monotonic() + patience_s
                self._progress.wait(1)

    def stop(self, *, planned: bool) -> None:
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()
        if client := self._link.client:
            status = topic(self._station, Channel.STATUS)
            with suppress(RuntimeError):  # The connection has just gone, and the will speaks.
                client.publish(status, self._offline(planned).encode(), 1, True).wait_for_publish(5)
        self._link.stop()

    def _backlog(self) -> int:
        return self._state.use(lambda journal: journal.backlog)

    def _offline(self, planned: bool = False) -> Offline:
        journal_id = self._state.use(lambda journal: journal.id)
        return Offline(station=self._station, journal=journal_id, planned=planned)

    def _hear(self, _client: Client, message: MQTTMessage) -> None:
        if message.retain:  # No receipt is, and amqtt hands out other topics' on connecting.
            return
        try:
            self._events.put(Receipt.model_validate_json(message.payload[:MAX_EVIDENCE_BYTES]))
        except ValidationError:
            log.warning("ignoring a receipt that is malformed, or from a newer hub")

    def _serve(self) -> None:
        while not self._stopping:
            events = []
            with suppress(Empty):
                events.append(self._events.get(timeout=1))
                events.extend(self._events.get() for _ in range(self._events.qsize()))
            self._state.use(partial(self._turn, events))
            self.last_turn_s = time.monotonic()
            with self._progress:
                self._progress.notify_all()

    def _turn(self, events: list[_Answer | Receipt | None], journal: Journal) -> None:
        if journal.id == self._exchange.journal_id:
            self._note_answers(journal, [e for e in events if isinstance(e, _Answer)])
        client = self._link.client
        if (client, journal.id) != (self._exchange.client, self._exchange.journal_id):
            self._exchange = _Exchange(client, journal.id)
        for receipt in (e for e in events if isinstance(e, Receipt) and e.journal == journal.id):
            if any(last > journal.last_seq for _, last in receipt.stored):
                return self._state.renew("the hub has numbers that this copy of it never used")
            self._settle(journal, receipt)
        if client:
            self._send_due(journal, client, [Priority.ALERT])
            if self._clock.uptime_s() >= self._exchange.next_beat_s:
                self._beat(journal, client)
            self._send_due(journal, client, list(Priority)[1:])
        return None

    def _send_due(self, journal: Journal, client: Client, priorities: list[Priority]) -> None:
        exchange, now_s = self._exchange, self._clock.uptime_s()
        for priority in priorities:
            if priority in exchange.refused and now_s < exchange.refused[priority][0]:
                continue
            while self._has_room(priority):
                entry = journal.next_due(priority, [e.seq for e in exchange.in_flight.values()])
                if entry is None:
                    break
                if not self._allowance.take(journal, priority, len(entry.payload)):
                    break
                exchange.in_flight[client.publish(entry.topic, entry.payload, 1).mid] = entry
                if exchange.beats:
                    exchange.beats[-1][1].append(entry.seq)
                if priority == Priority.ALERT:
                    exchange.beat_pause_s = EAGER_BEAT_S
                    self.beat_soon()

    def _has_room(self, priority: Priority) -> bool:
        flying = self._exchange.in_flight.values()
        if priority == Priority.ALERT:
            return len(flying) < ALERTS_IN_FLIGHT
        size = sum(len(entry.payload) for entry in flying)
        return len(flying) < OTHERS_IN_FLIGHT and size < BYTES_IN_FLIGHT

    def _note_answers(self, journal: Journal, answers: list[_Answer]) -> None:
        exchange = self._exchange
        answered = []
        for _, mid, reason in (answer for answer in answers if answer.client is exchange.client):
            if mid in exchange.in_flight:
                answered.append((exchange.in_flight.pop(mid), reason))
            elif mid == exchange.beat_mid:
                status = topic(self._station, Channel.STATUS)
                exchange.beat_refusal = self._refusal(status, reason) if reason.is_failure else None
        if not answered:
            return
        with journal.transaction(durable=False):
            for entry, reason in answered:
                journal.note_try(entry.seq, Stage.DUE if reason.is_failure else Stage.PUBLISHED)
                if reason.is_failure:
                    retry_s = self._clock.uptime_s() + REFUSAL_PAUSE_S
                    exchange.refused[entry.priority] = retry_s, self._refusal(entry.topic, reason)
                else:
                    exchange.refused.pop(entry.priority, None)
            self._allowance.save(journal)

    def _refusal(self, name: str, reason: ReasonCode) -> str:
        fault = self._broker.refusal("/".join(name.split("/")[:3]), reason)
        if fault not in self.faults:
            log.error("%s", fault)
        return fault

    def _beat(self, journal: Journal, client: Client) -> None:
        exchange = self._exchange
        heartbeat = self._heartbeat(journal, secrets.token_hex(4))
        exchange.beats.append((heartbeat.beat, []))
        exchange.beat_mid = self._tell(client, Channel.STATUS, heartbeat)
        exchange.beat_pause_s = min(exchange.beat_pause_s, heartbeat.interval_s)
        exchange.next_beat_s = self._clock.uptime_s() + exchange.beat_pause_s
        exchange.beat_pause_s *= 2

    def _settle(self, journal: Journal, receipt: Receipt) -> None:
        exchange, missing = self._exchange, []
        if any(token == receipt.beat for token, _ in exchange.beats):
            while exchange.beats[0][0] != receipt.beat:
                exchange.beats.popleft()
            # The hub cannot have had what we published after the heartbeat that it answers.
            since = runs(seq for _, published in exchange.beats for seq in published)
            missing = gaps([*receipt.stored, *since], journal.last_seq)
        self._receipts += 1
        with journal.transaction(durable=False):
            journal.confirm(receipt.stored)
            resent = journal.send_again(missing, self._receipts)
        if resent:
            # One batch for each round trip: a queue of old receipts must not set off a flood.
            exchange.beats.clear()
        if resent == RESENDS_AT_ONCE:
            self.beat_soon()
        if exchange.client and (dropped := journal.dropped(missing)[:MAX_DROPPED_RANGES]):
            notice = Dropped(station=self._station, journal=journal.id, ranges=dropped)
            self._tell(exchange.client, Channel.LOGS, notice)
        if not gaps(receipt.stored, journal.last_seq):
            exchange.beat_pause_s = float("inf")

    def _tell(self, client: Client, channel: Channel, message: Message) -> int:
        """Publishes what is not in the journal, because a later one will replace it."""
        retain = channel == Channel.STATUS
        return client.publish(topic(self._station, channel), message.encode(), 1, retain).mid
