"""The hours of the day in which a sense is on."""

import re
from collections.abc import Sequence
from datetime import time
from typing import Annotated, NamedTuple

from pydantic import PlainValidator

_TIME = r"\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)\s*"
_SPAN = re.compile(rf"{_TIME}[-\N{{EN DASH}}]{_TIME}")


class Hours(NamedTuple):
    start: time
    end: time
    """At or before the start, for a span that passes midnight."""


def parse(text: object) -> Hours:
    match = _SPAN.fullmatch(str(text))
    if not match:
        raise ValueError('write a span of hours as "07:00-21:30"')
    first, first_minute, last, last_minute = map(int, match.groups())
    return Hours(time(first % 24, first_minute), time(last % 24, last_minute))


HoursSetting = Annotated[Hours, PlainValidator(parse)]


def is_within(now: time, spans: Sequence[Hours]) -> bool:
    return any(
        start <= now < end if start < end else not end <= now < start for start, end in spans
    )
