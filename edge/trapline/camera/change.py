"""Keeps a picture of the empty scene, and finds what differs from it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import cv2
import numpy as np

from trapline.camera import light
from trapline.camera.crops import part
from trapline.camera.frames import Frame
from trapline.camera.regions import Region, blobs, bounds, join_px, regions_of
from trapline.camera.settings import CameraSettings
from trapline.sensing import Box

CONTRAST = {"low": 0.13, "normal": 0.08, "high": 0.05}
"""The difference in log brightness or in colour from which a pixel has changed."""
NOISE_LEVELS = 5.0
"""It must differ by this many 8-bit levels more, which is a lot only in the dark."""
MIN_AREA = {"low": 60, "normal": 32, "high": 10}
MIN_LENGTH = {"low": 20, "normal": 12, "high": 6}
"""In pixels of the thumbnail. A fly is shorter, and too small to name."""
MIN_STIR_AREA = 4
MAX_CHANGED_SHARE = 0.45
"""Past this, the camera has moved or the light has switched, and the background is useless."""
WIDE_LIGHT_PX, NARROW_LIGHT_PX = 156, 26
FOLLOW_S = 30.0
"""How slowly the background follows the scene. Changed pixels are left out, for slow movers."""
SETTLE_S = 180.0
"""What has differed for this long becomes background."""
WIND_S, WIND_MARGIN = 15.0, 4.0
"""A pixel must differ by this many times its usual flicker over that time."""
VACATED_OUTLINE = 0.7
STRIP_SHARE, TALL_STRIP_SHARE = 0.05, 0.14
CALM_LEVELS, CALM_S = 8, 2.0
"""A frame this like the last one, in 8-bit levels, is passed over, for at most that long."""
WINDY_FLICKER, WINDY_S = 0.012, 0.5
"""What always flickers this much is compared only that often."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Background:
    def __init__(self, frame: Frame, settings: CameraSettings) -> None:
        self._size = frame.picture.size
        self._contrast = CONTRAST[settings.sensitivity]
        self._min_area = MIN_AREA[settings.sensitivity]
        self._min_length = MIN_LENGTH[settings.sensitivity]
        self._last, self._time = frame.thumbnail, frame.time
        self._infrared = light.is_infrared(frame.thumbnail)
        self._now = light.planes_of(frame.thumbnail)
        self._empty, self._examined = self._now.copy(), self._now.copy()
        self._flicker, self._needed, self._changed_s = np.zeros(
            (3, *self._now.shape[1:]), np.float32
        )
        self._changed = np.zeros(self._now.shape[1:], np.uint8)
        self._watched = _watched(frame, settings.masks)
        self._frames = 0
        self._glimpse = frame.glimpse if frame.streamed else None
        self._sheltered: np.ndarray | bool = True
        """The cells of a glimpse that the wind leaves alone."""
        self._regions: list[Region] = []

    def compare(self, frame: Frame, animals: Sequence[Box] = ()) -> list[Region] | None:
        """What has come or stirred since it was last examined. None if the scene is another.

        Movement within `animals` is not learnt as wind.
        """
        if frame.picture.size != self._size:
            return None
        elapsed_s = abs((frame.time - self._time).total_seconds())
        if not (frame.streamed and self._can_wait(frame, elapsed_s)):
            if self._has_switched(frame):
                return None
            before, self._now = self._now, light.planes_of(frame.thumbnail)
            self._last, self._time = frame.thumbnail, frame.time
            noise = NOISE_LEVELS * np.exp(-self._now[0])
            self._needed = self._contrast + noise + WIND_MARGIN * self._flicker
            self._relight(elapsed_s)
            if (found := self._find()) is None:
                return None
            changed, strength = found
            self._regions = regions_of(
                changed, strength, max(self._size), self._min_area, self._min_length
            )
            if any(region.is_scattered for region in self._regions):
                return None
            self._follow(changed, elapsed_s)
            self._glimpse = frame.glimpse if frame.streamed else None
            if frame.streamed:
                self._learn_wind(before, elapsed_s, animals)
                flicker = cv2.resize(self._flicker, frame.glimpse.shape[:0:-1])
                self._sheltered = flicker < WINDY_FLICKER
        return [stirred for region in self._regions if (stirred := self._stirred(region))]

    def mark_examined(self, region: Region) -> None:
        self._examined[:, *region.window] = self._now[:, *region.window]

    def is_vacated(self, region: Region) -> bool:
        """Where an animal has left, the outline is in the background and not in the frame."""
        rim = np.zeros_like(region.changed, bool)
        rim[region.window] = True
        rim &= cv2.morphologyEx(region.changed, cv2.MORPH_GRADIENT, _NEIGHBOURS) > 0
        now, before = (_edges(planes)[rim].sum() for planes in (self._now, self._empty))
        return bool(now < VACATED_OUTLINE * before)

    def absorb(self, region: Region) -> None:
        self._empty[:, *region.window] = self._now[:, *region.window]

    def absorb_all_but(self, animals: Sequence[Box]) -> None:
        kept = _covered(self._changed.shape, animals) & (self._changed > 0)
        self._empty = np.where(kept, self._empty, self._now)

    def _can_wait(self, frame: Frame, elapsed_s: float) -> bool:
        if self._glimpse is None or elapsed_s >= CALM_S:
            return False
        differing = _distance(frame.glimpse, self._glimpse) > CALM_LEVELS
        if elapsed_s < WINDY_S and not (frame.triggered or self._regions):
            differing &= self._sheltered
        return bool(np.count_nonzero(differing) < MIN_STIR_AREA)

    def _has_switched(self, frame: Frame) -> bool:
        """Between day and infrared. One colourful animal on grey ground is no switch."""
        was, self._infrared = self._infrared, light.is_infrared(frame.thumbnail)
        if was == self._infrared:
            return False
        recoloured = _distance(frame.thumbnail[1:], self._last[1:]) > 2
        return bool(recoloured.mean() > MAX_CHANGED_SHARE)

    def _relight(self, elapsed_s: float) -> None:
        """Brings the frame into the background's light, which slowly follows the day's."""
        now, empty, rate = self._now, self._empty, _rate(elapsed_s, FOLLOW_S)
        brighter = light.lighting(now[0], empty[0], WIDE_LIGHT_PX)
        tinted = light.medians(now[1:, ::8, ::8] - empty[1:, ::8, ::8])
        for planes, share in ((now, rate - 1), (empty, rate), (self._examined, rate)):
            planes[0] += share * brighter
            planes[1:] += share * tinted

    def _find(self) -> tuple[np.ndarray, np.ndarray] | None:
        now, empty, needed = self._now, self._empty, self._needed
        strength = _distance(now, empty)
        busy = bounds(((strength > needed) & self._watched).view(np.uint8), margin_px=1)
        strength[busy] = _difference(now[:, *busy], empty[:, *busy])  # Dearer, and never larger.
        differing = ((strength > needed) & self._watched).view(np.uint8)
        changed = np.zeros_like(differing)
        for window, where in blobs(differing, MIN_STIR_AREA):
            here, there = now[:, *window], empty[:, *window]
            if np.count_nonzero(where) < self._min_area or not self._is_light(here, there, where):
                changed[window] |= where
            elif min(where.shape) > NARROW_LIGHT_PX:  # An animal may be walking in the shadow.
                relit = there.copy()
                relit[0] += light.lighting(here[0], there[0], NARROW_LIGHT_PX)
                within = ((_difference(here, relit) > needed[window]) & where).view(np.uint8)
                for inner, pixels in blobs(within, self._min_area):
                    if not self._is_light(here[:, *inner], there[:, *inner], pixels):
                        changed[window][inner] |= pixels
        for window, where in blobs(changed, self._min_area, join_px(changed)):
            here, there = now[:, *window], empty[:, *window]
            if light.is_shadow(here, there, where, light.SAME_GRAIN_IN_FLECKS):
                changed[window][where] = 0
        too_much = cv2.countNonZero(changed) > MAX_CHANGED_SHARE * changed.size
        return None if too_much else (changed, strength)

    def _is_light(self, now: np.ndarray, before: np.ndarray, where: np.ndarray) -> bool:
        if light.is_shadow(now, before, where):
            return True
        return self._infrared and light.is_glow(now, before, where)

    def _follow(self, changed: np.ndarray, elapsed_s: float) -> None:
        self._changed_s = (self._changed_s + elapsed_s) * (changed & self._changed)
        self._changed = changed
        clear, unchanged = 1 - cv2.dilate(changed, _NEIGHBOURS), 1 - changed
        settled = (self._changed_s > SETTLE_S).view(np.uint8)
        for now, empty, examined in zip(self._now, self._empty, self._examined, strict=True):
            cv2.accumulateWeighted(now, empty, _rate(elapsed_s, FOLLOW_S), clear)
            cv2.copyTo(now, settled, empty)
            cv2.copyTo(empty, unchanged, examined)

    def _learn_wind(self, before: np.ndarray, elapsed_s: float, animals: Sequence[Box]) -> None:
        self._frames += 1
        flicker = cv2.blur(cv2.absdiff(self._now[0], before[0]), (5, 5))
        # Capped, so that one passing body does not blind the pixels that it crossed.
        flicker = np.minimum(flicker, 2 * self._flicker + self._contrast / 2)
        rate = max(_rate(elapsed_s, WIND_S), 1 / (self._frames + 5))
        self._flicker += (flicker - self._flicker) * ~_covered(flicker.shape, animals) * rate

    def _stirred(self, region: Region) -> Region | None:
        step = _distance(self._now[:, *region.window], self._examined[:, *region.window])
        stirred = np.zeros_like(region.changed)
        stirred[region.window] = step > self._needed[region.window]
        parts = regions_of(stirred & region.changed, self._needed, max(self._size), MIN_STIR_AREA)
        return replace(region, stirring=parts[0]) if parts else None


