"""PIR sensors and light beams on GPIO pins."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from trapline.errors import SensorError
from trapline.settings import Settings

STUCK_AFTER_S = 15 * 60
"""Three times the longest hold that a PIR module can be set to."""


class PinSettings(Settings):
    pin: int = Field(ge=2, le=27)
    """The BCM number, which is not the place on the header."""
    kind: Literal["pir", "beam"] = "pir"
    active: Literal["high", "low"] | None = None
    """The level that means an animal. Without it: high for a PIR, low for a beam."""

    @property
    def active_low(self) -> bool:
        return self.active == "low" if self.active else self.kind == "beam"


def _each_once(pins: tuple[PinSettings, ...]) -> tuple[PinSettings, ...]:
    if len({pin.pin for pin in pins}) < len(pins):
        raise ValueError("a pin is listed twice")
    return pins


Pins = Annotated[tuple[PinSettings, ...], AfterValidator(_each_once)]


@dataclass
class _Input:
    settings: PinSettings
    device: Any = None
    active_since_s: float | None = None
    stuck: bool = False

    def release(self) -> None:
        self.active_since_s, self.stuck = None, False


class Trigger:
    """Any number of pins. An edge is latched, so that a pulse between two polls still counts."""

    def __init__(self, pins: Sequence[PinSettings], *, factory: Any = None) -> None:
        """`factory` is a gpiozero pin factory. Without it, the Pi's own pins are used."""
        self.on_edge: Callable[[], None] = lambda: None
        """Called in gpiozero's thread, so it must return at once."""
        self._factory = factory
        self._inputs = [_Input(pin) for pin in pins]
        self._edge, self._lock = threading.Event(), threading.Lock()

    def open(self) -> None:
        """A pin that was stuck before it was closed is still stuck."""
        for line in (line for line in self._inputs if line.device is None):
            try:
                from gpiozero import DigitalInputDevice

                self._factory = self._factory or _real_factory()
                line.device = DigitalInputDevice(
                    line.settings.pin, pull_up=line.settings.active_low, pin_factory=self._factory
                )
            except Exception as error:  # lgpio's own errors share no base with gpiozero's.
                self.close()
                raise SensorError(f"cannot use GPIO {line.settings.pin}: {error}") from error
            line.device.when_activated, line.device.when_deactivated = self._rise, line.release

    def close(self) -> None:
        with self._lock:
            for line in self._inputs:
                if line.device:
                    line.device.close()
                line.device = None

    def wait(self, timeout_s: float) -> bool:
        """Sleeps until an edge, which is left for `poll` to take."""
        return self._edge.wait(timeout_s)

    def poll(self, now_s: float) -> bool:
        """Whether a pin has fired since the last poll, or is still active and not stuck."""
        if fired := self._edge.is_set():
            self._edge.clear()
        for line in self._inputs:
            with self._lock:
                active = line.device and line.device.is_active
            if active:
                since_s = now_s if line.active_since_s is None else line.active_since_s
                line.active_since_s, line.stuck = since_s, now_s - since_s > STUCK_AFTER_S
                fired |= not line.stuck
            else:
                line.release()
        return fired

    @property
    def fault(self) -> str | None:
        """As of the last poll."""
        stuck = (line.settings for line in self._inputs if line.stuck)
        return next((f"the {pin.kind} trigger on GPIO {pin.pin} is stuck" for pin in stuck), None)

    def _rise(self) -> None:
        self._edge.set()
        self.on_edge()


def _real_factory() -> Any:
    """Left to itself, gpiozero would fall back on drivers that miss edges, with only a warning."""
    if "GPIOZERO_PIN_FACTORY" in os.environ:
        return None
    try:
        from gpiozero.pins.lgpio import LGPIOFactory
    except ImportError as error:
        raise SensorError("lgpio is missing: on a Pi, apt install python3-lgpio") from error
    return LGPIOFactory()
