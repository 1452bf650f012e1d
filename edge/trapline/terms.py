"""The closed vocabularies that stations, hubs and training share."""

from enum import StrEnum


class Sense(StrEnum):
    CAMERA = "camera"
    HYDROPHONE = "hydrophone"


class Level(StrEnum):
    LOG = "log"
    REVIEW = "review"
    ALERT = "alert"

    @property
    def urgency(self) -> int:
        return list(Level).index(self)


class Status(StrEnum):
    """What a taxon is to the place that watches for it."""

    INVASIVE = "invasive"
    PROTECTED = "protected"
    ENDEMIC = "endemic"
    NATIVE = "native"
    UNKNOWN = "unknown"


class Origin(StrEnum):
    LIVE = "live"
    REPLAY = "replay"
    TEST = "test"
