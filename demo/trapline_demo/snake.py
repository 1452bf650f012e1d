"""Draws a banded California kingsnake, seen from above."""

import cv2
import numpy as np

BROWN, CREAM = np.array([38, 27, 24]), np.array([232, 220, 184])
BANDS, SCALE_ROWS, SCALES_ALONG = 30, 11, 190
SPINE_POINTS = 1500


def kingsnake(side: int, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """The colours and the opacity of a square. `phase` sends its curves down the body."""
    spine, heading = _spine(2 * side, phase)
    body, along, across = _body_coordinates(2 * side, spine, heading)
    roundness = np.sqrt(np.clip(1 - across**2, 0, 1))
    row = across * SCALE_ROWS / 2
    # Scales lie in diagonal rows, and each is all of one colour.
    first, second = along * SCALES_ALONG + row / 2, along * SCALES_ALONG - row / 2
    centre = (np.round(first) + np.round(second)) / 2 / SCALES_ALONG
    rim = np.maximum(abs(first - np.round(first)), abs(second - np.round(second)))
    stripe = (centre * BANDS + 0.25 * np.sin(centre * 47)) % 1
    pale = (stripe < 0.24 + 0.22 * across**2) & (along > 0.04) | (along < 0.008)
    skin = np.where(pale[..., np.newaxis], CREAM, BROWN)
    shading = (0.45 + 0.55 * roundness) * (1 - 1.6 * rim**2)
    gloss = 70 * np.exp(-(((across + 0.3) / 0.22) ** 2)) * (1 - 1.6 * rim)
    colours = skin * shading[..., np.newaxis] + gloss[..., np.newaxis]
    colours[np.hypot((along - 0.014) / 0.0035, (abs(across) - 0.72) / 0.22) < 1] = 8
    canvas = np.zeros((*body.shape, 3), np.float32)
    canvas[body] = colours
    return _halved(canvas), _halved(body)


def _spine(side: int, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """From the snout to the tail. A snake's heading swings to and fro along its length."""
    along = np.linspace(0, 1, SPINE_POINTS)
    swing = 1.75 * np.minimum(1, 0.35 + 5 * along) * np.sin(2 * np.pi * 2.1 * along - phase)
    heading = np.pi + swing + 0.9 * (along - 0.5)
    points = np.cumsum([np.cos(heading), np.sin(heading)], axis=1).T * 1.9 * side / SPINE_POINTS
    return points - (points.min(axis=0) + points.max(axis=0)) / 2 + side / 2, heading


def _body_coordinates(side: int, spine: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, ...]:
    """The body's pixels and, for each, how far down the body and off the spine it is."""
    nearest = np.zeros((side, side), np.float32)
    radii = side * np.interp(
        np.linspace(0, 1, SPINE_POINTS),
        [0, 0.004, 0.014, 0.03, 0.05, 0.25, 0.65, 0.85, 1],
        [0.005, 0.014, 0.022, 0.027, 0.021, 0.032, 0.032, 0.021, 0.003],
    )
    normals = np.stack([-np.sin(heading), np.cos(heading)], axis=1)
    ribs = np.stack([spine + sign * radii[:, np.newaxis] * normals for sign in (1, -1)], axis=1)
    for number, (start, end) in reversed(list(enumerate(ribs.astype(int).tolist(), 1))):
        cv2.line(nearest, start, end, number, 2)
    body = nearest > 0
    at = nearest[body].astype(int) - 1
    offsets = np.argwhere(body)[:, ::-1] - spine[at]
    return body, at / SPINE_POINTS, np.clip((offsets * normals[at]).sum(axis=1) / radii[at], -1, 1)


def _halved(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
