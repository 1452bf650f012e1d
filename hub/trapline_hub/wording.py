"""Times and spans as the console and the notifications say them."""

from datetime import UTC, datetime, timedelta, timezone

LATE_S = 600
"""A live record that took longer than this to arrive shows its age."""

_EPOCH = datetime.fromtimestamp(0, UTC)


def local(time: float, utc_offset: int = 0) -> datetime:
    return (_EPOCH + timedelta(seconds=time)).astimezone(timezone(timedelta(seconds=utc_offset)))


def moment(time: float, utc_offset: int = 0) -> str:
    when = local(time, utc_offset)
    return f"{when.day} {when:%b %Y, %H:%M %Z}"


def span(seconds: float) -> str:
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if seconds >= size * least:
            return f"{seconds // size:,.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"
