"""Follows what searches have found lying still, from one search to the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trapline.camera import light
from trapline.camera.crops import WHOLE
from trapline.camera.looks import Look
from trapline.sensing import Box, Sighting
from trapline.standing import SAME_SIGNATURE
from trapline.terms import Level
from trapline.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Find:
    box: Box
    verdict: Verdict
    sighting: Sighting
    """The first. The light drifts all day, and the thing must keep one signature through it."""

    def may_be(self, look: Look) -> bool:
        return (
            look.verdict.level != Level.LOG
            and self.box.shared_area(look.box) > 0
            and self.verdict.agrees_with(look.verdict)
        )


class Finds:
    def __init__(self) -> None:
        self.standing: list[Find] = []
        self._signatures: dict[Box, np.ndarray] = {}

    @property
    def alerting(self) -> list[Find]:
        return [find for find in self.standing if find.verdict.level == Level.ALERT]

    def update(self, looks: Sequence[Look], report: Callable[[Look], Sighting]) -> list[Sighting]:
        """Takes a search, the most telling look first, and gives one sighting for each thing."""
        before, self._signatures = self._signatures, {k.box: light.signature(k.rgb) for k in looks}
        steady = {
            box
            for box, now in self._signatures.items()
            if box in before and now @ before[box] >= SAME_SIGNATURE
        }
        if WHOLE in steady:  # Tiles that were not looked at last time.
            steady |= self._signatures.keys() - before.keys()
        known = [find for find in self.standing if find.box in steady]
        new: list[Find] = []
        sightings: dict[Find, Sighting] = {}
        for look in looks[0], *(k for k in looks[1:] if k.verdict.level == Level.ALERT):
            find = next((f for f in known if look.box in steady and f.may_be(look)), None)
            if find in sightings or any(other.box.shared_area(look.box) for other in new):
                continue
            sighting = replace(report(look), moved=False)
            if find is None:
                new.append(find := Find(look.box, look.verdict, sighting))
            sightings[find] = replace(sighting, box=find.box, signature=find.sighting.signature)
        self.standing = known + [find for find in new if find.verdict.level != Level.LOG]
        return list(sightings.values())
