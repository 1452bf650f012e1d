"""Drawn frames, and a stand-in for rpicam-vid that writes them as the real one does."""

import os
import sys
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

RED, GREEN, BLUE = (200, 40, 40), (40, 170, 40), (40, 40, 210)
"""To the colour model: a kingsnake, a lacertid and a chameleon."""
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


@cache
def _ground(seed, width, height):
    random = np.random.default_rng(seed)
    grains = (random.normal(0, 14, (height // px + 1, width // px + 1)) for px in (4, 24))
    grey = 120 + sum(cv2.resize(grain, (width, height)) for grain in grains)
    return np.dstack([grey] * 3).clip(0, 255).astype(np.uint8)


def ground(seed=0, size=(640, 480)):
    """Grey gravel, which the colour model calls nothing."""
    return _ground(seed, *size).copy()


def with_animal(frame, colour, left, top, side=60):
    frame = frame.copy()
    frame[top : top + side, max(left, 0) : left + side] = colour
    return frame


def save(path, rgb, taken=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if taken:
        stamp = f"{NOON + timedelta(seconds=taken):%Y:%m:%d %H:%M:%S}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
    Image.fromarray(rgb).save(path, quality=92, exif=exif)
    return path


def save_video(path, frames, fps=10, codec="MJPG"):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, frames[0].shape[1::-1])
    for frame in frames:
        video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    video.release()
    return path


def yuv420(rgb):
    y, cr, cb = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    return np.concatenate([y.ravel(), cb[::2, ::2].ravel(), cr[::2, ::2].ravel()])


_SCRIPT = """#!{python} -S
import itertools, os, pathlib, sys, time
folder = pathlib.Path(__file__).parent
(folder / "arguments").write_text(" ".join(sys.argv[1:]))
with (folder / "runs").open("a") as runs:
    print(os.getpid(), file=runs)
width, height, fps = (
    int(sys.argv[sys.argv.index(option) + 1]) for option in ("--width", "--height", "--framerate")
)
frame, start = bytearray(size := width * height * 3 // 2), time.monotonic()
for count in itertools.count(1):
    with (folder / "frames").open("rb") as frames:
        frames.seek(count * size % os.fstat(frames.fileno()).st_size)
        frames.readinto(frame)
    if not (folder / "freeze").exists():
        frame[:4] = bytes([count * 37 % 256]) * 4
    if (folder / "fail").exists():
        sys.exit((folder / "fail").read_text())
    if not (folder / "hang").exists():
        sys.stdout.buffer.write(frame)
        sys.stdout.buffer.flush()
    time.sleep(max(0, start + count / fps - time.monotonic()))
"""


class FakePiCamera:
    """Put `path` in PATH. It repeats what `show` was last given, until it misbehaves."""

    def __init__(self, folder: Path, rgb):
        folder.mkdir(exist_ok=True)
        self.folder, self.path = folder, f"{folder}{os.pathsep}{os.environ['PATH']}"
        (folder / "rpicam-vid").write_text(_SCRIPT.format(python=sys.executable))
        (folder / "rpicam-vid").chmod(0o755)
        (folder / "runs").touch()
        self.show(rgb)

    def show(self, *frames):
        np.concatenate([yuv420(rgb) for rgb in frames]).tofile(self.folder / "next")
        (self.folder / "next").replace(self.folder / "frames")

    def misbehave(self, how, saying=""):
        """`how` is fail, hang or freeze."""
        (self.folder / "next").write_text(saying)
        (self.folder / "next").replace(self.folder / how)

    @property
    def processes(self):
        return [int(pid) for pid in (self.folder / "runs").read_text().split()]
