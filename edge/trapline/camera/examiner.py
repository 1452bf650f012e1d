"""Decides where in each frame the model looks, and reports what it saw."""

import math
import weakref
from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress, product

from trapline.camera import light
from trapline.camera.change import Background
from trapline.camera.evidence import Scene, crop_of
from trapline.camera.finds import Find, Finds
from trapline.camera.frames import Frame
from trapline.camera.looks import Eye, Look
from trapline.camera.regions import Region
from trapline.camera.settings import CameraSettings
from trapline.camera.view import View
from trapline.model import Model
from trapline.sensing import Box, Observation, Sighting
from trapline.verdict import Judge
from trapline.visits import ALERTED_GAP

PERSON_SCORE = 0.5
"""From this score on, a crop and all that touch it may show a person."""
MAX_REGIONS = 3
"""In one frame. The rest wait for the next."""
EAGER_LOOKS, SLOW_LOOK_S = 5, 1.0
"""In a stream, a place is examined in that many frames running, and then once in that time."""
RECALL_S = 30.0
"""How long an animal or a person is taken to be where they were seen."""
BUFFER_FRAMES, BUFFER_S = 3, 3.0
"""What is kept from before a trigger, when change alone does not trigger."""
SEARCH_REST_S, STREAM_SEARCH_REST_S = 30.0, 2.0
"""Between searches that a pin asks for, and between those of a stream whose light keeps jumping."""
STALE_S = 60.0
"""After such a gap between frames, whatever differs and is no animal is the new scenery."""


@dataclass(frozen=True)
class _Place:
    box: Box
    time: datetime
    looks: int
    animal: bool
    person: bool


