"""Decides whether what came on a topic is a message that the hub can store."""

import re
from dataclasses import dataclass
from datetime import datetime

from pydantic import ValidationError

from trapline.messages import (
    CHANNEL_OF_LEVEL,
    MAX_EVIDENCE_BYTES,
    MAX_RECORD_BYTES,
    STATION_ID_PATTERN,
    STATION_MESSAGE,
    Channel,
    ClockCorrection,
    Detection,
    Dropped,
    Effort,
    Heartbeat,
    Offline,
    Record,
    StationMessage,
)
from trapline.settings import describe

YEARS = range(1970, 2200)
MAX_EFFORT_DAYS = 366

_EVIDENCE_TOPIC = re.compile(
    rf"trapline/({STATION_ID_PATTERN.strip('^$')})/evidence/"
    r"([0-9a-f]{12})-(\d{1,15})/([1-9]\d{0,14})\.(\w+)",
    re.ASCII,
)
_SIGNATURES = {"jpg": b"\xff\xd8\xff", "png": b"\x89PNG\r\n\x1a\n", "flac": b"fLaC"}


@dataclass(frozen=True)
class Evidence:
    station: str
    journal: str
    record_seq: int
    seq: int
    extension: str
    data: bytes


Parsed = StationMessage | Evidence


class UnfitError(Exception):
    """The reason for setting a message aside."""


def parse(topic: str, payload: bytes) -> Parsed:
    _, station, channel, *_ = [*topic.split("/"), "", ""]
    limit = MAX_EVIDENCE_BYTES if channel == Channel.EVIDENCE else MAX_RECORD_BYTES
    if len(payload) > limit:
        raise UnfitError(f"too large: {len(payload):,} bytes, and the limit is {limit:,}")
    if channel == Channel.EVIDENCE:
        return _evidence(topic, payload)
    try:
        # PostgreSQL cannot hold a NUL in text.
        message = STATION_MESSAGE.validate_json(payload.replace(rb"\u0000", rb"\ufffd"))
    except ValidationError as error:
        if any(fault["loc"][-1:] == ("version",) for fault in error.errors()):
            raise UnfitError("its version is unknown to this hub: upgrade the hub") from error
        raise UnfitError(f"malformed: {describe(error)}") from error
    if message.station != station:
        raise UnfitError(f"it claims to be from {message.station}, on the topic of {station}")
    if channel != _channel_of(message):
        raise UnfitError(f"it belongs on the channel {_channel_of(message)}")
    _check(message)
    return message


def _evidence(topic: str, payload: bytes) -> Evidence:
    match = _EVIDENCE_TOPIC.fullmatch(topic)
    if match is None or match[5] not in _SIGNATURES:
        raise UnfitError("the topic does not end in <record id>/<number>.jpg, .png or .flac")
    station, journal, record_seq, seq, extension = match.groups()
    if not payload.startswith(_SIGNATURES[extension]):
        raise UnfitError(f"it is not a {extension} file")
    return Evidence(station, journal, int(record_seq), int(seq), extension, payload)


def _channel_of(message: StationMessage) -> Channel:
    if isinstance(message, Detection):
        return CHANNEL_OF_LEVEL[message.level]
    return Channel.STATUS if isinstance(message, Heartbeat | Offline) else Channel.LOGS


def _check(message: StationMessage) -> None:
    if isinstance(message, Record) and message.id != f"{message.journal}-{message.seq}":
        raise UnfitError("its id is not made of its journal and its number")
    match message:
        case Detection() | Heartbeat():
            _check_time(message.time)
        case Effort():
            _check_time(message.start, message.end)
            if not 0 <= (message.end - message.start).days < MAX_EFFORT_DAYS:
                raise UnfitError("its span runs backwards, or lasts over a year")
            if message.working_s > MAX_EFFORT_DAYS * 86400:
                raise UnfitError("it claims over a year of work")
        case ClockCorrection() if message.first_seq > message.last_seq:
            raise UnfitError("its run of numbers goes backwards")
        case Dropped() if any(first > last for first, last in message.ranges):
            raise UnfitError("a run of numbers goes backwards")


def _check_time(*times: datetime) -> None:
    for time in times:
        if time.year not in YEARS:
            raise UnfitError(f"it is dated in the year {time.year}")
