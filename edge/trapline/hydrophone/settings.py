"""The `[hydrophone]` table of a station's configuration."""

from pathlib import Path

from pydantic import Field

from trapline.settings import Settings
from trapline.terms import Sense
from trapline.triggers import Pins
from trapline.watchlist import DEFAULT_LIST


class HydrophoneSettings(Settings):
    model: Path | None = None
    watch_list: str = DEFAULT_LIST[Sense.HYDROPHONE]
    device: str | None = None
    """Part of the sound card's name. Without it: the first USB input, else the default one."""
    channel: int = Field(1, ge=1, le=64)
    rate_hz: int | None = Field(None, ge=1000, le=768_000)
    """Without it, the device's own."""
    listen_s: float = Field(60, ge=10)
    """How long to listen between two rests, and after a pin has fired."""
    rest_s: float = Field(0, ge=0)
    """The pause of a duty cycle. With 0 the station always listens, unless it has pins."""
    pins: Pins = ()
    save_around_s: float = Field(0, ge=0, le=30)
    """How much sound to keep on each side of a pin's or the camera's event. 0 keeps none."""
