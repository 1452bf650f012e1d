"""Notices a camera that delivers frames and yet sees nothing."""

from datetime import datetime, timedelta

import cv2
import numpy as np

from trapline.camera import light
from trapline.camera.frames import Frame

CHECK_EVERY = timedelta(seconds=5)
REPORT_AFTER = timedelta(seconds=60)
"""An animal that sniffs at the lens is no fault."""
DARK_LEVEL, LIT_SHARE = 24, 0.01
"""A view is dark while less than that share of it reaches that 8-bit level."""
BLANK_DETAIL = 0.35
"""In 8-bit levels. A bare wall in focus has more."""
FOG_SHARE = 0.25
"""Of the detail that this view usually has."""
USUAL_OVER = timedelta(hours=6)


class View:
    def __init__(self) -> None:
        self._checked: datetime | None = None
        self._trouble: str | None = None
        self._trouble_for = timedelta()
        self._usual: dict[bool, float] = {}
        """By day and in infrared."""

    def fault(self, frame: Frame) -> str | None:
        elapsed = abs(frame.time - self._checked) if self._checked else CHECK_EVERY
        if elapsed >= CHECK_EVERY:
            was, self._trouble = self._trouble, self.diagnose(frame.thumbnail, elapsed)
            self._trouble_for = self._trouble_for + elapsed if was else timedelta()
            self._checked = frame.time
        return self._trouble if self._trouble_for >= REPORT_AFTER else None

    def diagnose(self, thumbnail: np.ndarray, elapsed: timedelta = CHECK_EVERY) -> str | None:
        """What is wrong with this one frame, however briefly."""
        rows = thumbnail.shape[1]
        margin = rows // 8  # An info strip stays sharp behind any fog.
        brightness = thumbnail[0, margin : rows - margin].astype(np.float32)
        if np.count_nonzero(brightness >= DARK_LEVEL) < LIT_SHARE * brightness.size:
            return "the view is dark: the lens is covered, or the night light has failed"
        detail = float(light.detail(cv2.blur(brightness, (2, 2)), 2.0).std())
        if detail < BLANK_DETAIL:
            return "the view is blank: the lens is covered or fogged"
        relative = detail / (float(brightness.mean()) + light.BLACK_LEVEL)
        infrared = light.is_infrared(thumbnail)
        # Fog takes the colour too, so a view that has just turned grey is held against the day's.
        usual = self._usual.get(infrared) or self._usual.get(not infrared, relative) / 2
        if relative < FOG_SHARE * usual:
            return "the view has lost its detail: the lens is fogged, wet or out of focus"
        usual = self._usual.get(infrared, relative)
        self._usual[infrared] = usual + (relative - usual) * min(elapsed / USUAL_OVER, 0.5)
        return None
