"""The `[camera]` table of a station's configuration."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from trapline.settings import Settings
from trapline.terms import Sense
from trapline.triggers import Pins
from trapline.watchlist import DEFAULT_LIST

PI_CAMERA = "rpicam"
UNPADDED_WIDTH_STEP = 128
"""A Pi pads the rows of a raw frame to 64 bytes, and a Pi 5 also its half-width colour rows."""

_SOURCE = re.compile(rf"{PI_CAMERA}(:\d)?|/.+|rtsps?://.+")
_Fraction = Annotated[float, Field(ge=0, le=1)]


class CameraSettings(Settings):
    model: Path | None = None
    watch_list: str = DEFAULT_LIST[Sense.CAMERA]
    source: str = Field(PI_CAMERA, repr=False)
    """`rpicam`, `rpicam:1` for the second port, a USB camera such as `/dev/video0`, or `rtsp://`."""
    width: int = Field(1920, ge=128, le=4608)
    height: int = Field(1080, ge=96, le=3456, multiple_of=2)
    fps: float = Field(5, ge=1, le=30)
    rpicam_options: tuple[str, ...] = ()
    """Passed on to rpicam-vid, such as `["--lens-position", "2"]` for close focus."""
    pins: Pins = ()
    change: bool = True
    """Whether a change in the picture triggers."""
    timelapse_s: float = Field(300, ge=0)
    """How often the whole frame is searched, whatever else triggers. 0 is never."""
    sensitivity: Literal["low", "normal", "high"] = "normal"
    masks: tuple[tuple[_Fraction, _Fraction, _Fraction, _Fraction], ...] = ()
    """Parts of the frame to ignore: left, top, right and bottom, in fractions of its size."""
    sleep: bool = False
    """Keep the camera off until a pin or the time-lapse wakes it."""

    @property
    def is_pi_camera(self) -> bool:
        return self.source.startswith(PI_CAMERA)

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if not _SOURCE.fullmatch(self.source):
            raise ValueError("source must be rpicam, a device such as /dev/video0, or rtsp://...")
        if self.is_pi_camera and self.width % UNPADDED_WIDTH_STEP:
            raise ValueError(
                f"width must be a multiple of {UNPADDED_WIDTH_STEP} for rpicam, like 1280 or 1920"
            )
        if not (self.pins or self.timelapse_s or (self.change and not self.sleep)):
            raise ValueError("nothing would ever trigger the camera: set pins or timelapse_s")
        if any(left >= right or top >= bottom for left, top, right, bottom in self.masks):
            raise ValueError(
                "a mask is [left, top, right, bottom], with left < right, top < bottom"
            )
        return self
