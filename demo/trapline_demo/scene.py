"""Renders what a trap might see: wind and a cloud's shadow, a curious cat, then a kingsnake."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from trapline_demo.snake import kingsnake

WIDTH, HEIGHT, FPS = 1280, 720, 5
WEATHER_S, CAT_S, SNAKE_S = 8, 3, 4
SNAKE_PX = 300
VERGE_ROWS, SWAY_PX = 320, 4


class Scene:
    def __init__(self) -> None:
        self._random = np.random.default_rng(1)
        self._y, self._x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
        patches = self._clouds(160)[..., np.newaxis]
        earth = np.array([1.18, 1.0, 0.82]) + 0.025 * patches * np.array([1, 0, -1])
        self._ground = ((_tiled(data.gravel()) * 0.7 + 42) * earth).astype(np.float32)
        self._grass = (_tiled(data.grass()) * np.array([0.8, 1.0, 0.45])).astype(np.float32)
        verge = (190 - self._y + 50 * self._clouds(60) - 0.06 * self._x) / 25
        self._verge = np.clip(verge, 0, 1)[:VERGE_ROWS]

    def frames(self) -> Iterator[np.ndarray]:
        for index in range((WEATHER_S + CAT_S + SNAKE_S) * FPS):
            time_s = index / FPS
            frame = self.empty(time_s)
            if 0 <= (progress := (time_s - WEATHER_S) / CAT_S) < 1:
                _add_cat(frame, progress)
            if (progress := (time_s - WEATHER_S - CAT_S) / SNAKE_S) >= 0:
                _add_snake(frame, progress)
            yield cv2.convertScaleAbs(frame)

    def empty(self, time_s: float) -> np.ndarray:
        """The grass sways all the time, and the shadow crosses once."""
        x, y = self._x[:VERGE_ROWS], self._y[:VERGE_ROWS]
        swayed = x + SWAY_PX * np.sin(x / 70 + y / 45 + 4 * time_s)
        grass = cv2.remap(self._grass, swayed, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        frame: np.ndarray = self._ground.copy()
        _paste(frame, grass, self._verge, 0, 0)
        if time_s < WEATHER_S:
            cloud_x = WIDTH * (2.6 * time_s / WEATHER_S - 0.8)
            shade = np.clip((480 - abs(self._x + 0.4 * self._y - cloud_x)) / 160, 0, 1)
            frame *= cv2.merge([1 - 0.4 * shade] * 3)
        return frame

    def _clouds(self, scale_px: int) -> np.ndarray:
        coarse = self._random.normal(size=(HEIGHT // scale_px + 1, WIDTH // scale_px + 1))
        return cv2.resize(coarse.astype(np.float32), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def write_video(path: Path) -> None:
    """Motion JPEG in an AVI file, as many trail cameras write."""
    video = cv2.VideoWriter(
        str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), FPS, (WIDTH, HEIGHT)
    )
    for frame in Scene().frames():
        video.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    video.release()


def _tiled(texture: np.ndarray) -> np.ndarray:
    return np.pad(texture, ((0, HEIGHT), (0, WIDTH)), "symmetric")[:HEIGHT, :WIDTH, np.newaxis]


def _add_cat(frame: np.ndarray, progress: float) -> None:
    """It comes up to the lens, has a look and goes."""
    face = data.chelsea()[:, 20:420].astype(np.float32)
    outline = np.zeros(face.shape[:2], np.float32)
    cv2.ellipse(outline, (185, 200), (165, 190), 0, 0, 360, 1, -1)
    rise = min(1.0, 2 * np.sin(np.pi * (0.12 + 0.8 * progress)))
    top = HEIGHT - round(len(face) * rise)
    _paste(frame, face, cv2.GaussianBlur(outline, (0, 0), 5), 780 + round(60 * progress), top)


def _add_snake(frame: np.ndarray, progress: float) -> None:
    colours, opacity = kingsnake(SNAKE_PX, phase=7 * progress)
    left, top = round(520 * progress) - SNAKE_PX // 2, 300
    shadow = 0.6 * cv2.GaussianBlur(opacity, (0, 0), 3)
    _paste(frame, np.zeros_like(colours), shadow, left + 4, top + 6)
    _paste(frame, colours, opacity, left, top)


def _paste(
    frame: np.ndarray, colours: np.ndarray, opacity: np.ndarray, left: int, top: int
) -> None:
    under = frame[top : top + len(colours), max(left, 0) : left + colours.shape[1]]
    shown = np.s_[: len(under), max(-left, 0) : max(-left, 0) + under.shape[1]]
    under += (colours[shown] - under) * cv2.merge([opacity[shown]] * 3)
