"""What stations and hubs say to each other, and on which topics.

A station numbers every record and every piece of evidence in its journal. It publishes each once.
A hub answers each heartbeat with a receipt of the numbers that it has stored, and the station
sends again only what that receipt shows to be missing.
"""

import json
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from trapline.terms import Level, Origin, Sense, Status

MAX_ALERT_BYTES = 1000
MAX_RECORD_BYTES = 64 * 2**10
MAX_EVIDENCE_BYTES = 2**20
MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png", "flac": "audio/flac"}

STATION_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,47}$"
StationId = Annotated[str, Field(pattern=STATION_ID_PATTERN)]
"""Safe in a topic, a login and a file name."""
JournalId = Annotated[str, Field(pattern=r"^[0-9a-f]{12}$")]
Seq = Annotated[int, Field(ge=1, lt=2**53)]
Ranges = list[tuple[Seq, Seq]]
"""Sorted runs of sequence numbers, both ends included."""
Name = Annotated[str, Field(max_length=80)]
Note = Annotated[str, Field(max_length=200)]


class Channel(StrEnum):
    ALERTS = "alerts"
    REVIEWS = "reviews"
    LOGS = "logs"
    """Verdicts of level log, effort, clock corrections and notices of dropped numbers."""
    EVIDENCE = "evidence"
    """Raw bytes, at evidence/<record id>/<the evidence's own sequence number>.<extension>."""
    STATUS = "status"
    """Retained: the latest heartbeat, or the last will."""
    RECEIPTS = "receipts"
    """The only channel from a hub to a station."""


CHANNEL_OF_LEVEL = {
    Level.ALERT: Channel.ALERTS,
    Level.REVIEW: Channel.REVIEWS,
    Level.LOG: Channel.LOGS,
}


def topic(station: str, channel: Channel) -> str:
    return f"trapline/{station}/{channel}"


def evidence_topic(station: str, record_id: str, seq: int, extension: str) -> str:
    return f"{topic(station, Channel.EVIDENCE)}/{record_id}/{seq}.{extension}"


def parse_evidence_topic(name: str) -> tuple[str, str]:
    """The record's id and the extension."""
    *_, record_id, file = name.split("/")
    return record_id, file.partition(".")[2]


def clip(text: str, limit_bytes: int) -> str:
    """One printable line that takes at most this much room in JSON."""
    text = "".join(c if c.isprintable() else " " for c in text[: limit_bytes + 1])
    while len(json.dumps(text, ensure_ascii=False).encode()) - 2 > limit_bytes:
        text = text.removesuffix("…")[:-1] + "…"
    return text


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Position(_Part):
    """WGS 84, in degrees."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)


class Message(_Part):
    version: Literal[1] = 1
    station: StationId
    journal: JournalId

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Record(Message):
    """A numbered entry of a journal."""

    id: str = Field(pattern=r"^[0-9a-f]{12}-[0-9]{1,16}$")
    """<journal>-<seq>"""
    seq: Seq
    origin: Origin


class Detection(Record):
    """A verdict on a visit. One that rises is a new record with the same `visit`."""

    kind: Literal["detection"] = "detection"
    visit: str = Field(pattern=r"^[0-9a-f]{16}$")
    sense: Sense
    time: AwareDatetime
    clock_synced: bool
    position: Position | None
    """None only in a replay."""
    level: Level
    label: Name
    scientific_name: Name | None
    common_name: Name | None
    rank: Name
    status: Status | None
    confidence: float = Field(ge=0, le=1)
    reason: Note
    model: Name
    evidence: Literal["follows", "withheld", "none"]


class Effort(Record):
    """For how long a sensor really worked within a span of time."""

    kind: Literal["effort"] = "effort"
    sense: Sense
    start: AwareDatetime
    end: AwareDatetime
    working_s: float = Field(ge=0)
    position: Position | None


class ClockCorrection(Record):
    """The clock was wrong: add the offset to the times of this run of records."""

    kind: Literal["clock"] = "clock"
    first_seq: Seq
    last_seq: Seq
    offset_s: float = Field(gt=-1e10, lt=1e10)


class Dropped(Message):
    """Numbers that a receipt lacks and that the station no longer holds."""

    kind: Literal["dropped"] = "dropped"
    ranges: Ranges


class SensorHealth(_Part):
    sense: Sense
    state: Literal["starting", "working", "resting", "fault"]
    fault: Note | None = None
    model: Name
    shed: int = 0
    """Frames or blocks of sound that overload has cost since the start."""


class Heartbeat(Message):
    kind: Literal["heartbeat"] = "heartbeat"
    origin: Origin
    beat: str = Field(max_length=32)
    """A token that the receipt repeats, so the station knows what the hub could have had."""
    time: AwareDatetime
    interval_s: float = Field(gt=0, le=7 * 86400)
    title: Name = ""
    """What people call the place: free text."""
    position: Position | None
    clock_synced: bool
    last_seq: int = Field(ge=0, lt=2**53)
    backlog: int = Field(ge=0, lt=2**31)
    sensors: list[SensorHealth] = Field(max_length=len(Sense))
    disk_free_mb: float | None = None
    temperature_c: float | None = None
    under_voltage: bool | None = None
    faults: list[Note] = Field([], max_length=20)


class Offline(Message):
    """The last will or, with `planned`, a goodbye."""

    kind: Literal["offline"] = "offline"
    planned: bool = False


class Receipt(Message):
    kind: Literal["receipt"] = "receipt"
    beat: str = Field(max_length=32)
    stored: Ranges
    """Every number of this journal that the hub has committed, or has given up on."""


StationMessage = Detection | Effort | ClockCorrection | Dropped | Heartbeat | Offline
STATION_MESSAGE: TypeAdapter[StationMessage] = TypeAdapter(
    Annotated[StationMessage, Field(discriminator="kind")]
)
