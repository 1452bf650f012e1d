"""The flow from a sensor to the broker, which `run` and `simulate` share."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import ValidationError

from trapline import health
from trapline.allowance import Allowance
from trapline.clock import Clock
from trapline.errors import ConfigError
from trapline.journal import Journal
from trapline.messages import Detection, Heartbeat, clip
from trapline.post import Post
from trapline.profile import Profile
from trapline.recorder import Recorder, snapshot_key
from trapline.sensing import Observation, Sensor
from trapline.state import StateFolder
from trapline.terms import Origin
from trapline.uplink import Uplink
from trapline.visits import Visit, Visits

log = logging.getLogger(__name__)


class Station(ABC):
    """What happens to an item once a sensor has read it. A subclass brings the items and time."""

    origin: Origin

    def __init__(self, sensors: Sequence[Sensor[Any]], profile: Profile, clock: Clock) -> None:
        self._profile, self._clock = profile, clock
        for sensor in sensors:
            self._vet(sensor)
        if profile.broker:
            profile.broker.verify_settings()
        budget = profile.budget
        self.state = StateFolder(
            profile.state,
            profile.name,
            self.origin,
            quota_bytes=int(budget.disk_mb * 2**20),
            keep_scenes=timedelta(days=budget.keep_frames_days),
        )
        self.posts = [Post(sensor, self._visits(sensor)) for sensor in sensors]
        self._recorder = Recorder(self.state, profile.position)
        self._supply = health.Supply()
        self._lock = threading.RLock()
        self.uplink: Uplink | None = None
        if profile.broker:
            allowance = Allowance(budget.upload_mb_per_day * 2**20, clock)
            self.uplink = Uplink(profile.broker, self.state, clock, allowance, self._heartbeat)

    def take(self, post: Post, item: Any) -> None:
        """One frame or one block of sound, from the sensor to the broker."""
        observation = post.sensor.examiner.examine(item)
        with self._lock:
            observation = self._admit(post, observation)
            visits = post.visits.observe(observation)
            self._report(post, visits)

    def _report(self, post: Post, visits: Sequence[Visit]) -> None:
        if not visits:
            return
        records = self._recorder.record(post, visits, synced=self._is_synced())
        if self.uplink:
            self.uplink.wake()
        self._follow_up(post, visits, records)
        for visit in visits:
            if visit.best:
                empty = visit.verdict.is_nothing
                self.state.scenes.save(visit.best, visit.id, self._clock.now(), empty=empty)
        self.state.keep_quota()

    @abstractmethod
    def _admit(self, post: Post, observation: Observation) -> Observation:
        """Counts the observation as effort, and returns it on the station's own time."""

    @abstractmethod
    def _follow_up(self, post: Post, visits: Sequence[Visit], records: Sequence[Detection]) -> None:
        """Whatever can wait until the alert is on its way."""

    @abstractmethod
    def _is_synced(self) -> bool:
        """Whether the times of sightings can be trusted."""

    @property
    def faults(self) -> list[str]:
        """Apart from those of the sensors."""
        return self.state.faults + (self.uplink.faults if self.uplink else [])

    def _vet(self, sensor: Sensor[Any]) -> None:
        if sensor.judge.unnamed:
            names = ", ".join(sensor.judge.unnamed)
            log.info("On the watch list, but %s cannot name them: %s", sensor.model.id, names)
        try:
            sensor.judge.require_alerts()
        except ConfigError as error:
            # A replay that sends nothing is still a fair way to see what a model says.
            if self.origin == Origin.LIVE or self._profile.broker:
                raise
            log.warning("%s", error)

    def _visits(self, sensor: Sensor[Any]) -> Visits:
        """A live station carries on where it stopped. A replay starts afresh."""
        key = snapshot_key(sensor.model.card.sense)
        if self.origin == Origin.LIVE:
            with suppress(ValidationError):
                return Visits(sensor.judge, snapshot=self.state.use(lambda j: j.recall(key)))
        return Visits(sensor.judge)

    def _heartbeat(self, journal: Journal, beat: str) -> Heartbeat:
        return Heartbeat(
            station=journal.station,
            journal=journal.id,
            origin=self.origin,
            beat=beat,
            time=self._clock.now(),
            interval_s=self._profile.budget.heartbeat_s,
            title=self._profile.title,
            position=self._profile.position,
            clock_synced=self._is_synced(),
            last_seq=journal.last_seq,
            backlog=journal.backlog,
            sensors=list({post.sense: post.health for post in self.posts}.values()),
            disk_free_mb=self.state.free_bytes // 2**20,
            temperature_c=health.temperature_c(),
            under_voltage=self._supply.take_under_voltage(),
            faults=[clip(fault, 200) for fault in self.faults],
        )