class CameraExaminer:
    def __init__(self, model: Model, judge: Judge, settings: CameraSettings | None = None) -> None:
        self._settings = settings or CameraSettings()
        self._eye = Eye(model, judge, [Box(*mask) for mask in self._settings.masks])
        self._scenes: weakref.WeakValueDictionary[Frame, Scene] = weakref.WeakValueDictionary()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._background: Background | None = None
        self._view, self._finds = View(), Finds()
        self._places: list[_Place] = []
        self._buffer: deque[tuple[Frame, list[Region]]] = deque(maxlen=BUFFER_FRAMES)
        self._searched: Frame | None = None
        self._previous: Frame | None = None
        self._search_owed = False

    def examine(self, frame: Frame) -> Observation:
        self._compress_scenes()
        if frame.new_scene:
            self._start_afresh()
        self._places = [p for p in self._places if _age_s(p.time, frame) < RECALL_S]
        regions = self._changes(frame)
        since_search_s = _age_s(self._searched.time, frame) if self._searched else math.inf
        lapse = 0 < self._settings.timelapse_s <= since_search_s
        sightings = []
        if self._settings.change or frame.triggered or lapse:
            sightings = self._examine_regions(frame, regions) or self._examine_buffer(frame)
            unexplained = frame.triggered and not self._animals and since_search_s >= SEARCH_REST_S
            rested = since_search_s >= STREAM_SEARCH_REST_S or not frame.streamed
            if (self._search_owed and rested) or unexplained or (lapse and not self._saw(frame)):
                sightings += self._search(frame)
        elif regions:
            self._buffer.append((frame, regions))
        if self._background and self._previous and _age_s(self._previous.time, frame) > STALE_S:
            self._background.absorb_all_but(self._animals)
        self._previous = frame
        fault = self._view.fault(frame) or frame.fault
        return Observation(frame.time, tuple(sightings), fault, frame.new_scene)

    def _compress_scenes(self) -> None:
        """Those that a visit still holds. The last frame's can wait: the next often betters it."""
        for frame, scene in list(self._scenes.items()):
            if frame is not self._previous:
                scene()
                del self._scenes[frame]

    @property
    def _animals(self) -> list[Box]:
        return [place.box for place in self._places if place.animal]

    def _saw(self, frame: Frame) -> bool:
        """A search can wait while an animal is moving."""
        return any(place.animal and place.time == frame.time for place in self._places)

    def _changes(self, frame: Frame) -> list[Region]:
        regions = self._background.compare(frame, self._animals) if self._background else None
        if regions is None:
            self._background, self._search_owed = Background(frame, self._settings), True
            self._buffer.clear()
        return regions or []

    def _examine_buffer(self, now: Frame) -> list[Sighting]:
        """An animal may have crossed the view by the time that a PIR fires."""
        while self._buffer:
            frame, regions = self._buffer.pop()
            if _age_s(frame.time, now) <= BUFFER_S:
                sightings = self._examine_regions(frame, regions)
                if self._saw(frame):
                    self._buffer.clear()
                    return sightings
        return []

    def _examine_regions(self, frame: Frame, regions: list[Region]) -> list[Sighting]:
        due = [region for region in regions if self._is_due(region, frame)][:MAX_REGIONS]
        mover = self._find_that_moved(due, frame)
        looks = [self._look_at(region, frame) for region in due]
        seen = [(look, of) for look, of in looks if look.is_animal]
        if seen:
            self._buffer.clear()
        elif not self._animals:  # Something moved, and that much is put on record.
            seen = sorted(looks, key=lambda pair: pair[0].verdict.is_nothing)[:1]
        sightings = [self._sighting(look, of) for look, of in seen]
        if mover:
            # Reported once more where it lay, so that it keeps the visit that the search opened.
            others = [not mover.verdict.agrees_with(look.verdict) for look, _ in seen]
            return [
                replace(mover.sighting, time=frame.time, moved=True),
                *compress(sightings, others),
            ]
        return sightings

    def _find_that_moved(self, regions: list[Region], frame: Frame) -> Find | None:
        """A thing that alerted in a search, if it is that very thing which has changed."""
        assert self._background
        for find, region in product(self._finds.alerting, regions):
            if not (self._searched and find.box.shared_area(region.box)):
                continue
            if _age_s(find.sighting.time, frame) < ALERTED_GAP.total_seconds() and (
                self._background.is_vacated(region)
                or find.may_be(
                    self._eye.look_at_change(self._searched.picture, region.box, region.changed)
                )
            ):
                self._finds.standing.remove(find)
                return find
        return None

    def _is_due(self, region: Region, frame: Frame) -> bool:
        place = self._place_at(region.box)
        just_fired = frame.triggered and not (self._previous and self._previous.triggered)
        if just_fired or not frame.streamed or place is None or place.looks < EAGER_LOOKS:
            return True
        return _age_s(place.time, frame) >= SLOW_LOOK_S

    def _look_at(self, region: Region, frame: Frame) -> tuple[Look, Frame]:
        assert self._background
        look = self._eye.follow(frame.picture, region)
        self._background.mark_examined(region)
        if any(find.may_be(look) for find in self._finds.alerting):
            # Otherwise a leaf that stirs beside a hose would be a snake.
            look = self._eye.look_at_change(frame.picture, look.box, region.changed)
        self._note(look, frame)
        if not look.is_animal and self._background.is_vacated(region):
            self._background.absorb(region)
            # The first frame of a burst had no background, and only now shows where to look.
            if self._previous and self._previous is self._searched and not self._finds.alerting:
                look, frame = self._eye.look_at(self._previous.picture, region), self._previous
                self._note(look, frame)
        return look, frame

    def _search(self, frame: Frame) -> list[Sighting]:
        looks = self._eye.search(frame.picture, thorough=bool(self._finds.standing))
        self._searched, self._search_owed = frame, False
        for look in looks:
            if look.scores.person >= PERSON_SCORE:
                self._places.append(_Place(look.box, frame.time, 0, animal=False, person=True))
        return self._finds.update(looks, lambda look: self._sighting(look, frame))

    def _note(self, look: Look, frame: Frame) -> None:
        known = self._place_at(look.box)
        if known and not known.person:
            self._places.remove(known)
        animal, person = look.is_animal, look.scores.person >= PERSON_SCORE
        looks = known.looks + 1 if known and (known.animal or not animal) else 1
        self._places.append(_Place(look.box, frame.time, looks, animal, person))

    def _place_at(self, box: Box) -> _Place | None:
        return next((p for p in reversed(self._places) if p.box.overlap(box) > 1 / 3), None)

    def _sighting(self, look: Look, frame: Frame) -> Sighting:
        return Sighting(
            frame.time,
            look.scores.probabilities,
            evidence=crop_of(look),
            scene=self._scenes.setdefault(frame, Scene(frame.picture)),
            box=look.box,
            signature=light.signature(look.rgb),
            person=any(p.person and p.box.grown(0.1).shared_area(look.box) for p in self._places),
            source=frame.source,
        )


def _age_s(time: datetime, frame: Frame) -> float:
    """Never negative, so that a step of the clock cannot stop a timer."""
    return abs((frame.time - time).total_seconds())
