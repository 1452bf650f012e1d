"""Who and where a station is, and what it may spend: all its settings but those of its senses."""

import re
from pathlib import Path

from pydantic import Field, field_validator

from trapline.broker import Broker
from trapline.messages import STATION_ID_PATTERN, Name, Position
from trapline.settings import Settings


class Budget(Settings):
    disk_mb: float = Field(1000, ge=10, le=1e7)
    upload_mb_per_day: float = Field(50, ge=0)
    keep_frames_days: float = Field(7, ge=0, le=3650)
    heartbeat_s: float = Field(300, ge=0.1, le=86400)
    threads: int = Field(2, ge=1, le=16)
    """For the camera's model."""


class Profile(Settings):
    name: str
    title: Name = ""
    position: Position | None
    state: Path = Path("state")
    broker: Broker | None = None
    budget: Budget = Budget()

    @field_validator("name")
    @classmethod
    def _fits_a_topic(cls, name: str) -> str:
        if not re.fullmatch(STATION_ID_PATTERN, name):
            raise ValueError(
                "use up to 48 plain letters, digits, '-', '_' and '.', such as barranco-1; "
                "a title may have spaces and accents"
            )
        return name
