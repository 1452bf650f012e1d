"""What is kept of a frame: a crop that may leave the station, and the scene, which may not."""

import math
from collections.abc import Callable

from trapline.camera.crops import WHOLE, part, resized
from trapline.camera.looks import Look
from trapline.camera.pictures import Picture, encode, fitted
from trapline.sensing import Evidence

MAX_CROP_PX = 400
MAX_CROP_AREA = 0.5
"""Of the frame. Of a larger crop only the middle is kept."""


def crop_of(look: Look) -> Callable[[], list[Evidence]]:
    """Copied, because a view of the pixels would keep the whole frame in memory."""
    scale = min(1.0, math.sqrt(MAX_CROP_AREA / look.box.area))
    rgb = part(look.rgb, WHOLE.grown((scale - 1) / 2))
    crop = resized(rgb, *fitted((rgb.shape[1], rgb.shape[0]), MAX_CROP_PX))
    return lambda: [Evidence("jpg", encode(crop))]


class Scene:
    """A full frame, raw while an alert is on its way and compressed from then on."""

    def __init__(self, picture: Picture) -> None:
        self._content: Picture | bytes = picture

    def __call__(self) -> list[Evidence]:
        content = self._content
        self._content = jpeg = content if isinstance(content, bytes) else content.jpeg()
        return [Evidence("jpg", jpeg)]