def _rate(elapsed_s: float, over_s: float) -> float:
    return 1 - math.exp(-elapsed_s / over_s)


def _distance(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """For each pixel, in the plane that differs most."""
    return reduce(cv2.max, map(cv2.absdiff, now, before))


def _difference(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    """How far each pixel lies from all its neighbours in the other picture, so as to allow sway."""
    result = np.zeros(now.shape[1:], np.float32)
    for one, other in [*zip(now, before, strict=True), (before[0], now[0])]:
        np.maximum(result, one - cv2.dilate(other, _NEIGHBOURS), out=result)
        np.maximum(result, cv2.erode(other, _NEIGHBOURS) - one, out=result)
    return result


def _edges(planes: np.ndarray) -> np.ndarray:
    edges: np.ndarray = np.sum(
        [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _NEIGHBOURS) for plane in planes], axis=0
    )
    return edges


def _covered(shape: tuple[int, ...], boxes: Sequence[Box]) -> np.ndarray:
    covered = np.zeros(shape, bool)
    for box in boxes:
        part(covered, box)[:] = True
    return covered


def _watched(frame: Frame, masks: Sequence[tuple[float, float, float, float]]) -> np.ndarray:
    brightness = frame.thumbnail[0]
    watched = ~_covered(brightness.shape, [Box(*mask) for mask in masks])
    if frame.stamped:
        watched[: _strip_rows(brightness)] = False
        watched[::-1][: _strip_rows(brightness[::-1])] = False
    return watched


def _strip_rows(brightness: np.ndarray) -> int:
    """A strip taller than usual shows itself by an unbroken black or white row inside its text."""
    rows = brightness[: math.ceil(TALL_STRIP_SHARE * len(brightness))]
    plain = np.flatnonzero(np.maximum((rows < 24).mean(axis=1), (rows > 232).mean(axis=1)) > 0.85)
    ends_here = len(plain) and plain[-1] < len(rows) - 1  # Else it is the night sky.
    return max(math.ceil(STRIP_SHARE * len(brightness)), int(plain[-1]) + 2 if ends_here else 0)
