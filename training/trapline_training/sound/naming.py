"""Tells classes apart by a linear discriminant, which holds up on few examples from few sites."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse, special

SHRINKAGE = 0.6
"""Added to the variance of every standardised feature."""
MIN_CALIBRATION_HEAPS = 40
SHARPNESS_RANGE = (0.05, 5.0)


@dataclass(frozen=True)
class Rows:
    """Standardised features, and what is known of each row."""

    features: np.ndarray
    classes: np.ndarray
    heaps: np.ndarray
    """Rows of one heap, such as a recording's windows, share one weight."""

    def __getitem__(self, which: np.ndarray) -> "Rows":
        return Rows(self.features[which], self.classes[which], self.heaps[which])


def fit_names(rows: Rows, count: int, by_group: np.ndarray, at_random: np.ndarray) -> np.ndarray:
    """A matrix of calibrated logits, with the bias last. The others give each row's inner fold.

    It is as sure as it proved right in held-out groups or, for want of them, on held-out examples.
    """
    if count == 1:
        return np.zeros((1, rows.features.shape[1] + 1), np.float32)
    held_out = _held_out(rows, count, by_group)
    if sum(len(set(test.heaps)) for test, _ in held_out) < MIN_CALIBRATION_HEAPS:
        held_out = _held_out(rows, count, at_random) or held_out
    return np.asarray(_discriminant(rows, count) * _sharpness(held_out))


def _discriminant(rows: Rows, count: int) -> np.ndarray:
    """Each class's direction has unit length, so that no class wins by being near the middle."""
    present, places = np.unique(rows.classes, return_inverse=True)
    weights = 1 / np.bincount(rows.heaps)[rows.heaps]
    members = sparse.csr_array((weights, (places, np.arange(len(places)))), dtype=np.float32)
    means = members @ rows.features / members.sum(axis=1)[:, None]
    scatter = (rows.features - means[places]) * np.sqrt(weights / weights.sum()).astype("f")[
        :, None
    ]
    covariance = scatter.T @ scatter + SHRINKAGE * np.eye(scatter.shape[1], dtype=np.float32)
    offsets = means - (centre := means.mean(axis=0))
    directions = linalg.cho_solve(linalg.cho_factor(covariance), offsets.T).T
    directions /= np.sqrt(np.sum(directions * offsets, axis=1, keepdims=True) + 1e-9)
    matrix = np.zeros((count, len(centre) + 1), np.float32)
    matrix[:, -1] = -1000
    matrix[present] = np.column_stack([directions, -directions @ centre])
    return matrix


def _held_out(rows: Rows, count: int, folds: np.ndarray) -> list[tuple[Rows, np.ndarray]]:
    """Each fold's rows that the other folds could name, with their logits."""
    results = []
    for fold in np.unique(folds):
        taught = np.unique(rows.classes[folds != fold])
        test = rows[(folds == fold) & np.isin(rows.classes, taught)]
        if len(taught) > 1 and len(test.classes):
            matrix = _discriminant(rows[folds != fold], count)
            results.append((test, test.features @ matrix[:, :-1].T + matrix[:, -1]))
    return results


def _sharpness(held_out: list[tuple[Rows, np.ndarray]]) -> float:
    if not held_out:
        return 1.0
    logits = np.vstack([logits for _, logits in held_out])
    classes = np.concatenate([test.classes for test, _ in held_out])
    weights = 1 / np.bincount(classes)[classes]

    def loss(sharpness: float) -> float:
        chosen = special.log_softmax(sharpness * logits, axis=1)[np.arange(len(classes)), classes]
        return float(-weights @ chosen)

    return float(optimize.minimize_scalar(loss, bounds=SHARPNESS_RANGE).x)
