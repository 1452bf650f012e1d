"""The demo's two made-up stations, and what each is given to see or hear."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trapline.camera import sensor as camera
from trapline.hydrophone import sensor as hydrophone
from trapline.messages import Position
from trapline.model import Model
from trapline.sensing import Sensor
from trapline.terms import Sense
from trapline.verdict import Judge
from trapline_demo.scene import write_video
from trapline_demo.whale import write_song


@dataclass(frozen=True)
class Act:
    story: str
    sense: Sense
    station: str
    title: str
    position: Position
    suffix: str
    write: Callable[[Path], object]
    sensor: Callable[[list[Path], Model, Judge], Sensor[Any]]


ACTS = (
    Act(
        story="A camera trap is shown a rendered scene: wind and shadow, a cat, then a kingsnake.",
        sense=Sense.CAMERA,
        station="demo-camera",
        title="Demo camera (rendered scene)",
        position=Position(latitude=27.99, longitude=-15.45),
        suffix=".avi",
        write=write_video,
        sensor=camera.replay_sensor,
    ),
    Act(
        story="A hydrophone is played synthesised sound: the sea, then a whale.",
        sense=Sense.HYDROPHONE,
        station="demo-hydrophone",
        title="Demo hydrophone (synthesised sound)",
        position=Position(latitude=28.05, longitude=-16.8),
        suffix=".wav",
        write=write_song,
        sensor=hydrophone.replay_sensor,
    ),
)
