"""Shows the model parts of a picture: one box, or a search of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from trapline.camera import glances
from trapline.camera.crops import WHOLE, part, resized
from trapline.camera.glances import SURE_PROBABILITY, Glance
from trapline.camera.pictures import Picture
from trapline.camera.regions import Region, quarters, tiles
from trapline.model import Model, Scores
from trapline.sensing import Box
from trapline.taxonomy import NOTHING, UNFAMILIAR, Lineage, Taxon
from trapline.terms import Level
from trapline.verdict import NAMING_PROBABILITY, Judge, Verdict

CLEAR_PROBABILITY = 0.75
"""An animal that is this likely needs no closer look."""
HINT_CONCERN = 0.01
"""From here on, a region or the most suspect tile gets a closer look."""
REGION_ODDS, TILE_ODDS, QUARTER_ODDS = 0.33, 0.02, 0.01
"""Of a watched animal, against those in a whole photo, on which the model was calibrated.

A visit has several regions and a search has many tiles, and each is a chance to be wrong.
"""
MIN_TILED_SIDE = 1.6
"""In sides of the model's input. Tiles of a smaller picture would show nothing more."""

_BLANK = 127
_REVIEW_STEPS = 12


@dataclass(frozen=True, eq=False)
class Look:
    box: Box
    rgb: np.ndarray
    scores: Scores
    verdict: Verdict
    concern: float
    animal: float
    """The probability of the likeliest class, such as the mammals. Mere doubt is spread wider."""

    @property
    def is_animal(self) -> bool:
        return self.verdict.level != Level.LOG or self.animal > NAMING_PROBABILITY

    @property
    def is_clear(self) -> bool:
        if self.verdict.level == Level.REVIEW and self.concern > 1 - CLEAR_PROBABILITY:
            return False
        return self.verdict.level == Level.ALERT or self.animal >= CLEAR_PROBABILITY

    @property
    def merit(self) -> tuple[int, float]:
        level = self.verdict.level
        return level.urgency, self.animal if level == Level.LOG else self.concern


