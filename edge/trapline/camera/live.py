"""A live camera and its pins, as one source of frames."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

import numpy as np

from trapline.camera.devices import Device, device_for
from trapline.camera.frames import Frame
from trapline.camera.settings import CameraSettings
from trapline.errors import SensorError
from trapline.triggers import Trigger

FRAME_DEADLINE_S = 20.0
"""A Pi camera takes 7 s to start at one frame a second."""
FROZEN_AFTER_S = 60.0
"""A real sensor's noise never repeats, but a still video stream does until its next key frame."""
TRIGGER_HOLD_S = 3.0
AWAKE_S = 10.0
"""How long a sleeping camera runs after the last trigger."""
LAPSE_AWAKE_S = 1.5
"""How long it runs for a time-lapse, of which the first second settles the exposure."""
REST_S = 1.0


class _Stream(threading.Thread):
    """Keeps a device's latest frame, so that a pin's edge need not wait for the next."""

    def __init__(self, device: Device, stamped: bool, news: threading.Event) -> None:
        super().__init__(name="camera device", daemon=True)
        self.latest: Frame | None = None
        self.error: SensorError | None = None
        self.first_s, self.latest_s = math.inf, time.monotonic()
        self._device, self._stamped, self._news = device, stamped, news
        self._stopping = False

    def run(self) -> None:
        try:
            with self._device as device:
                while not self._stopping:
                    picture = device.read()
                    self.latest_s = time.monotonic()
                    self.first_s = min(self.first_s, self.latest_s)
                    now = datetime.now().astimezone()
                    self.latest = Frame(picture, now, streamed=True, stamped=self._stamped)
                    self._news.set()
        except SensorError as error:
            self.error = error
            self._news.set()

    def stop(self) -> None:
        self._stopping = True
        self._device.interrupt()
        self.join(timeout=2)


class LiveCamera:
    def __init__(
        self,
        settings: CameraSettings,
        trigger: Trigger,
        device: Callable[[CameraSettings], Device] = device_for,
    ) -> None:
        self._settings, self._trigger, self._device = settings, trigger, device
        self._news = threading.Event()
        trigger.on_edge = self._news.set
        self._stream: _Stream | None = None
        self._stopped: _Stream | None = None
        self._given: Frame | None = None
        self._open = False
        self._fired_s = self._woken_s = -math.inf
        self._fresh, self._fresh_s = np.empty(0), 0.0

    def open(self) -> None:
        self._trigger.open()
        self._open = True
        self._wake()  # Also one that sleeps, so that a dead camera is noticed at once.

    def close(self) -> None:
        self._open = False
        self._news.set()
        self._sleep()
        self._trigger.close()

    def read(self) -> Frame | None:
        while self._open:
            self._news.clear()
            now_s = time.monotonic()
            was_held = self._is_held(now_s)
            if self._trigger.poll(now_s):
                self._fired_s = now_s
            if (stream := self._stream) is None:
                if not self._rest(now_s):
                    return None
            elif stream.error:
                raise stream.error
            elif self._may_sleep(stream, now_s):
                self._sleep()
            elif (frame := stream.latest) and (
                frame is not self._given or (self._is_held(now_s) and not was_held)
            ):
                return self._give(frame, now_s)
            elif now_s - stream.latest_s > FRAME_DEADLINE_S:
                raise SensorError(f"the camera has sent no frame for {FRAME_DEADLINE_S:g} s")
            else:
                if stream.latest is None and was_held:
                    self._fired_s = now_s  # The trigger must outlast the camera's start.
                self._news.wait(REST_S)
        raise SensorError("the camera was closed")

    def _is_held(self, now_s: float) -> bool:
        return now_s - self._fired_s <= TRIGGER_HOLD_S

    def _give(self, frame: Frame, now_s: float) -> Frame:
        self._given, glimpse = frame, frame.glimpse
        if not (np.array_equal(glimpse, self._fresh) and _has_content(glimpse)):
            self._fresh, self._fresh_s = glimpse, now_s
        elif now_s - self._fresh_s > FROZEN_AFTER_S:
            raise SensorError("the camera is frozen: it sends the same frame again and again")
        return replace(frame, triggered=self._is_held(now_s), fault=self._trigger.fault)

    def _may_sleep(self, stream: _Stream, now_s: float) -> bool:
        return (
            self._settings.sleep
            and self._given is not None
            and now_s - self._fired_s > AWAKE_S
            and now_s - stream.first_s > LAPSE_AWAKE_S
        )

    def _rest(self, now_s: float) -> bool:
        """Whether there is cause to look again at once."""
        if self._is_held(now_s) or 0 < self._settings.timelapse_s <= now_s - self._woken_s:
            self._wake()
            return True
        if fault := self._trigger.fault:
            raise SensorError(fault)
        return self._news.wait(REST_S)

    def _wake(self) -> None:
        if self._stopped and self._stopped.is_alive():  # Threads must not pile up behind it.
            raise SensorError("the camera hangs and has not let go yet")
        self._woken_s, self._given = time.monotonic(), None
        stamped = "://" in self._settings.source
        self._stream = _Stream(self._device(self._settings), stamped, self._news)
        self._stream.start()

    def _sleep(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            self._stopped = stream
            stream.stop()


def _has_content(glimpse: np.ndarray) -> bool:
    """A black or a white frame does repeat, and is the view's fault."""
    return int(np.ptp(glimpse[0])) > 8
