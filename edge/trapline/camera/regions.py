"""Turns changed pixels into the boxes that the model looks at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from trapline.sensing import Box

CONTEXT = 1.2
"""A crop's side, in lengths of what changed."""
MAX_STRETCH = 2.0
"""How much longer than wide a body's box may be, since the model sees it as a square."""
MIN_CROP_SHARE, MIN_CROP_PX = 0.08, 64
"""Of the frame's longer side, and in its own pixels. A smaller crop is only a blur."""
JOIN_SHARE = 0.025
"""Changes this close, in the frame's longer side, are parts of one animal."""
TILE_SHARE = 0.6
"""A search tile's side, in the frame's shorter side."""
MAX_TILES_ALONG = 6
QUARTER_SHARE = 0.62

Window = tuple[slice, slice]
Pair = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Region:
    box: Box
    """Square in pixels where the frame allows, with some context."""
    body: Box
    """What changed, without context."""
    window: Window
    """The thumbnail's rows and columns that changed."""
    changed: np.ndarray
    """A mask of the thumbnail's size. It may hold other regions too."""
    weight: float
    stirring: "Region | None" = None
    """The part that has moved since the last look."""

    @property
    def is_scattered(self) -> bool:
        """Specks all over the frame are the sun in another place, and no body."""
        within = self.changed[self.window]
        return within.size > self.changed.size / 2 and bool(within.mean() < 0.5)


def blobs(
    mask: np.ndarray, min_area: int, reach_px: int = 1
) -> Iterator[tuple[Window, np.ndarray]]:
    """Each group of nearby pixels: a window with a margin, and which pixels in it belong."""
    if cv2.countNonZero(mask) < min_area:
        return
    busy = rows, columns = bounds(mask, reach_px + 2)
    inner = mask[busy]
    spread = cv2.dilate(inner, np.ones((2 * reach_px + 1,) * 2, np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(spread)
    labels *= inner
    areas = np.bincount(labels[inner > 0], minlength=len(stats))
    for label in np.flatnonzero(areas >= min_area):
        x, y, across, down = stats[label, :4].tolist()
        top, left = max(y - 2, 0), max(x - 2, 0)
        where = labels[top : y + down + 2, left : x + across + 2] == label
        top, left = top + rows.start, left + columns.start
        yield np.s_[top : top + where.shape[0], left : left + where.shape[1]], where


def bounds(mask: np.ndarray, margin_px: int) -> Window:
    x, y, across, down = cv2.boundingRect(mask)
    top, left = max(y - margin_px, 0), max(x - margin_px, 0)
    return np.s_[top : y + down + margin_px, left : x + across + margin_px]


def join_px(mask: np.ndarray) -> int:
    return round(JOIN_SHARE * int(max(mask.shape)) / 2)


def regions_of(
    mask: np.ndarray, strength: np.ndarray, frame_px: int, min_area: int, min_length: int = 1
) -> list[Region]:
    """The strongest first. `frame_px` is the longer side of the full frame."""
    min_side = max(MIN_CROP_SHARE, MIN_CROP_PX / frame_px) * max(mask.shape)
    height, width = mask.shape
    regions = []
    for (rows, columns), where in blobs(mask, min_area, join_px(mask)):
        x, y, across, down = cv2.boundingRect(where.view(np.uint8))
        if max(across, down) < min_length:
            continue
        x, y = x + columns.start, y + rows.start
        side = max(CONTEXT * (max(across, down) + 2), min_side)
        middle, least = (x + across / 2, y + down / 2), side / CONTEXT / MAX_STRETCH
        box = _about(middle, (side, side), (width, height))
        body = _about(middle, (max(across, least), max(down, least)), (width, height))
        weight = float(strength[rows, columns][where].sum())
        regions.append(Region(box, body, np.s_[y : y + down, x : x + across], mask, weight))
    regions.sort(key=lambda region: -region.weight)
    return [
        region
        for index, region in enumerate(regions)
        if not any(_is_part(region.box, larger.box) for larger in regions[:index])
    ]


def tiles(width: int, height: int) -> list[Box]:
    """Overlapping squares that cover a frame."""
    side = max(TILE_SHARE * min(width, height), max(width, height) / MAX_TILES_ALONG)

    def centres(length: int) -> list[float]:
        return list(np.linspace(side / 2, length - side / 2, math.ceil(length / side / 0.95)))

    return [
        _about((x, y), (side, side), (width, height))
        for y in centres(height)
        for x in centres(width)
    ]


def quarters(box: Box) -> list[Box]:
    """Its four corners, which overlap."""
    across, down = QUARTER_SHARE * (box.right - box.left), QUARTER_SHARE * (box.bottom - box.top)
    return [
        Box(left, top, left + across, top + down)
        for top in (box.top, box.bottom - down)
        for left in (box.left, box.right - across)
    ]


def _about(middle: Pair, sides: Pair, frame: Pair) -> Box:
    """From pixels, and pushed back into the frame."""
    (left, right), (top, bottom) = map(_within_frame, middle, sides, frame)
    return Box(left, top, right, bottom)


def _within_frame(middle: float, side: float, length: float) -> Pair:
    share = min(side / length, 1.0)
    start = min(max(middle / length - share / 2, 0.0), 1 - share)
    return float(start), float(start + share)


def _is_part(box: Box, of: Box) -> bool:
    """A small thing in the corner of a large crop would go unseen there, so it keeps its own."""
    return box.shared_area(of) > 0.7 * box.area and box.area > of.area / 9
