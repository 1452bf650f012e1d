"""Fits a head by ridge regression, and calibrates it on what inner folds held out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from trapline_training.pictures import imagenet
from trapline_training.pictures.extractor import Features
from trapline_training.pictures.head import Head, unit, with_ones
from trapline_training.pictures.kinds import Kind, imagenet_kinds

RIDGE = 1.0
BALANCE = 0.65
LOOK_ALIKE_WEIGHT = 20.0
"""For a thing that ImageNet takes for a reptile: the fitted scores must outvote it."""
PROTOTYPE_LENGTH = 0.6
"""Real crops lie partly along their class's direction, so a prototype is shorter than they are."""
PROTOTYPE_WEIGHT, PEOPLE_WEIGHT = 10.0, 3.0
"""In views: of a label's prototypes before balancing, and of each one that implies a person."""
PROTOTYPE_SCENERY = 0.3
"""A prototype leans this much towards empty ground, which is where a trap meets its animals."""
CLAIMED_SHARE = 0.08
"""An ImageNet class that takes this much of a label's photos is that label, and no stranger."""
UNFAMILIAR_QUANTILE = 0.02
"""The share of a taught label's own photos that may lose to "other lizard" and the like."""
MAX_HEAD_START = 0.4
SURPRISE_FLOOR = 0.03
"""Bounds what one wrong label or look-alike costs, or a few would make a model unsure of all."""
_KIND_SHARPNESS = np.geomspace(0.3, 1.2, 10)
_LABEL_SHARPNESS = np.geomspace(4, 24, 14)


@dataclass(frozen=True)
class Lesson:
    """Everything that one head learns from. The arrays have a row for each view."""

    features: Features
    targets: np.ndarray
    """An index into the labels."""
    folds: np.ndarray
    plain: np.ndarray
    """The view is a user's photo as it is."""
    rendered: np.ndarray
    person: np.ndarray
    kinds: np.ndarray
    """For each label."""
    prototypes: np.ndarray
    prototype_targets: np.ndarray


def fit_head(lesson: Lesson) -> tuple[Head, np.ndarray]:
    """The head, and each view's probabilities from a head that never saw its fold."""
    count = len(lesson.kinds)
    centre = lesson.features.embeddings.mean(axis=0)
    directions = unit(lesson.features.embeddings - centre)
    share = lesson.features.imagenet @ imagenet_kinds()
    weights = _weights(lesson, share)
    wanted = _wanted(lesson.targets, lesson.person, count)
    parts = {
        fold: _moments(directions[rows], wanted[rows], weights[rows])
        for fold in np.unique(lesson.folds)
        for rows in [lesson.folds == fold]
    }
    total = sum(parts.values(), _prototype_moments(lesson, directions, count))
    scores = np.zeros((len(directions), count), np.float32)
    scorable = np.zeros(len(directions), bool)
    for fold, part in parts.items():
        rows = lesson.folds == fold
        scores[rows] = with_ones(directions[rows]) @ _solve(total - part)[:-1].T
        scorable[rows] = np.isin(lesson.targets[rows], lesson.targets[~rows])
    solved, head_start = _solve(total), _head_start(lesson, scores, scorable)
    head = Head(centre, solved[:-1], solved[-1], lesson.kinds, head_start)
    if (real := scorable & ~lesson.rendered).any():
        head = _calibrated(head, scores[real], share[real], lesson.targets[real])
    return head, head.probabilities(scores, share)


def _weights(lesson: Lesson, imagenet_share: np.ndarray) -> np.ndarray:
    """Rendered views are a class apart, so that they do not drown a station's few mistakes."""
    weights = _balance(2 * lesson.targets + lesson.rendered)
    lifeless = (lesson.kinds[lesson.targets] == Kind.NO_ANIMAL) & ~lesson.rendered
    fooled = lifeless * imagenet_share[:, [Kind.SNAKE, Kind.LIZARD]].sum(axis=1)
    return np.asarray(weights / weights.mean() * (1 + LOOK_ALIKE_WEIGHT * fooled), np.float32)


def _balance(targets: np.ndarray) -> np.ndarray:
    """Between counting every view alike and counting every label alike."""
    return np.asarray(np.bincount(targets)[targets] ** -BALANCE, np.float32)


def _wanted(targets: np.ndarray, person: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.eye(count, dtype=np.float32)[targets], person])


def _moments(rows: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Both sides of the normal equations. They add up, so a fold is left out by subtracting."""
    root = np.sqrt(weights)[:, None]
    inputs = with_ones(rows) * root
    return np.hstack([inputs.T @ inputs, inputs.T @ (wanted * root)])


def _solve(moments: np.ndarray) -> np.ndarray:
    width = len(moments)
    gram = moments[:, :width] + RIDGE * np.eye(width, dtype=np.float32)
    return np.asarray(solve(gram, moments[:, width:], assume_a="pos", overwrite_a=True).T)


def _prototype_moments(lesson: Lesson, directions: np.ndarray, count: int) -> np.ndarray:
    """One made-up example for each ImageNet class teaches the labels that have no photos."""
    strangers = np.ones(len(lesson.prototypes), bool)
    for label in np.unique(lesson.targets[lesson.plain]):
        seen = lesson.features.imagenet[lesson.plain & (lesson.targets == label)].mean(axis=0)
        strangers &= (seen < CLAIMED_SHARE) | (lesson.prototype_targets == label)
    scenery = PROTOTYPE_SCENERY * unit(directions[lesson.rendered & ~lesson.person].mean(axis=0))
    rows = PROTOTYPE_LENGTH * unit(unit(lesson.prototypes[strangers]) + scenery)
    targets = lesson.prototype_targets[strangers]
    people = imagenet.people()[strangers]
    weights = np.where(people, PEOPLE_WEIGHT, PROTOTYPE_WEIGHT * _balance(targets))
    return _moments(rows, _wanted(targets, people, count), weights)


def _head_start(lesson: Lesson, scores: np.ndarray, scorable: np.ndarray) -> np.ndarray:
    head_start = np.zeros(len(lesson.kinds), np.float32)
    untaught = np.isin(np.arange(len(lesson.kinds)), lesson.targets, invert=True)
    for kind in (Kind.SNAKE, Kind.LIZARD, Kind.OTHER_ANIMAL):
        rivals = untaught & (lesson.kinds == kind)
        rows = np.flatnonzero(scorable & lesson.plain & (lesson.kinds[lesson.targets] == kind))
        if rivals.any() and len(rows):
            best = scores[rows][:, ~untaught & (lesson.kinds == kind)].max(axis=1)
            lead = best - scores[rows][:, rivals].max(axis=1)
            head_start[rivals] = np.clip(np.quantile(lead, UNFAMILIAR_QUANTILE), 0, MAX_HEAD_START)
    return head_start


def _calibrated(head: Head, scores: np.ndarray, share: np.ndarray, targets: np.ndarray) -> Head:
    """The two sharpnesses hardly interact, so each is chosen on its own."""

    def loss(candidate: Head) -> float:
        truth = candidate.probabilities(scores, share)[np.arange(len(targets)), targets]
        return -float(np.log(truth + SURPRISE_FLOOR).mean())

    head = min((replace(head, kind_sharpness=float(s)) for s in _KIND_SHARPNESS), key=loss)
    return min((replace(head, label_sharpness=float(s)) for s in _LABEL_SHARPNESS), key=loss)
