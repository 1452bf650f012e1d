"""The default recipe for photos: field views, an int8 backbone, and a head that can say no."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from trapline.camera import glances
from trapline.camera.crops import part
from trapline.camera.images import read_image
from trapline.card import Card
from trapline.taxonomy import HUMAN, NOTHING, UNFAMILIAR
from trapline.terms import Sense
from trapline_training.cache import digest
from trapline_training.dataset import Dataset, Example
from trapline_training.folds import deal
from trapline_training.network import backbones
from trapline_training.pictures import imagenet, thresholds, views
from trapline_training.pictures.extractor import Extractor, Picture
from trapline_training.pictures.fitting import Lesson, fit_head
from trapline_training.pictures.head import Head
from trapline_training.pictures.labels import Labels
from trapline_training.pictures.tuning import Tuner
from trapline_training.recipe import RecipeOptions

DEFAULT_SIZE_PX = 224
USUAL_VIEWS = 5600
"""A small data set gets more views of each photo, up to about this many in all."""
LEAST_VIEWS, MOST_VIEWS = 3, 8
EMPTY_VIEWS, PERSON_VIEWS = 240, 60
RENDERED_VIEWS = EMPTY_VIEWS + PERSON_VIEWS
INNER_FOLDS = 3


@dataclass(frozen=True)
class FittedPictures:
    card: Card
    head: Head
    extractor: Extractor
    photos: list[Picture]
    further: list[list[Picture]]
    """For each photo, the glances that a station takes if the first leaves it in doubt."""

    def predict(self, indices: np.ndarray) -> np.ndarray:
        rows = self._probabilities([self.photos[index] for index in indices])
        animals = glances.animal_labels(self.card)
        if doubted := [at for at, row in enumerate(rows) if glances.is_doubtful(row, animals)]:
            more = self._probabilities([p for at in doubted for p in self.further[indices[at]]])
            for at, others in zip(doubted, np.split(more, len(doubted)), strict=True):
                rows[at] = glances.merged([rows[at], *others])
        return rows

    def graph(self) -> bytes:
        return self.head.onto(self.extractor.graph)

    def _probabilities(self, pictures: list[Picture]) -> np.ndarray:
        return self.head.predict(self.extractor.features(pictures))


class PictureLearner:
    def __init__(self, dataset: Dataset, options: RecipeOptions) -> None:
        self._dataset, self._options = dataset, options
        self._size = options.size_px or DEFAULT_SIZE_PX
        name = options.backbone or backbones.DEFAULT_BACKBONE
        self._pretrained = backbones.find(name, options.weights)
        self._extractor = Extractor.from_pretrained(
            self._pretrained, self._size, quantize=options.quantize
        )
        self._tuner = Tuner(
            self._pretrained, self._size, quantize=options.quantize, seed=options.seed
        )
        usual = int(np.clip(USUAL_VIEWS // len(dataset.examples), LEAST_VIEWS, MOST_VIEWS))
        self._views = options.views or usual
        photos = [(example, digest(example.path)) for example in dataset.examples]
        self._further = [self._glances_at(*photo) for photo in photos]
        self._pictures = [
            *(picture for photo in photos for picture in self._views_of(*photo)),
            *(
                Picture(f"rendered {number}", partial(views.rendered_view, number, self._size))
                for number in range(EMPTY_VIEWS)
            ),
            *(
                Picture(f"person {number}", partial(views.person_view, number, self._size))
                for number in range(PERSON_VIEWS)
            ),
        ]
        self._features = self._extractor.features(self._pictures)

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> FittedPictures:
        names = [self._dataset.examples[index].label for index in indices]
        photo_rows = (indices[:, None] * self._views + np.arange(self._views)).ravel()
        rows = np.append(photo_rows, np.arange(-RENDERED_VIEWS, 0) + len(self._pictures))
        number = np.append(photo_rows % self._views, np.full(RENDERED_VIEWS, -1))
        features = self._features[rows]
        labels = Labels.of(names, features.imagenet[number == 0], self._dataset.taxonomy)
        folds = deal(names, groups[indices], INNER_FOLDS, self._options.seed)
        rendered = [NOTHING] * EMPTY_VIEWS + [UNFAMILIAR] * PERSON_VIEWS
        targets = labels.targets([*np.repeat(names, self._views), *rendered])
        person = np.array([label.lineage[-1].name == HUMAN for label in labels.labels])
        lesson = Lesson(
            features,
            targets=targets,
            folds=np.append(folds.repeat(self._views), np.arange(RENDERED_VIEWS) % INNER_FOLDS),
            plain=number == 0,
            rendered=number < 0,
            person=person[targets] | (rows >= len(self._pictures) - PERSON_VIEWS),
            kinds=labels.kinds,
            prototypes=self._extractor.prototypes,
            prototype_targets=labels.targets(imagenet.labels()),
        )
        head, held_out = fit_head(lesson)
        card = self._card(labels)
        distant = np.array([views.is_distant(n) for n in number])
        chosen = thresholds.choose(card, held_out, lesson.targets, lesson.plain, distant)
        card = card.model_copy(update={"thresholds": chosen})
        extractor = self._extractor
        if self._options.fine_tune:
            pictures = [self._pictures[row] for row in rows]
            extractor = self._tuner.tune(pictures, lesson, head)
            # The tuned blocks have seen every inner fold, so the calibration stays the frozen one.
            tuned, _ = fit_head(replace(lesson, features=extractor.features(pictures)))
            head = replace(head, centre=tuned.centre, weights=tuned.weights, person=tuned.person)
        return FittedPictures(card, head, extractor, self._pictures[:: self._views], self._further)

    def _glances_at(self, example: Example, content: str) -> list[Picture]:
        def make(number: int) -> np.ndarray:
            photo = read_image(example.path, min_side=round(self._size / glances.NEAREST_SHARE))
            glance = glances.at_photo(photo.shape[1], photo.shape[0])[number]
            return glance.tile(part(photo, glance.box), self._size)

        numbers = range(len(glances.at_photo(1, 1)))
        return [Picture(f"{content} glance {n}", partial(make, n)) for n in numbers]

    def _views_of(self, example: Example, content: str) -> list[Picture]:
        is_nothing = self._dataset.taxonomy.lineage(example.label)[0].name == NOTHING

        def make(number: int) -> np.ndarray:
            rng = np.random.default_rng([int(content, 16), number])
            if is_nothing:
                photo = read_image(example.path, min_side=4 * self._size if number else self._size)
                return views.background_view(photo, number, self._size, rng)
            return views.view(
                read_image(example.path, min_side=self._size), number, self._size, rng
            )

        return [
            Picture(f"{content} {n} {is_nothing}", partial(make, n)) for n in range(self._views)
        ]

    def _card(self, labels: Labels) -> Card:
        broad = labels.ranks_above_species()
        return Card(
            name="pictures",
            sense=Sense.CAMERA,
            backbone=self._pretrained.backbone.name,
            labels=labels.labels,
            preprocessing={
                "size_px": self._size,
                "input": "float32 RGB from 0 to 255, the crop stretched to a square",
                "precision": "int8" if self._options.quantize else "float32",
                "views": self._views,
                "fine_tuned": self._options.fine_tune,
            },
            thresholds=thresholds.UNTRIED,
            notes=(f"These labels are not species: {broad}.",) if broad else (),
        )
