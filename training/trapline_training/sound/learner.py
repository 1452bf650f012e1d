"""The default recipe for sound: a frozen int8 trunk, a detector and a linear discriminant."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from trapline.card import Card, Label
from trapline.errors import ConfigError, InputError
from trapline.hydrophone.bouts import Bouts, Window
from trapline.hydrophone.recordings import Recording
from trapline.hydrophone.spectrogram import FrontEnd
from trapline.model import Graph
from trapline.taxonomy import NOTHING, Lineage
from trapline.terms import Sense
from trapline_training.dataset import Dataset
from trapline_training.folds import deal
from trapline_training.network import backbones
from trapline_training.network.graft import Graft
from trapline_training.recipe import RecipeOptions
from trapline_training.sound.detection import THRESHOLDS, fit_detector
from trapline_training.sound.embedding import Embedded, Embedder, Kind
from trapline_training.sound.head import Head
from trapline_training.sound.naming import Rows, fit_names
from trapline_training.sound.trunk import trunk_graph

logger = logging.getLogger(__name__)

INNER_FOLDS = 3
RECORDED_NOISE_SHARE = 0.4
"""Of the detector's attention to noise, what the user's recordings get if there are any."""
GENERATED_CALL_SHARE = 0.25
GENERATED_EXAMPLES = 42
WHALES = "Cetacea"
"""The label of generated calls, which a data set gets if it has a whale or a dolphin."""
WIDE_BAND = FrontEnd(rate_hz=48000, high_hz=20000)
WIDE_BAND_SHARE = 0.9
"""The band widens only if nearly all calls were recorded in it, or the rate would name them."""

_GENERATED = -1
"""Stands for the example of a row that has none."""


@dataclass(frozen=True)
class FittedSound:
    card: Card
    head: Head
    trunk: bytes
    embedded: list[Embedded]

    def predict(self, indices: np.ndarray) -> np.ndarray:
        head = Graph(self.head.onto(Graft.alone(self.head.hidden.shape[1] - 1)))
        bouts, rows = Bouts(self.card), []
        for heard in (self.embedded[index] for index in indices):
            windows = [
                bouts.silence if kind == Kind.FLAT else Window(head(features)[0], pitch_hz)
                for kind, pitch_hz, features in zip(
                    heard.kinds, heard.pitches_hz, heard.features, strict=True
                )
                if kind <= Kind.FLAT
            ]
            rows.append(bouts.peak(windows, is_clip=heard.is_clip))
        return np.array(rows)

    def graph(self) -> bytes:
        return self.head.onto(Graft.onto(self.trunk))


class SoundLearner:
    def __init__(self, dataset: Dataset, options: RecipeOptions) -> None:
        if options.fine_tune or options.size_px:
            raise ConfigError("--fine-tune and --size are for pictures, not for sound")
        self._dataset, self._seed = dataset, options.seed
        self._labels = np.array([example.label for example in dataset.examples])
        self._is_call = _calls(dataset)
        self._backbone = options.backbone or backbones.SMALL_BACKBONE
        if not options.backbone:
            logger.info("The backbone is %s, the default for sound.", self._backbone)
        self._front = _front_end(dataset, self._is_call)
        pretrained = backbones.find(self._backbone, options.weights)
        self._trunk = trunk_graph(pretrained, self._front, quantize=options.quantize)
        embedder = Embedder(self._trunk, self._front)
        self._embedded = embedder.examples(dataset.examples, self._is_call.tolist())
        self._generated = {NOTHING: embedder.generated_noise()}
        lineages = map(dataset.taxonomy.lineage, set(self._labels[self._is_call]))
        if any(taxon.name == WHALES for lineage in lineages for taxon in lineage):
            self._generated[WHALES] = embedder.generated_calls()

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> FittedSound:
        features, examples, labels, kinds = self._rows(indices)
        recorded = (examples != _GENERATED) & (kinds != Kind.BACKGROUND)
        is_call = np.where(recorded, self._is_call[examples], labels == WHALES)
        if not (is_call & recorded).any():
            raise InputError("the calls to learn from are missing or hold only silence")
        mean, scale = _standardise(features)
        by_group, at_random = (
            self._inner_folds(indices, numbers, examples)
            for numbers in (groups, np.arange(len(groups)))
        )
        owners = np.where(recorded, examples, len(groups) + np.arange(len(examples)))
        detector = fit_detector(
            features,
            is_call,
            _weights(labels, owners, is_call, recorded),
            by_group if len(set(by_group[is_call & recorded])) > 1 else at_random,
            self._seed,
        )
        # A recording weighs as much as all its views, and what was generated as a few recordings.
        heaps = 2 * np.where(recorded, owners, len(groups) + owners % GENERATED_EXAMPLES)
        heaps += kinds == Kind.TAUGHT
        lineages: dict[str, Lineage] = {}
        matrices = []
        for side in (True, False):
            ours, rows = indices[self._is_call[indices] == side], is_call == side
            known = np.unique([*self._labels[ours], *labels[rows]])
            taught = Rows(features[rows], known.searchsorted(labels[rows]), heaps[rows])
            matrix = fit_names(taught, len(known), by_group[rows], at_random[rows])
            matrices.append(_on_raw(matrix, mean, scale))
            lineages |= {name: self._lineage(name, side) for name in known.tolist()}
        counts = Counter(self._labels[indices].tolist())
        card = Card(
            name="sound",
            sense=Sense.HYDROPHONE,
            backbone=self._backbone,
            labels=tuple(
                Label(name=name, lineage=lineage, examples=counts[name])
                for name, lineage in lineages.items()
            ),
            preprocessing=self._front.model_dump(),
            thresholds=THRESHOLDS,
        )
        head = Head(_on_raw(detector.hidden, mean, scale), detector.presence, *matrices)
        return FittedSound(card, head, self._trunk, self._embedded)

    def _lineage(self, name: str, is_call: bool) -> Lineage:
        """A fish among the noises is background, and must not count as a call."""
        lineage, nothing = map(self._dataset.taxonomy.lineage, (name, NOTHING))
        return lineage if is_call or lineage[0] == nothing[0] else (*nothing, lineage[-1])

    def _rows(self, indices: np.ndarray) -> tuple[np.ndarray, ...]:
        """The features to learn from, and each row's example, label and kind."""
        parts = [
            (rows, *(np.full(len(rows), value) for value in (_GENERATED, label, Kind.VIEW)))
            for label, rows in self._generated.items()
        ]
        for index in indices:
            heard = self._embedded[index]
            used = (heard.kinds != Kind.UNTAUGHT) & (heard.kinds != Kind.FLAT)
            kinds = heard.kinds[used]
            labels = np.where(kinds == Kind.BACKGROUND, NOTHING, self._labels[index])
            parts.append((heard.features[used], np.full(used.sum(), index), labels, kinds))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _inner_folds(
        self, indices: np.ndarray, groups: np.ndarray, examples: np.ndarray
    ) -> np.ndarray:
        folds = np.zeros(len(groups), int)
        folds[indices] = deal(
            self._labels[indices].tolist(), groups[indices], INNER_FOLDS, self._seed
        )
        in_turn = np.arange(len(examples)) % INNER_FOLDS
        return np.where(examples == _GENERATED, in_turn, folds[examples])


