"""What the camera and the hydrophone hand to the rest of the station."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from trapline.model import Model
from trapline.verdict import Judge

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
T_contra = TypeVar("T_contra", contravariant=True)


class Box(NamedTuple):
    """A part of a frame, in fractions of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def shared_area(self, other: "Box") -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0.0) * max(height, 0.0)

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def grown(self, share: float) -> "Box":
        """Wider on each side by a share of its own size."""
        x, y = share * (self.right - self.left), share * (self.bottom - self.top)
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)


@dataclass(frozen=True)
class Evidence:
    extension: str
    """One of `messages.MEDIA_TYPES`."""
    data: bytes


@dataclass(frozen=True, eq=False)
class Sighting:
    """One crop or one window of sound, scored."""

    time: datetime
    probabilities: np.ndarray
    evidence: Callable[[], list[Evidence]] = list
    """Encodes the crop, or the clip and its spectrogram. Most sightings are never asked."""
    scene: Callable[[], list[Evidence]] = list
    """Encodes what stays on the station: the full frame."""
    box: Box | None = None
    moved: bool = True
    """False for what a search of a still frame turned up."""
    signature: np.ndarray | None = None
    """A unit vector that stays the same while the very same thing lies or sounds the same way."""
    person: bool = False
    """A person may be in the evidence, so it must not leave the station."""
    source: str = ""
    """The file that a replay took it from."""


@dataclass(frozen=True)
class Observation:
    """The outcome of one frame or one stretch of sound."""

    time: datetime
    sightings: tuple[Sighting, ...] = ()
    fault: str | None = None
    """Why the sensor delivers data and yet cannot sense: a covered lens, only zeros."""
    new_scene: bool = False
    """A replay has moved on to another place or recording, so that no visit continues."""


class EndOfReplay(Exception):
    """A recorded source has nothing more."""


class Source(Protocol[T_co]):
    """A piece of hardware, or its replay twin. It may be opened again after it was closed."""

    def open(self) -> None: ...

    def read(self) -> T_co | None:
        """The next item, or None while resting by design. Raises SensorError or EndOfReplay."""

    def close(self) -> None:
        """Also ends a `read` that hangs in another thread."""


class Examiner(Protocol[T_contra]):
    def examine(self, item: T_contra) -> Observation: ...


@dataclass(frozen=True)
class Sensor(Generic[T]):
    """One sense of a station, ready to run."""

    source: Source[T]
    examiner: Examiner[T]
    model: Model
    judge: Judge
