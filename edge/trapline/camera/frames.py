"""What a camera, or its replay twin, hands to the examiner."""

import math
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from trapline.camera.pictures import Picture, fitted

THUMBNAIL_PX = 320
GLIMPSE_PX, GLIMPSE_ROW_STEP = 480, 3
"""Full HD comes to that width by halving alone, which is the fastest way."""


@dataclass(frozen=True, eq=False)
class Frame:
    picture: Picture
    time: datetime
    triggered: bool = False
    """A pin has fired."""
    fault: str | None = None
    """Why the pins cannot be trusted."""
    new_scene: bool = False
    """A replay has moved on to another place."""
    streamed: bool = False
    """One of several a second, so that some may be passed over."""
    stamped: bool = True
    """The camera may have printed an info strip along the top or the bottom."""
    source: str = ""
    """The file that a replay took it from."""
    _reduced: dict[int, np.ndarray] = field(default_factory=dict, repr=False)
    """Shared with the copies that `replace` makes."""

    @property
    def thumbnail(self) -> np.ndarray:
        """The planes in which change is sought."""
        return self._planes(THUMBNAIL_PX, 1)

    @property
    def glimpse(self) -> np.ndarray:
        """A third of the cost, and enough to tell that nothing has happened."""
        return self._planes(GLIMPSE_PX, GLIMPSE_ROW_STEP)

    def _planes(self, longer_side: int, row_step: int) -> np.ndarray:
        if row_step not in self._reduced:
            width, height = fitted(self.picture.size, longer_side)
            size = width, math.ceil(height / row_step)
            self._reduced[row_step] = self.picture.planes(size, row_step)
        return self._reduced[row_step]
