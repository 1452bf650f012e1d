"""Puts the hydrophone's parts together, live or from recordings."""

import logging
from collections.abc import Callable, Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Any

from trapline.errors import InputError
from trapline.hydrophone.capture import Capture
from trapline.hydrophone.examiner import SoundExaminer
from trapline.hydrophone.replay import Replay
from trapline.hydrophone.settings import HydrophoneSettings
from trapline.hydrophone.soundcard import Feed, SoundCard
from trapline.hydrophone.stretches import Stretch
from trapline.model import Model
from trapline.sensing import Sensor
from trapline.verdict import Judge

logger = logging.getLogger(__name__)


def live_sensor(
    settings: HydrophoneSettings,
    model: Model,
    judge: Judge,
    *,
    pin_factory: Any = None,
    feed: Feed | None = None,
) -> Sensor[Stretch]:
    examiner = SoundExaminer(model)
    capture = Capture(feed or SoundCard(settings), settings, examiner.front, pin_factory)
    return Sensor(capture, examiner, model, judge)


def replay_sensor(
    paths: Iterable[Path],
    model: Model,
    judge: Judge,
    *,
    zone: tzinfo | None = None,
    on_bad: Callable[[InputError], None] = logger.warning,
) -> Sensor[Stretch]:
    examiner = SoundExaminer(model)
    return Sensor(Replay(paths, examiner.front, zone, on_bad), examiner, model, judge)
