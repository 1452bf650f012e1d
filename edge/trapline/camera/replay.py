"""The camera's twin: plays pictures and videos, and fires a mock pin for each, as a PIR had."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from gpiozero.pins.mock import MockFactory

from trapline.camera import light
from trapline.camera.crops import resized
from trapline.camera.devices import capture, retrieve
from trapline.camera.frames import Frame
from trapline.camera.pictures import FilePicture, Picture
from trapline.camera.settings import CameraSettings
from trapline.errors import InputError, TraplineError
from trapline.files import is_video
from trapline.sensing import EndOfReplay
from trapline.times import in_zone, time_in_name, time_modified
from trapline.triggers import PinSettings, Trigger

UNTIMED_STEP = timedelta(seconds=1)
"""Between pictures of one scene that state no time."""
BURST = timedelta(seconds=10)
"""Pictures of one size that state times this close are of one scene, whatever they show."""
SAME_TEXTURE = 0.6
MAX_VIDEO_PIXELS = 7680 * 4320
FILES_AHEAD = 2
WHOLE_VIDEO_SHARE = 0.8
"""A container's count of frames is an estimate. With fewer than this, the file is cut off."""

_PIR = PinSettings(pin=17)
_Pictures = Iterable[tuple[float, Picture]]
"""Those of one file, each with its offset in seconds."""


class ReplayCamera:
    def __init__(
        self,
        paths: Iterable[Path],
        settings: CameraSettings,
        zone: tzinfo | None,
        on_bad: Callable[[TraplineError], None],
    ) -> None:
        self._paths, self._fps, self._zone, self._on_bad = paths, settings.fps, zone, on_bad
        self._pin = settings.pins[0] if settings.pins else _PIR
        self._factory = MockFactory()
        self._trigger = Trigger([self._pin], factory=self._factory)
        self._last: Frame | None = None
        self._frames = self._play()

    def open(self) -> None:
        self._trigger.open()

    def close(self) -> None:
        self._frames.close()
        self._trigger.close()

    def read(self) -> Frame:
        if (frame := next(self._frames, None)) is None:
            raise EndOfReplay
        self._last = frame
        return frame

    def _play(self) -> Generator[Frame, None, None]:
        for path, pictures in _read_ahead(self._paths, self._fps):
            try:
                first = None
                for offset_s, picture in pictures.result():
                    if first is None:
                        self._pulse()
                        yield (first := self._first_frame(path, picture))
                    else:
                        time = first.time + timedelta(seconds=offset_s)
                        yield self._frame(path, picture, time)
            except TraplineError as error:
                self._on_bad(error)

    def _pulse(self) -> None:
        pin = self._factory.pin(self._pin.pin)
        drives = (pin.drive_high, pin.drive_low)
        for drive in reversed(drives) if self._pin.active_low else drives:
            drive()

    def _frame(self, path: Path, picture: Picture, time: datetime) -> Frame:
        fired = self._trigger.poll(time.timestamp())
        return Frame(picture, time, fired, streamed=is_video(path), source=str(path))

    def _first_frame(self, path: Path, picture: Picture) -> Frame:
        stated = (picture.taken if isinstance(picture, FilePicture) else None) or time_in_name(path)
        time = in_zone(stated, self._zone) if stated else time_modified(path, self._zone)
        frame, last = self._frame(path, picture, time), self._last
        if last and Path(last.source).parent == path.parent and last.picture.size == picture.size:
            if stated and (abs(time - last.time) <= BURST or _same_place(frame, last)):
                return frame
            if not (stated or frame.streamed) and _same_place(frame, last):
                return replace(frame, time=last.time + UNTIMED_STEP)
        return replace(frame, new_scene=True)


def video(path: Path, fps: float) -> Iterator[tuple[float, Picture]]:
    """About that many frames of each second, and when each comes."""
    file = capture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if (
            file.get(cv2.CAP_PROP_FRAME_WIDTH) * file.get(cv2.CAP_PROP_FRAME_HEIGHT)
            > MAX_VIDEO_PIXELS
        ):
            raise InputError(f"{path} is too large: the limit for video is 8K")
        rate, count, due_s, offset_s = file.get(cv2.CAP_PROP_FPS), 0, 0.0, 0.0
        while file.grab():
            offset_s = max(file.get(cv2.CAP_PROP_POS_MSEC) / 1000, offset_s + 1e-3 * bool(count))
            count += 1
            if offset_s >= due_s and (picture := retrieve(file)):
                due_s = (math.floor(offset_s * fps + 1e-3) + 1) / fps - 1e-4
                yield offset_s, picture
        if not due_s:
            raise InputError(f"{path} is not a video that can be decoded")
        stated = file.get(cv2.CAP_PROP_FRAME_COUNT)
        if max(count, offset_s * rate + 1) < WHOLE_VIDEO_SHARE * stated:
            raise InputError(f"{path} is damaged or cut off after {count} of {stated:.0f} frames")
    finally:
        file.release()


def _read_ahead(paths: Iterable[Path], fps: float) -> Iterator[tuple[Path, Future[_Pictures]]]:
    """Stills are decoded while those before them are examined."""

    def read(path: Path) -> _Pictures:
        return video(path, fps) if is_video(path) else [(0.0, FilePicture(path))]

    with ThreadPoolExecutor(FILES_AHEAD) as pool:
        begun = ((path, pool.submit(read, path)) for path in paths)
        waiting = deque(islice(begun, FILES_AHEAD))
        while waiting:
            waiting.extend(islice(begun, 1))
            yield waiting.popleft()


def _same_place(one: Frame, other: Frame) -> bool:
    """Whether some patches hold the same ground, or half of them are plain and alike."""
    same_ground = alike = 0
    for first, second in zip(_patches(one), _patches(other), strict=True):
        textures = (light.detail(patch[..., 0], 2.0) for patch in (first, second))
        same_ground += light.correlation(*textures) > SAME_TEXTURE
        alike += bool(np.abs(first - second).mean() < 2)
    return same_ground >= 3 or alike >= 10


def _patches(frame: Frame) -> list[np.ndarray]:
    """Twenty, clear of the info strips, which all pictures from one make of camera share."""
    inner = resized(cv2.merge(list(frame.thumbnail)), 120, 120)[12:108].astype(np.float32)
    return [patch for row in np.vsplit(inner, 4) for patch in np.hsplit(row, 5)]
