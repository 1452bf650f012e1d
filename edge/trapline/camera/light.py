"""Tells a change of light from a change of things."""

from functools import cache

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

_MEDIAN_CELLS = 13


def planes_of(thumbnail: np.ndarray) -> np.ndarray:
    """Log brightness, in which light adds, and two colour planes, which it hardly alters."""
    planes = thumbnail.astype(np.float32)
    planes[1:] -= 128
    planes[1:] *= COLOUR_WEIGHT / (planes[0] + COLOUR_BLACK_LEVEL)
    np.log(planes[0] + BLACK_LEVEL, out=planes[0])
    return planes


def is_infrared(thumbnail: np.ndarray) -> bool:
    chroma = thumbnail[1:, ::8, ::8].astype(np.float32)
    return bool(np.abs(chroma - medians(chroma)).sum() < GREY_SPREAD * chroma.size)


def medians(planes: np.ndarray) -> np.ndarray:
    """One for each plane, shaped to be subtracted from it. `np.median` takes five times as long."""
    values = np.sort(planes.reshape(len(planes), 1, -1))
    return values[..., values.shape[-1] // 2, np.newaxis]


def lighting(now: np.ndarray, before: np.ndarray, window_px: int) -> np.ndarray:
    """The part of their difference in log brightness that most of each window shares."""
    step, rim = max(1, window_px // _MEDIAN_CELLS), _MEDIAN_CELLS // 2
    cells = np.s_[step // 2 :: step, step // 2 :: step]
    coarse = cv2.addWeighted(now[cells], 64, before[cells], -64, 128, dtype=cv2.CV_8U)
    # Mirrored, because a repeated border would let an animal at the edge outvote the ground.
    padded = cv2.copyMakeBorder(coarse, rim, rim, rim, rim, cv2.BORDER_REFLECT_101)
    median = cv2.medianBlur(padded, _MEDIAN_CELLS)[rim:-rim, rim:-rim].astype(np.float32)
    return cv2.resize((median - 128) / 64, now.shape[::-1])


def is_shadow(
    now: np.ndarray, before: np.ndarray, where: np.ndarray, same: float = SAME_GRAIN
) -> bool:
    """Whether the ground still shows, in its own colour. Patches of sun count as well."""
    mask = where.view(np.uint8)
    if any(abs(cv2.mean(tint, mask)[0]) >= SHADOW_TINT for tint in now[1:] - before[1:]):
        return False
    # Only which way each speck of grain points, or the shadow's own edge would outweigh it.
    grains = (np.tanh(detail(planes[0], 0.8)[where] / GRAIN) for planes in (now, before))
    return correlation(*grains) > same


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
    brightness, blur = np.log(cells + np.float32(BLACK_LEVEL)), _signature_blur()
    return _unit(brightness - blur @ brightness @ blur.T)


@cache
def _signature_blur() -> np.ndarray:
    """Continued at its slope, so that light which falls off leaves no trace at the border."""
    cells = np.eye(SIGNATURE_CELLS, dtype=np.float32)
    padded = np.pad(cells, ((8, 8), (0, 0)), mode="reflect", reflect_type="odd")
    return cv2.GaussianBlur(padded, (1, 0), 0, sigmaY=2.0)[8:-8]


def detail(plane: np.ndarray, finer_than_px: float) -> np.ndarray:
    return cv2.subtract(plane, cv2.GaussianBlur(plane, (0, 0), finer_than_px))


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(_unit(one), _unit(other)))


def _unit(values: np.ndarray) -> np.ndarray:
    centred: np.ndarray = values.ravel() - values.sum() / values.size
    centred /= max(cv2.norm(centred), 1e-3)
    return centred
