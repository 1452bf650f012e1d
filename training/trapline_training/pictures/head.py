"""From features to probabilities: first the kind of thing, then the label within that kind.

The kind is a vote between the fitted scores and the backbone's own ImageNet classes. Those have
seen a million things that the user's photos lack, so they veto a fox that the scores would take
for a python, and know a cobra for a snake.
"""

from dataclasses import dataclass

import numpy as np

from trapline_training.network.graft import Graft
from trapline_training.pictures.extractor import Features
from trapline_training.pictures.kinds import Kind, imagenet_kinds

SCORE_VOTE = 8.0
"""What a fitted score of 1 weighs against the logarithm of ImageNet's probability."""
IMAGENET_FLOOR = 0.003
"""Bounds ImageNet's veto, because it also misses animals that are small, grey or blurred."""
PERSON_FROM, PERSON_SHARPNESS = 0.28, 12.0
"""The fitted score at which the output for a person passes one half. It is low on purpose."""


@dataclass(frozen=True)
class Head:
    centre: np.ndarray
    weights: np.ndarray
    """A row for each label, and its bias in the last column."""
    person: np.ndarray
    """One such row more, for a person anywhere in the crop, whatever else is in it."""
    kinds: np.ndarray
    """Each label's `Kind`."""
    head_start: np.ndarray
    """Added to the scores of labels without photos, which win when no taught label fits well."""
    kind_sharpness: float = 1.0
    label_sharpness: float = 10.0

    def scores(self, features: Features) -> np.ndarray:
        return np.asarray(with_ones(unit(features.embeddings - self.centre)) @ self.weights.T)

    def probabilities(self, scores: np.ndarray, imagenet_share: np.ndarray) -> np.ndarray:
        """`imagenet_share` has a column for each kind."""
        members = self._members
        votes = SCORE_VOTE * scores @ members + np.log(imagenet_share + IMAGENET_FLOOR)
        odds = _softmax(self.label_sharpness * (scores + self.head_start))
        within = odds / (odds @ members @ members.T)
        return np.asarray(within * (_softmax(self.kind_sharpness * votes) @ members.T))

    def predict(self, features: Features) -> np.ndarray:
        return self.probabilities(self.scores(features), features.imagenet @ imagenet_kinds())

    def onto(self, backbone: bytes) -> bytes:
        """The whole graph. Its outputs are `predict`'s probabilities and a score for a person."""
        graft, members = Graft.onto(backbone), self._members
        embedding, classes = graft.outputs

        def linear(x: int, weights: np.ndarray, bias: np.ndarray | float = 0.0) -> int:
            return graft.dense(x, weights, np.broadcast_to(bias, len(weights)))

        direction = graft.unit_length(graft.binary("SUB", embedding, graft.constant(self.centre)))
        scores = linear(direction, self.weights[:, :-1], self.weights[:, -1])
        prior = graft.unary("LOG", linear(classes, imagenet_kinds().T, IMAGENET_FLOOR))
        votes = graft.binary("ADD", linear(scores, SCORE_VOTE * members.T), prior)
        kind = graft.softmax(linear(votes, self.kind_sharpness * np.eye(len(Kind))))
        sharpened = self.label_sharpness * np.eye(len(members))
        odds = graft.softmax(linear(scores, sharpened, self.label_sharpness * self.head_start))
        within = graft.binary("DIV", odds, linear(odds, members @ members.T))
        person = PERSON_SHARPNESS * self.person
        doubt = linear(direction, person[None, :-1], person[-1] - PERSON_SHARPNESS * PERSON_FROM)
        return graft.finish(
            graft.binary("MUL", within, linear(kind, members)), graft.unary("LOGISTIC", doubt)
        )

    @property
    def _members(self) -> np.ndarray:
        return np.eye(len(Kind), dtype=np.float32).take(self.kinds, axis=0)


def unit(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-6))


def with_ones(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=1)


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
