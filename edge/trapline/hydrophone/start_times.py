"""When a recording began, by what its recorder wrote into it or into its name."""

import re
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from trapline.hydrophone.recordings import Recording
from trapline.times import in_zone, time_in_name, time_modified

_MAX_CHUNKS = 64
_MAX_GUANO_BYTES = 2**16
_GUANO_TIME = re.compile(rb"^\s*Timestamp\s*:\s*([\w:.+ -]+)", re.MULTILINE)
_AUDIOMOTH_COMMENT = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d)\S* (\d\d/\d\d/\d{4}) \(UTC(?:([+-]\d+)(?::(\d\d))?)?\)"
)
_AUDIOMOTH_NAME = re.compile(r"[0-9A-F]{16}_\d{8}_\d{6}T?")
_SOUNDTRAP_NAME = re.compile(r"\d{3,}\.(\d{12})(?!\d)")


def stated_start(recording: Recording, zone: tzinfo | None) -> datetime | None:
    """A time that states its zone comes first. The others are taken to be in `zone`."""
    path = recording.path
    found = [_in_guano(path), _in_comment(recording.comment), _in_name(path)]
    times = sorted(filter(None, found), key=lambda time: time.tzinfo is None)
    return in_zone(times[0], zone) if times else None


def guessed_start(recording: Recording, zone: tzinfo | None) -> datetime:
    """A recorder last touches a file when it closes it."""
    return time_modified(recording.path, zone) - timedelta(seconds=recording.seconds)


def _in_guano(path: Path) -> datetime | None:
    with path.open("rb") as file, suppress(struct.error, ValueError):
        if file.read(12)[8:] != b"WAVE":
            return None
        for _ in range(_MAX_CHUNKS):
            name, size = struct.unpack("<4sI", file.read(8))
            if name == b"guan":
                stamp = _GUANO_TIME.search(file.read(min(size, _MAX_GUANO_BYTES)))
                return datetime.fromisoformat(stamp[1].decode().strip()) if stamp else None
            file.seek(size + size % 2, 1)
    return None


def _in_comment(comment: str) -> datetime | None:
    if match := _AUDIOMOTH_COMMENT.match(comment):
        clock, day, hours, minutes = match.groups()
        offset = f"{float(hours or 0):+03.0f}{minutes or '00'}"
        with suppress(ValueError):
            return datetime.strptime(f"{day} {clock} {offset}", "%d/%m/%Y %H:%M:%S %z")
    return None


def _in_name(path: Path) -> datetime | None:
    if match := _SOUNDTRAP_NAME.search(path.stem):
        return time_in_name(Path(f"20{match[1]}"))
    time = time_in_name(path)
    return time.replace(tzinfo=UTC) if time and _AUDIOMOTH_NAME.fullmatch(path.stem) else time
