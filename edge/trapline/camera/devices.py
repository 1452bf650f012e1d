"""The kinds of camera: a Pi camera through rpicam-vid, and USB or RTSP through OpenCV."""

import fcntl
import os
import re
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Protocol

import cv2
import numpy as np

from trapline.camera.pictures import Picture, RgbPicture, YuvPicture
from trapline.camera.settings import CameraSettings
from trapline.errors import SensorError

NETWORK_TIMEOUT_MS = 10_000
_PIPE_BYTES = 2**20


class Device(Protocol):
    """Serves one run of a camera. One thread enters it and reads, and any may interrupt."""

    def __enter__(self) -> "Device": ...

    def __exit__(self, *error: object) -> None: ...

    def read(self) -> Picture: ...

    def interrupt(self) -> None: ...


def device_for(settings: CameraSettings) -> Device:
    return PiCamera(settings) if settings.is_pi_camera else CaptureCamera(settings)


def capture(source: str, backend: int, *options: int) -> cv2.VideoCapture:
    """Opens quietly: OpenCV and FFmpeg would print a stream's address with its password."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    return cv2.VideoCapture(source, backend, options)


def retrieve(video: cv2.VideoCapture) -> Picture | None:
    """The frame that was grabbed last."""
    decoded, bgr = video.retrieve()
    return RgbPicture(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)) if decoded else None


class PiCamera:
    """Raw frames from a child process, so that nothing is encoded only to be decoded again."""

    def __init__(self, settings: CameraSettings) -> None:
        self._width, self._height = settings.width, settings.height
        self._command = [
            *("rpicam-vid", "--camera", settings.source.partition(":")[2] or "0"),
            *("--width", str(settings.width), "--height", str(settings.height)),
            *("--framerate", f"{settings.fps:g}", "--codec", "yuv420", "--timeout", "0"),
            *("--nopreview", "--flush", "--verbose", "0", "--output", "-"),
            *settings.rpicam_options,
        ]
        self._process: subprocess.Popen[bytes] | None = None
        self._last_words: deque[bytes] = deque([b""], maxlen=1)

    def __enter__(self) -> "PiCamera":
        try:
            self._process = process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise SensorError(
                f"cannot start rpicam-vid ({error.strerror}): apt install rpicam-apps-lite, "
                "or name another camera as the source"
            ) from error
        assert process.stdout and process.stderr
        with suppress(OSError, AttributeError):  # Three reads to a frame, not fifty.
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        lines = (line for line in process.stderr if line.strip())
        self._listener = threading.Thread(target=self._last_words.extend, args=[lines], daemon=True)
        self._listener.start()
        return self

    def __exit__(self, *error: object) -> None:
        assert self._process
        self.interrupt()
        self._listener.join()
        self._process.__exit__(None, None, None)

    def read(self) -> Picture:
        assert self._process
        planes = np.empty(self._width * self._height * 3 // 2, np.uint8)
        if self._process.stdout.readinto(planes) < planes.size:  # type: ignore[union-attr]
            self._listener.join(timeout=1)
            said = self._last_words[0].decode(errors="replace").strip()[:200]
            raise SensorError(f"rpicam-vid stopped: {said or 'it gave no reason'}")
        return YuvPicture(planes, self._width, self._height)

    def interrupt(self) -> None:
        if self._process:
            self._process.kill()  # After a sensor time-out it ignores gentler signals.


class CaptureCamera:
    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._name = re.sub(r"(?<=://).*@", "", settings.source)
        if "://" in self._name:  # Some cameras take the password in the path or the query.
            self._name = "/".join(self._name.partition("?")[0].split("/")[:3])
        self._due_s = 0.0

    def __enter__(self) -> "CaptureCamera":
        settings = self._settings
        if "://" in settings.source:
            self._video = capture(
                settings.source,
                cv2.CAP_FFMPEG,
                *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, NETWORK_TIMEOUT_MS),
                *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, NETWORK_TIMEOUT_MS),
            )
        else:
            self._video = capture(settings.source, cv2.CAP_V4L2)
            # USB 2 cannot carry 1080p uncompressed.
            self._video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._video.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
            self._video.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
            self._video.set(cv2.CAP_PROP_FPS, settings.fps)
        if not self._video.isOpened():
            raise SensorError(f"cannot open the camera {self._name}: check its cable and login")
        return self

    def __exit__(self, *error: object) -> None:
        self._video.release()

    def read(self) -> Picture:
        """Takes every frame off the camera, so that none grows old, and converts only those due."""
        while self._video.grab():
            if (now_s := time.monotonic()) >= self._due_s:
                self._due_s = max(self._due_s + 1 / self._settings.fps, now_s)
                if picture := retrieve(self._video):
                    return picture
        raise SensorError(f"the camera {self._name} has stopped sending")

    def interrupt(self) -> None:
        """OpenCV cannot be interrupted, but each of its reads gives up after ten seconds."""
