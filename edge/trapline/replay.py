"""A station on recorded input. Time comes from the recordings, and nothing is shed."""

import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from trapline.broker import Broker
from trapline.clock import Clock
from trapline.effort import EffortMeter
from trapline.errors import ConfigError
from trapline.messages import Detection, Position
from trapline.post import Post
from trapline.profile import Budget, Profile
from trapline.sensing import EndOfReplay, Observation, Sensor
from trapline.settings import describe
from trapline.station import Station
from trapline.terms import Origin, Sense
from trapline.visits import Visit

FLUSH_PATIENCE_S = 30.0

OnObservation = Callable[[Sense, Observation], None]
OnVisit = Callable[[Sense, Visit], None]


def replay(
    sensors: Sequence[Sensor[Any]],
    *,
    name: str = "replay",
    title: str = "",
    position: Position | None = None,
    broker: Broker | None = None,
    state: Path | None = None,
    on_observation: OnObservation = lambda _sense, _observation: None,
    on_visit: OnVisit = lambda _sense, _visit: None,
) -> None:
    """Plays the sensors one after another, and returns once the broker has everything."""
    with ExitStack() as stack:
        folder = state or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # The recordings are their own full frames.
        budget = Budget(upload_mb_per_day=math.inf, keep_frames_days=0)
        try:
            profile = Profile(
                name=name,
                title=title,
                position=position,
                state=folder,
                broker=broker,
                budget=budget,
            )
        except ValidationError as error:
            raise ConfigError(f"station {describe(error)}") from error
        station = _ReplayStation(sensors, profile, on_observation, on_visit)
        stack.callback(station.state.close)
        if station.uplink:
            station.uplink.start(insist=True)
            stack.callback(station.uplink.stop, planned=True)
        for post in station.posts:
            station.play(post)
        if station.uplink:
            station.uplink.flush(FLUSH_PATIENCE_S)


class _ReplayStation(Station):
    origin = Origin.REPLAY

    def __init__(
        self,
        sensors: Sequence[Sensor[Any]],
        profile: Profile,
        on_observation: OnObservation,
        on_visit: OnVisit,
    ) -> None:
        super().__init__(sensors, profile, Clock())
        self._on_observation, self._on_visit = on_observation, on_visit
        self._latest: datetime | None = None

    def play(self, post: Post) -> None:
        with closing(post.sensor.source) as source, suppress(EndOfReplay):
            source.open()
            while True:
                if (item := source.read()) is not None:
                    self.take(post, item)
        self._report(post, post.visits.close_all())
        self._end_scene(post)
        self._recorder.checkpoint(post)

    def _admit(self, post: Post, observation: Observation) -> Observation:
        self._on_observation(post.sense, observation)
        if observation.new_scene:
            self._end_scene(post)
        self._latest = observation.time
        post.activity, post.fault = "working", observation.fault
        post.effort.note(observation.time.timestamp(), working=not observation.fault)
        return observation

    def _follow_up(self, post: Post, visits: Sequence[Visit], records: Sequence[Detection]) -> None:
        for visit in visits:
            self._on_visit(post.sense, visit)

    def _is_synced(self) -> bool:
        return True

    def _end_scene(self, post: Post) -> None:
        if self._latest:
            span_s, working_s = post.effort.take(self._latest.timestamp())
            if working_s:
                self._recorder.record_effort(post, self._latest, span_s, working_s)
        post.effort, self._latest = EffortMeter(), None
