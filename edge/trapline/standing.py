"""Remembers things that raised a verdict and then stayed exactly as they were, such as a hose."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
from pydantic import BaseModel

from trapline.sensing import Box, Sighting
from trapline.verdict import Verdict

SAME_SIGNATURE = 0.85
"""The cosine from which two signatures show one thing in one pose. No animal repeats a pose."""
SAME_PLACE_OVERLAP = 0.5
FORGET_AFTER = timedelta(days=14)
MAX_THINGS = 32


class StandingThing(BaseModel):
    box: Box | None
    signature: list[float]
    verdict: Verdict
    last_seen: datetime

    def matches(self, sighting: Sighting) -> bool:
        if sighting.signature is None or len(sighting.signature) != len(self.signature):
            return False
        if self.box and sighting.box and self.box.overlap(sighting.box) < SAME_PLACE_OVERLAP:
            return False
        return float(np.dot(self.signature, sighting.signature)) >= SAME_SIGNATURE


class Standing:
    def __init__(self, things: Sequence[StandingThing] = ()) -> None:
        self.things = list(things)

    def remember(self, sighting: Sighting, verdict: Verdict) -> None:
        if sighting.signature is None:
            return
        signature = np.round(sighting.signature.astype(float), 3).tolist()
        thing = StandingThing(
            box=sighting.box, signature=signature, verdict=verdict, last_seen=sighting.time
        )
        self.things.append(thing)
        self.things = sorted(self.things, key=lambda thing: thing.last_seen)[-MAX_THINGS:]

    def explains(self, sighting: Sighting, verdict: Verdict) -> bool:
        """Whether the sighting is a remembered thing again, and no more alarming than it was."""
        self.things = [t for t in self.things if sighting.time - t.last_seen < FORGET_AFTER]
        for thing in self.things:
            if verdict.level.urgency <= thing.verdict.level.urgency and thing.matches(sighting):
                thing.last_seen = sighting.time
                return True
        return False

    def shift(self, step: timedelta) -> None:
        for thing in self.things:
            thing.last_seen += step
