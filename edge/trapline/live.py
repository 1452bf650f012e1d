"""A station on real sensors and the real clock, which has to look after itself for months."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from trapline import systemd
from trapline.clock import STEP_S, Clock, correct_records
from trapline.errors import BrokerError
from trapline.hours import Hours, is_within
from trapline.messages import Detection
from trapline.post import Post
from trapline.profile import Profile
from trapline.sensing import Evidence, Observation, Sensor
from trapline.station import Station
from trapline.supervisor import Supervisor
from trapline.terms import Level, Origin, Sense
from trapline.visits import Visit

TICK_S = 1.0
EFFORT_EVERY_S = 900.0
CHECKPOINT_EVERY_S = 60.0
"""How often open visits are saved while an animal stays, so that a restart knows it again."""
TIDY_EVERY_S = 300.0
UPLINK_STALL_S = 60.0
STALE_AFTER_STEP_S = 60.0
"""For this long after a step of the clock, what was read before it may still be arriving."""
GOODBYE_PATIENCE_S = 3.0

log = logging.getLogger(__name__)


class SoundAround(NamedTuple):
    """A hydrophone's offer to go with the camera's alerts and reviews."""

    encode: Callable[[datetime], list[Evidence]]
    wait_s: float


class LiveStation(Station):
    origin = Origin.LIVE

    def __init__(
        self,
        sensors: Sequence[Sensor[Any]],
        profile: Profile,
        clock: Clock,
        *,
        active_hours: Mapping[Sense, Sequence[Hours]] | None = None,
        sound_around: SoundAround | None = None,
    ) -> None:
        super().__init__(sensors, profile, clock)
        self._active_hours, self._sound_around = active_hours or {}, sound_around
        self._supervisors = [
            Supervisor(post, take=self.take, rest=self._rest, is_on_duty=self._is_on_duty)
            for post in self.posts
        ]
        self._boot_time_s, self._synced = clock.boot_time_s(), clock.is_synced()
        self._step, self._stepped_s = timedelta(), -STALE_AFTER_STEP_S
        self._due_s: dict[str, float] = {}
        self._awaiting_sound: list[tuple[float, Detection]] = []
        self._told: list[str] = []

    def run(self, stop: threading.Event) -> None:
        """Ready does not wait for the broker or a sensor: either may come later."""
        self.start()
        try:
            systemd.notify("READY=1")
            while not stop.wait(TICK_S):
                alive = ["WATCHDOG=1"] if self.tick() else []
                systemd.notify(f"STATUS={'; '.join(self._told) or 'watching'}", *alive)
        finally:
            systemd.notify("STOPPING=1")
            self.stop(planned=stop.is_set())

    def start(self) -> None:
        self._follow_clock()
        for post in self.posts:
            post.effort.note(self._clock.uptime_s(), working=False)
        for supervisor in self._supervisors:
            supervisor.start()
        if self.uplink:
            self.uplink.start()

    def tick(self) -> bool:
        """Does what only the passing of time calls for. Returns whether all parts still move."""
        moving = [supervisor.inspect() for supervisor in self._supervisors]
        self._supply.look()
        with self._lock:
            self._follow_clock()
            checkpoint = self._is_due("checkpoint", CHECKPOINT_EVERY_S)
            for post in self.posts:
                self._report(post, post.visits.tick(self._clock.now()))
                if post.effort.span_s(self._clock.uptime_s()) >= EFFORT_EVERY_S:
                    self._record_effort(post)
                elif checkpoint and post.unsaved:
                    self._recorder.checkpoint(post)
            self._attach_sound()
            if self._is_due("tidy", TIDY_EVERY_S):
                self.state.tidy(self._clock.now())
                self.state.keep_quota()
        if self.uplink:
            moving.append(time.monotonic() - self.uplink.last_turn_s < UPLINK_STALL_S)
        self._tell_faults(stuck=not all(moving))
        return all(moving)

    def stop(self, *, planned: bool = True) -> None:
        """Open visits are saved, not closed, so that the animal gives no second alert."""
        for supervisor in self._supervisors:
            supervisor.stop()
        with self._lock:
            self._follow_clock()
            for post in self.posts:
                self._record_effort(post)
            self.state.tidy(self._clock.now())
        if self.uplink:
            with suppress(BrokerError):
                self.uplink.flush(GOODBYE_PATIENCE_S, renewable=False)
            self.uplink.stop(planned=planned)
        self.state.close()

    def _admit(self, post: Post, observation: Observation) -> Observation:
        if observation.sightings or self._has_stepped(self._clock.boot_time_s()):
            self._follow_clock()
        post.activity, post.fault = "working", observation.fault
        post.effort.note(self._clock.uptime_s(), working=not observation.fault)
        for sighting in observation.sightings:
            post.unsaved |= not post.sensor.judge.decide(sighting.probabilities).is_nothing
            if post.sense == Sense.HYDROPHONE:  # Its only scene is the sound around a pin's event.
                self.state.scenes.save(sighting, "pin", self._clock.now())
        sightings = tuple(replace(s, time=self._retime(s.time)) for s in observation.sightings)
        return replace(observation, time=self._retime(observation.time), sightings=sightings)

    def _rest(self, post: Post) -> None:
        """A sleeping camera is armed, and misses nothing. A resting hydrophone is deaf."""
        with self._lock:
            post.activity = "resting"
            armed = post.sense == Sense.CAMERA and not post.fault
            post.effort.note(self._clock.uptime_s(), working=armed)

    def _follow_up(self, post: Post, visits: Sequence[Visit], records: Sequence[Detection]) -> None:
        for record in (record for record in records if record.level != Level.LOG):
            log.info("%s: %s, %.2f (%s)", record.level, record.label, record.confidence, record.id)
            if self._sound_around and post.sense == Sense.CAMERA and record.evidence == "follows":
                due_s = self._clock.uptime_s() + self._sound_around.wait_s
                self._awaiting_sound.append((due_s, record))

    def _is_synced(self) -> bool:
        return self._synced

    def _is_on_duty(self, sense: Sense) -> bool:
        hours = self._active_hours.get(sense)
        return not hours or is_within(self._clock.now().time(), hours)

    def _follow_clock(self) -> None:
        # A step comes before the sync that it belongs to, so this order never misses one.
        self._synced, boot_time_s = self._clock.is_synced(), self._clock.boot_time_s()
        if self._has_stepped(boot_time_s):
            self._step = timedelta(seconds=boot_time_s - self._boot_time_s)
            self._boot_time_s, self._stepped_s = boot_time_s, self._clock.uptime_s()
            log.warning("the clock stepped by %+.0f s", self._step.total_seconds())
            for post in self.posts:
                post.visits.shift(self._step)
                self._recorder.checkpoint(post)
        self.state.use(partial(correct_records, clock=self._clock, synced=self._synced))

    def _has_stepped(self, boot_time_s: float) -> bool:
        return abs(boot_time_s - self._boot_time_s) > STEP_S

    def _retime(self, moment: datetime) -> datetime:
        if self._clock.uptime_s() - self._stepped_s < STALE_AFTER_STEP_S:
            now = self._clock.now()
            moment = min(moment, moment + self._step, key=lambda either: abs(now - either))
        return self._clock.local(moment)

    def _record_effort(self, post: Post) -> None:
        span_s, working_s = post.effort.take(self._clock.uptime_s())
        self._recorder.record_effort(post, self._clock.now(), span_s, working_s)

    def _attach_sound(self) -> None:
        waiting = self._awaiting_sound
        while self._sound_around and waiting and waiting[0][0] <= self._clock.uptime_s():
            _, record = waiting.pop(0)
            self._recorder.attach(record, partial(self._sound_around.encode, record.time))

    def _is_due(self, chore: str, every_s: float) -> bool:
        if due := self._clock.uptime_s() >= self._due_s.get(chore, 0):
            self._due_s[chore] = self._clock.uptime_s() + every_s
        return due

    def _tell_faults(self, *, stuck: bool) -> None:
        """The uplink and the state folder log their own."""
        own = [f"{p.sense}: {p.health.fault}" for p in self.posts if p.fault]
        own += ["a part of the station is stuck, and it needs a restart"] if stuck else []
        for fault in (fault for fault in own if fault not in self._told):
            log.warning("%s", fault)
        faults = own + self.faults
        if self.uplink and faults != self._told:
            self.uplink.beat_soon()
        self._told = faults
