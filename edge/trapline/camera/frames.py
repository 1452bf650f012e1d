"""What a camera, or its replay twin, hands to the examiner."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from trapline.camera.pictures import Picture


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
    _cache: list[np.ndarray] = field(default_factory=list, repr=False)
    """Shared with the copies that `replace` makes."""

    @property
    def thumbnail(self) -> np.ndarray:
        if not self._cache:
            self._cache.append(self.picture.thumbnail())
        return self._cache[0]
