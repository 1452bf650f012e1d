"""Tells calls from everything else, with one hidden layer.

One small network is fitted for each inner fold. What each says of its held-out fold sets the
calibration, and their mean is the detector, so nothing is fitted a further time.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from trapline.card import Thresholds

HIDDEN_UNITS = 32
DRAWS = 6000
"""Rows drawn for each network, half of them calls."""
EPOCHS = 10
PENALTY = 3.0
PRIOR_ODDS = 1 / 4
"""Of a call, against another sound that stands out."""
FALSE_SHARE = 0.02
"""How many held-out windows of noise may pass for a call. Most of that noise is hard on purpose."""
CALL_PRESENCE = 0.65
THRESHOLDS = Thresholds(alert=0.6, pooled=0.6, review=0.5, naming_share=0.7)
"""A little under CALL_PRESENCE, so that some doubt about the group does not silence a call."""


@dataclass(frozen=True)
class Detector:
    hidden: np.ndarray
    presence: np.ndarray


def fit_detector(
    features: np.ndarray, is_call: np.ndarray, weights: np.ndarray, folds: np.ndarray, seed: int
) -> Detector:
    """`weights` share out the attention among the calls, and among the noises."""
    chances = weights / np.bincount(is_call, weights)[is_call.astype(int)]
    random, networks = np.random.default_rng(seed), []
    held_out = np.zeros(len(features))
    for fold in np.unique(folds):
        test = folds == fold
        # A lone example must serve both to teach and to calibrate.
        taught = ~test if is_call[~test].any() else np.ones_like(test)
        networks.append(_network(features, is_call, chances * taught, random))
        hidden, output = networks[-1]
        units = np.maximum(features[test] @ hidden[:, :-1].T + hidden[:, -1], 0)
        held_out[test] = units @ output[:-1] + output[-1]
    slope, intercept = _calibration(held_out, is_call, chances)
    outputs = np.array([output for _, output in networks]) * slope / len(networks)
    presence = np.append(outputs[:, :-1], outputs[:, -1].sum() + intercept)[np.newaxis]
    return Detector(np.vstack([hidden for hidden, _ in networks]), presence)


def _network(
    features: np.ndarray, is_call: np.ndarray, chances: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    sides = (chances * (is_call == side) for side in (True, False))
    rows = np.concatenate([random.choice(len(p), DRAWS // 2, p=p / p.sum()) for p in sides])
    network = MLPClassifier(
        (HIDDEN_UNITS,), alpha=PENALTY, max_iter=EPOCHS, random_state=int(random.integers(2**31))
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(features[rows], is_call[rows])
    (hidden, output), (hidden_bias, output_bias) = network.coefs_, network.intercepts_
    return np.column_stack([hidden.T, hidden_bias]), np.append(output, output_bias)


def _calibration(
    logits: np.ndarray, is_call: np.ndarray, chances: np.ndarray
) -> tuple[float, float]:
    """Platt's slope and intercept. Hard noise lowers the intercept."""
    weights = chances * np.where(is_call, PRIOR_ODDS, 1) * len(logits)
    platt = LogisticRegression().fit(logits[:, np.newaxis], is_call, weights)
    slope, intercept = max(float(platt.coef_[0, 0]), 0.0), float(platt.intercept_[0])
    noise = slope * logits[~is_call] + intercept
    needed = np.quantile(noise, 1 - FALSE_SHARE, weights=chances[~is_call], method="inverted_cdf")
    return slope, intercept - max(0.0, float(needed - logit(CALL_PRESENCE)))
