"""Tells a change of light from a change of things."""

import cv2
import numpy as np

from trapline.camera.crops import resized

BLACK_LEVEL = 16.0
"""Added before the logarithm, so that noise in the dark does not count as contrast."""
COLOUR_WEIGHT, COLOUR_BLACK_LEVEL = 2.5, 160.0
GREY_SPREAD = 1.5
"""An infrared frame's chroma strays less than this from its own tint, in 8-bit levels."""
GRAIN, SAME_GRAIN = 0.03, 0.5
"""The correlation from which the ground is the same, and only lit differently."""
SAME_GRAIN_IN_FLECKS = 0.4
"""Flecks of sun are mostly edge, so less of the grain is left."""
SHADOW_TINT = 0.25
"""Skylight makes a shadow bluer, by less than this."""
SOFT_EDGE = 0.4
"""What is too close to be in focus rises by less than this share of its height in one pixel."""
GLOW_RADIUS_PX = 8
SIGNATURE_CELLS = 16

_LEVELS = np.arange(256, dtype=np.float32)
_LOG = np.log(_LEVELS + BLACK_LEVEL)
_CHROMA = _LEVELS - 128
_PER_BRIGHTNESS = COLOUR_WEIGHT / (_LEVELS + COLOUR_BLACK_LEVEL)


def planes_of(thumbnail: np.ndarray) -> np.ndarray:
    """Log brightness, in which light adds, and two colour planes, which it hardly alters."""
    y, *chroma = cv2.split(thumbnail)
    weight = cv2.LUT(y, _PER_BRIGHTNESS)
    return np.stack([cv2.LUT(y, _LOG), *(cv2.LUT(plane, _CHROMA) * weight for plane in chroma)])


def is_infrared(thumbnail: np.ndarray) -> bool:
    chroma = thumbnail[::8, ::8, 1:].astype(np.float32)
    return bool(np.abs(chroma - np.median(chroma, axis=(0, 1))).mean() < GREY_SPREAD)


def lighting(difference: np.ndarray, window_px: int) -> np.ndarray:
    """The part of a difference in log brightness that most of each window shares."""
    height, width = difference.shape
    step = max(1, window_px // 13)
    coarse = np.clip(difference[step // 2 :: step, step // 2 :: step] * 64 + 128.5, 0, 255)
    # Mirrored, because a repeated border would let an animal at the edge outvote the ground.
    padded = np.pad(coarse.astype(np.uint8), 6, mode="reflect")
    median = cv2.medianBlur(padded, 13)[6:-6, 6:-6].astype(np.float32)
    return cv2.resize((median - 128) / 64, (width, height))


def is_shadow(
    now: np.ndarray, before: np.ndarray, where: np.ndarray, same: float = SAME_GRAIN
) -> bool:
    """Whether the ground still shows, in its own colour. Patches of sun count as well."""
    tint = np.abs((now[1:] - before[1:])[:, where].mean(axis=1)).max()
    # Only which way each speck of grain points, or the shadow's own edge would outweigh it.
    grains = (np.tanh(detail(planes[0], 0.8)[where] / GRAIN) for planes in (now, before))
    return bool(tint < SHADOW_TINT) and correlation(*grains) > same


def is_glow(now: np.ndarray, before: np.ndarray, where: np.ndarray) -> bool:
    """Whether a narrow, bright thing came or went, with no sharp edge and nothing hidden.

    That is a cobweb or dust, lit by the infrared lamp from a few centimetres away.
    """
    if cv2.distanceTransform(where.view(np.uint8), cv2.DIST_C, 3).max() > GLOW_RADIUS_PX:
        return False
    both = now[0] + before[0]
    if both[where].mean() <= both[~where].mean():
        return False
    added = np.exp(now[0]) - np.exp(before[0])
    steps = np.maximum(
        np.abs(np.diff(added, axis=0, append=added[-1:])),
        np.abs(np.diff(added, axis=1, append=added[:, -1:])),
    )
    return bool(np.percentile(steps[where], 98) < SOFT_EDGE * np.percentile(abs(added[where]), 98))


def signature(rgb: np.ndarray) -> np.ndarray:
    """A unit vector of a crop's coarse shapes, whatever the exposure or the fall of light."""
    cells = resized(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), SIGNATURE_CELLS, SIGNATURE_CELLS)
    # Continued at its slope, so that light which falls off leaves no trace at the border.
    padded = np.pad(cv2.LUT(cells, _LOG), 6, mode="reflect", reflect_type="odd")
    return _unit(detail(padded, 2.0)[6:-6, 6:-6])


def detail(plane: np.ndarray, finer_than_px: float) -> np.ndarray:
    return cv2.subtract(plane, cv2.GaussianBlur(plane, (0, 0), finer_than_px))


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.sum(_unit(one) * _unit(other)))


def _unit(values: np.ndarray) -> np.ndarray:
    centred: np.ndarray = values.ravel() - values.mean()
    centred /= max(float(np.sqrt(np.sum(centred * centred))), 1e-3)
    return centred
