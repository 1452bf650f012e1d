"""When a file was captured: by its own zone, else its recorder's convention, else --timezone."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from trapline.errors import ConfigError

TimezoneOption = Annotated[
    str | None,
    typer.Option(
        help="The zone of files that state none, such as Atlantic/Canary or +01:00. "
        "Default: this computer's."
    ),
]

_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T$ ]{0,3}| at )"
    r"(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)(?:[._]?\d{3})?(?!\d)(Z(?![A-Za-z])|[_ ]?UTC)?"
)


def zone_of(name: str | None) -> tzinfo | None:
    """The zone that a user named. None stands for this computer's, with its summer time."""
    if name is None:
        return None
    if offset := _OFFSET.fullmatch(name.strip()):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    try:
        return UTC if name.upper() in ("UTC", "Z") else ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ConfigError(
            f"no time zone {name!r}: give a name such as Atlantic/Canary, or an offset like +01:00"
        ) from error


def in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    """Gives a time that has no zone this one, as a fixed offset so that arithmetic is exact."""
    if time.tzinfo is None:
        time = time.replace(tzinfo=zone) if zone else time.astimezone()
    return time.replace(tzinfo=timezone(time.utcoffset() or timedelta()))


def time_in_name(path: Path) -> datetime | None:
    """Reads 20240531_223911, 2021-10-11_13-11-09 and the like. Only a Z or UTC gives it a zone."""
    for stamp in _STAMP.finditer(path.stem):
        year, month, day, hour, minute, second = map(int, stamp.groups()[:6])
        try:
            return datetime(year, month, day, hour, minute, second, 0, UTC if stamp[7] else None)
        except ValueError:  # A serial number that looks like a date.
            continue
    return None


def time_modified(path: Path, zone: tzinfo | None) -> datetime:
    """The last resort, since copying a file often changes it."""
    return in_zone(datetime.fromtimestamp(path.stat().st_mtime, zone), zone)
