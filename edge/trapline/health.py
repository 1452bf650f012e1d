"""What a Pi's kernel says of its temperature and its power supply. None where it says nothing."""

from pathlib import Path

SYS_CLASS = Path("/sys/class")
HOT_C = 80
"""From here on, a Pi slows itself down."""


def temperature_c() -> float | None:
    reading = _number(SYS_CLASS / "thermal/thermal_zone0/temp")
    return None if reading is None else round(reading / 1000, 1)


class Supply:
    """The firmware's alarm lasts only two seconds, so it is looked at often and remembered."""

    def __init__(self) -> None:
        names = SYS_CLASS.glob("hwmon/*/name")
        driver = next((name for name in names if name.read_text().strip() == "rpi_volt"), None)
        self._alarm = driver and driver.with_name("in0_lcrit_alarm")
        self._sagged = False

    def look(self) -> None:
        self._sagged |= bool(self._alarm and _number(self._alarm))

    def take_under_voltage(self) -> bool | None:
        """Whether the voltage has sagged since this was last asked."""
        self.look()
        sagged, self._sagged = self._sagged, False
        return sagged if self._alarm else None


def _number(path: Path) -> int | None:
    try:
        return int(path.read_text())
    except (OSError, ValueError):
        return None
