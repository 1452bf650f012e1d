"""Puts a camera, or its replay twin, together with the examiner."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import cv2

from trapline.camera.examiner import CameraExaminer
from trapline.camera.frames import Frame
from trapline.camera.live import LiveCamera
from trapline.camera.replay import ReplayCamera
from trapline.camera.settings import CameraSettings
from trapline.errors import TraplineError
from trapline.model import Model
from trapline.sensing import Sensor
from trapline.triggers import Trigger
from trapline.verdict import Judge

cv2.setNumThreads(0)  # On pictures this small, OpenCV's pool burns more than it saves.


def live_sensor(
    settings: CameraSettings, model: Model, judge: Judge, *, pin_factory: Any = None
) -> Sensor[Frame]:
    trigger = Trigger(settings.pins, factory=pin_factory)
    examiner = CameraExaminer(model, judge, settings)
    return Sensor(LiveCamera(settings, trigger), examiner, model, judge)


def _raise(error: TraplineError) -> None:
    raise error


def replay_sensor(
    paths: Iterable[Path],
    model: Model,
    judge: Judge,
    *,
    zone: tzinfo | None = None,
    settings: CameraSettings | None = None,
    on_bad: Callable[[TraplineError], None] = _raise,
) -> Sensor[Frame]:
    """`paths` are files, in the order of play."""
    settings = settings or CameraSettings()
    source = ReplayCamera(paths, settings, zone, on_bad)
    return Sensor(source, CameraExaminer(model, judge, settings), model, judge)
