"""The closed vocabularies of the hub."""

from enum import StrEnum

from trapline.terms import Level

LEVELS = tuple(Level)
"""By urgency, which is what the database holds."""
ERASED = "erased"
"""What a visit's `evidence` says once a reviewer has erased it."""


class Clock(StrEnum):
    SYNCED = "synced"
    CORRECTED = "corrected"
    UNSURE = "unsure"


class Review(StrEnum):
    CONFIRMED = "confirmed"
    RELABELLED = "relabelled"
    NOTHING = "nothing"
    UNSURE = "unsure"


VOUCHED = (Review.CONFIRMED, Review.RELABELLED)
"""A person has said which animal it is."""


class Outcome(StrEnum):
    CAPTURED = "captured"
    NOT_FOUND = "not found"
    NO_ACTION = "no action"
    DISMISSED = "dismissed"
    """Follows by itself when the reviews leave nothing to act on."""
    SUPERSEDED = "superseded"
    """Its only visit was named anew by a higher verdict, and went to another case."""


class Role(StrEnum):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
