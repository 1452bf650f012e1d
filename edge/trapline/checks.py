"""Tests each part of a station before it is left alone, and says how to mend it."""

import os
import secrets
import shutil
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal, NamedTuple

import numpy as np
from paho.mqtt.reasoncodes import ReasonCode

from trapline import health
from trapline.assembly import live_sensor
from trapline.broker import ANSWER_TIMEOUT_S, Session
from trapline.camera.view import View
from trapline.clock import Clock
from trapline.config import Config
from trapline.errors import BrokerError, SensorError, StoreError, TraplineError
from trapline.journal import Journal
from trapline.locks import lock_folder
from trapline.messages import Channel, Detection, Effort, Record, topic
from trapline.recorder import verdict_fields
from trapline.scenes import MIN_FREE_BYTES
from trapline.sensing import Sensor
from trapline.state import damaged_journals
from trapline.taxonomy import Taxon
from trapline.terms import Level, Origin, Sense
from trapline.times import zone_of
from trapline.triggers import PinSettings, Trigger
from trapline.verdict import Verdict

ITEMS_EXAMINED = {Sense.CAMERA: 10, Sense.HYDROPHONE: 2}
"""A camera needs its first frames to settle the exposure."""
TIMED_RUNS = 5
ALERT_WITH_PICTURE_BYTES = 32 * 2**10

Result = Literal["ok", "warning", "failed"]
Outcomes = Iterator[tuple[Result, str]]


class Finding(NamedTuple):
    part: str
    result: Result
    detail: str