class Eye:
    def __init__(self, model: Model, judge: Judge, masks: Sequence[Box] = ()) -> None:
        self._model, self._judge, self._masks = model, judge, masks
        self.size = model.input_shape[0]
        classes = [_class_of(label.lineage) for label in model.card.labels]
        self._classes = np.array([[c == kind for c in classes] for kind in set(classes) - {None}])
        self._animals = glances.animal_labels(model.card)

    def look(self, picture: Picture, box: Box, odds: float = 1.0) -> Look:
        rgb = self._pixels(picture, box)
        return self._judged(box, rgb, self._score(Glance(box).tile(rgb, self.size), odds))

    def look_at(self, picture: Picture, region: Region) -> Look:
        look = self.look(picture, region.box, REGION_ODDS)
        if look.concern < HINT_CONCERN or look.scores.probabilities.max() >= SURE_PROBABILITY:
            return look
        return self._again(picture, look, glances.at_body(region.body), REGION_ODDS)

    def look_at_change(self, picture: Picture, box: Box, changed: np.ndarray) -> Look:
        """`changed` is a mask of the frame, at any size. What it leaves out is blanked."""
        rgb = self._pixels(picture, box)
        shown = cv2.morphologyEx(part(changed, box) * 255, cv2.MORPH_CLOSE, np.ones((5, 5)))
        share = resized(shown, self.size, self.size)[..., np.newaxis] / 255
        tile = Glance(box).tile(rgb, self.size) * share + _BLANK * (1 - share)
        return self._judged(box, rgb, self._score(tile.astype(np.uint8), REGION_ODDS))

    def follow(self, picture: Picture, region: Region) -> Look:
        """A region may take in the place that the animal has left, so its moving end comes next."""
        look, end = self.look_at(picture, region), region.stirring
        if look.is_clear or end is None or not 0.15 < end.box.area / region.box.area < 0.6:
            return look
        closer = self.look_at(picture, end)
        return closer if closer.is_clear else look

    def search(self, picture: Picture, *, thorough: bool = False) -> list[Look]:
        """The whole picture, and its tiles unless that was clear. The most telling comes first."""
        whole = self.look(picture, WHOLE)
        if glances.is_doubtful(whole.scores.probabilities, self._animals):
            whole = self._again(picture, whole, glances.at_photo(*picture.size), 1.0)
        looks = [whole]
        if min(picture.size) >= MIN_TILED_SIDE * self.size and (thorough or not whole.is_clear):
            parts = [self.look(picture, tile, TILE_ODDS) for tile in tiles(*picture.size)]
            parts.sort(key=lambda look: look.concern)
            looks += [*parts[:-1], self._closer(picture, parts[-1])]
        # Among many tiles one will hint at an animal by chance, so the whole outranks a hint.
        return sorted(looks, key=lambda look: (self._counts(look), look.merit), reverse=True)

    def _closer(self, picture: Picture, tile: Look) -> Look:
        """A small animal is only a hint in a tile. From nearer it grows plain, and a twig fades.

        The tile keeps its box, by which a standing thing is known from search to search.
        """
        if tile.verdict.level == Level.ALERT or tile.concern < HINT_CONCERN:
            return tile
        looks = (self.look(picture, box, QUARTER_ODDS) for box in quarters(tile.box))
        best = max(looks, key=lambda look: look.concern)
        if best.concern < tile.concern or not self._is_suspect(best):
            return self._for_review(tile)
        person = max(tile.scores.person, best.scores.person)
        return replace(best, box=tile.box, rgb=tile.rgb, scores=replace(best.scores, person=person))

    def _for_review(self, tile: Look) -> Look:
        """A tile that would be suspect at a region's odds gets just enough to ask for a review."""
        for odds in np.geomspace(1, REGION_ODDS / TILE_ODDS, _REVIEW_STEPS):
            look = self._judged(tile.box, tile.rgb, self._weighed(tile.scores, odds))
            if self._is_suspect(look):
                return look if look.verdict.level == Level.REVIEW else tile
        return tile

    def _is_suspect(self, look: Look) -> bool:
        review = self._judge.card.thresholds.review
        return look.verdict.level != Level.LOG and look.concern >= review

    def _counts(self, look: Look) -> bool:
        alarming = look.verdict.level == Level.ALERT or self._is_suspect(look)
        return alarming or look.box == WHOLE or look.animal >= CLEAR_PROBABILITY

    def _again(self, picture: Picture, first: Look, further: list[Glance], odds: float) -> Look:
        tiles = (glance.tile(self._pixels(picture, glance.box), self.size) for glance in further)
        scores = [first.scores, *(self._score(tile, odds) for tile in tiles)]
        chances = glances.merged([each.probabilities for each in scores])
        return self._judged(first.box, first.rgb, Scores(chances, max(s.person for s in scores)))

    def _pixels(self, picture: Picture, box: Box) -> np.ndarray:
        rgb = picture.rgb(box, self.size)
        for mask in self._masks:
            if mask.shared_area(box):
                rgb = rgb.copy()
                part(rgb, _within(mask, box))[:] = _BLANK
        return rgb

    def _score(self, tile: np.ndarray, odds: float) -> Scores:
        return self._weighed(self._model.score(tile), odds)

    def _weighed(self, scores: Scores, odds: float) -> Scores:
        chances = scores.probabilities * np.where(self._judge.alarming, odds, 1)
        return replace(scores, probabilities=chances / chances.sum())

    def _judged(self, box: Box, rgb: np.ndarray, scores: Scores) -> Look:
        chances = scores.probabilities
        verdict, concern = self._judge.decide(chances), self._judge.concern(chances)
        return Look(box, rgb, scores, verdict, concern, float((self._classes @ chances).max()))


def _class_of(lineage: Lineage) -> Taxon | None:
    if lineage[0].name in (NOTHING, UNFAMILIAR):
        return None
    return next((taxon for taxon in lineage if taxon.rank == "class"), lineage[-1])


def _within(box: Box, outer: Box) -> Box:
    across, down = outer.right - outer.left, outer.bottom - outer.top
    return Box(
        (box.left - outer.left) / across,
        (box.top - outer.top) / down,
        (box.right - outer.left) / across,
        (box.bottom - outer.top) / down,
    )