def _calls(dataset: Dataset) -> np.ndarray:
    """The data set's own animals or, if it has none, such as vessels against rain, its sounds."""
    roots = {label: dataset.taxonomy.lineage(label)[0].name for label in dataset.labels}
    own = np.array([not e.other and e.label != NOTHING for e in dataset.examples])
    animals = own & np.array([roots[example.label] != NOTHING for example in dataset.examples])
    return np.asarray(animals if animals.any() else own)


def _front_end(dataset: Dataset, is_call: np.ndarray) -> FrontEnd:
    paths = {e.path for e, call in zip(dataset.examples, is_call, strict=True) if call}
    wide = sum(Recording.from_file(path).rate_hz > 2.1 * WIDE_BAND.high_hz for path in paths)
    return WIDE_BAND if wide and wide >= WIDE_BAND_SHARE * len(paths) else FrontEnd()


def _standardise(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In place. A feature that hardly varies is not blown up into noise."""
    mean, variance = features.mean(axis=0), features.var(axis=0)
    scale = np.sqrt(variance + 0.1 * variance.mean())
    features -= mean
    features /= scale
    return mean, scale


def _on_raw(matrix: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """A layer on standardised features, as a layer on what the trunk gives."""
    weights = matrix[:, :-1] / scale
    return np.column_stack([weights, matrix[:, -1] - weights @ mean]).astype(np.float32)


def _weights(
    labels: np.ndarray, owners: np.ndarray, is_call: np.ndarray, recorded: np.ndarray
) -> np.ndarray:
    """Every example counts alike, and a rare species somewhat more."""
    weights = 1 / np.bincount(owners)[owners]
    species = np.unique(labels[is_call], return_inverse=True)[1]
    weights[is_call] /= np.sqrt(np.bincount(species, weights[is_call]))[species]
    for rows, share in (
        (recorded & is_call, 1 - GENERATED_CALL_SHARE),
        (~recorded & is_call, GENERATED_CALL_SHARE),
        (recorded & ~is_call, RECORDED_NOISE_SHARE),
        (~recorded & ~is_call, 1 - RECORDED_NOISE_SHARE),
    ):
        weights[rows] *= share / (weights[rows].sum() or 1)
    return np.asarray(weights)