class Checks:
    def __init__(self, config: Config, *, picture: Path, wait_s: float, test_alert: bool) -> None:
        self._config, self._picture = config, picture
        self._wait_s, self._test_alert = wait_s, test_alert
        self._clock = Clock(zone_of(config.timezone))
        self._sensors: dict[Sense, Sensor[Any]] = {}

    def __iter__(self) -> Iterator[Finding]:
        parts: dict[str, Callable[[], Outcomes]] = {"disk": self._disk}
        for sense, table in self._config.senses.items():
            parts[f"{sense} model"] = partial(self._model, sense)
            parts[sense.value] = partial(self._sense, sense)
            parts |= {f"GPIO {pin.pin}": partial(self._pin, pin) for pin in table.pins}
        parts |= {"clock": self._time, "power": self._power, "broker": self._broker}
        for part, check in parts.items():
            try:
                yield from (Finding(part, *outcome) for outcome in check())
            except (TraplineError, OSError) as error:
                yield Finding(part, "failed", str(error))

    def _disk(self) -> Outcomes:
        state, quota_mb = self._config.state, self._config.budget.disk_mb
        state.mkdir(parents=True, exist_ok=True)
        try:
            os.close(lock_folder(state))
        except StoreError:
            yield "warning", "the station is running and holds the sensors: systemctl stop trapline"
        with tempfile.TemporaryFile(dir=state) as file:
            write_ms = _median_ms(partial(_write_durably, file.fileno()))
        free = shutil.disk_usage(state).free
        if free < MIN_FREE_BYTES:
            raise StoreError(f"only {free // 2**20} MB are free in {state}: make room")
        yield "ok", f"{free // 2**20} MB free in {state}; a durable write takes {write_ms:.0f} ms"
        if free < quota_mb * 2**20:
            yield "warning", f"that is less than the quota: lower budget.disk_mb from {quota_mb:g}"
        for file_kept in damaged_journals(state):
            yield "warning", f"{file_kept} was damaged: move it away, and think of a new card"

    def _model(self, sense: Sense) -> Outcomes:
        # The pins are checked apart, and must not keep the sensor asleep or hide its own state.
        awake = {"pins": ()} | ({"sleep": False} if sense == Sense.CAMERA else {"rest_s": 0})
        table = self._config.senses[sense].model_copy(update=awake)
        sensor = self._sensors[sense] = live_sensor(table, self._config.budget)
        sensor.judge.require_alerts()
        tile = np.zeros(sensor.model.input_shape, np.uint8)
        took_ms = _median_ms(lambda: sensor.model.score(tile))
        yield "ok", f"{sensor.model.id} takes {took_ms:.0f} ms a run on this device"
        if sensor.judge.unnamed:
            yield "warning", f"watched, but it cannot name: {', '.join(sensor.judge.unnamed)}"

    def _sense(self, sense: Sense) -> Outcomes:
        if not (sensor := self._sensors.get(sense)):
            yield "warning", "not tested: mend its model first"
            return
        with closing(sensor.source) as source:
            source.open()
            slowest_s, fault = 0.0, None
            for item in islice(filter(None, iter(source.read, object())), ITEMS_EXAMINED[sense]):
                began_s = time.perf_counter()
                fault = sensor.examiner.examine(item).fault
                slowest_s = max(slowest_s, time.perf_counter() - began_s)
            if sense == Sense.CAMERA:
                self._picture.write_bytes(item.picture.jpeg())
                yield "ok", "{} x {}; aim by {}".format(*item.picture.size, self._picture)
                fault = fault or View().diagnose(item.thumbnail)
        if fault:
            raise SensorError(fault)
        yield "ok", f"from its input to a verdict took at most {1000 * slowest_s:.0f} ms"

    def _pin(self, pin: PinSettings) -> Outcomes:
        with closing(Trigger([pin])) as trigger:
            trigger.open()
            if trigger.poll(0):
                advice = "align the beam" if pin.kind == "beam" else "a PIR warms up for a minute"
                yield "warning", f"already active: {advice}; else check the wiring and 'active'"
            elif not self._wait_s:
                yield "ok", f"the {pin.kind} is at rest; to see it fire, use --wait 20 and trip it"
            elif trigger.wait(self._wait_s):
                yield "ok", f"the {pin.kind} fired"
            else:
                raise SensorError(
                    "it did not fire: check its power, and that 'pin' is a BCM number"
                )

    def _time(self) -> Outcomes:
        now = f"{self._clock.now():%Y-%m-%d %H:%M:%S %z}"
        if self._clock.is_synced():
            yield "ok", f"{now}, synced"
        else:
            yield "warning", f"{now}, not synced: run timedatectl set-ntp true, with a network"

    def _power(self) -> Outcomes:
        sagged, temperature_c = health.Supply().take_under_voltage(), health.temperature_c()
        if sagged:
            yield "failed", "under-voltage: use a stronger supply, or a shorter and thicker cable"
        elif sagged is not None:
            yield "ok", "the voltage is right"
        if temperature_c is not None and temperature_c >= health.HOT_C:
            yield "warning", f"{temperature_c} C, at which a Pi slows down: shade the box"

    def _broker(self) -> Outcomes:
        if not (broker := self._config.broker):
            yield "warning", "none is set, so alerts stay in the journal: add a [broker] table"
            return
        channel = Channel.ALERTS if self._test_alert else Channel.LOGS
        to, answers = topic(self._config.name, channel), SimpleQueue[ReasonCode]()
        session = Session(
            f"trapline-check-{secrets.token_hex(4)}",
            on_published=lambda _client, _mid, reason: answers.put(reason),
        )
        with closing(broker.connect(session)) as connection:
            began_s = time.perf_counter()
            connection.client.publish(to, self._test_record().encode(), 1)
            try:
                reason = answers.get(timeout=ANSWER_TIMEOUT_S)
            except Empty:
                raise BrokerError(f"{broker} took the login, but not a message on {to}") from None
            took_ms = 1000 * (time.perf_counter() - began_s)
        if reason.is_failure:
            raise BrokerError(broker.refusal(to, reason))
        what = "a test alert" if self._test_alert else "a test message"
        yield "ok", f"{broker} took {what} on {to} in {took_ms:.0f} ms"
        if reason == "No matching subscribers":
            yield "warning", "nobody is listening there: start trapline hub"

    def _test_record(self) -> Record:
        """Without an alert, no effort over no time: a record that says nothing."""
        config, now = self._config, self._clock.now()
        common = {"sense": next(iter(config.senses)), "position": config.position}
        with closing(Journal(None, config.name, Origin.TEST)) as journal:
            if not self._test_alert:
                return journal.add(Effort, start=now, end=now, working_s=0, **common)
            reason = "sent by trapline check"
            verdict = Verdict("test alert", 1.0, Level.ALERT, reason, (Taxon("test alert"),))
            return journal.add(
                Detection,
                **verdict_fields(verdict, "none") | common,
                visit=secrets.token_hex(8),
                time=now,
                clock_synced=self._clock.is_synced(),
                evidence="none",
            )


def _write_durably(descriptor: int) -> None:
    os.write(descriptor, bytes(ALERT_WITH_PICTURE_BYTES))
    os.fsync(descriptor)


def _median_ms(action: Callable[[], object]) -> float:
    return 1000 * statistics.median(timeit.repeat(action, number=1, repeat=TIMED_RUNS))
