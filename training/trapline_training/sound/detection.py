"""Tells calls from everything else, with one hidden layer.

One small network is fitted for each inner fold. What each says of its held-out fold sets the
calibration, and their mean is the detector, so nothing is fitted a further time.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from trapline.card import Thresholds

HIDDEN_UNITS = 32
DRAWS = 6000
"""Rows drawn for each network, half of them calls."""
EPOCHS = 6
PENALTY = 1.0
PRIOR_ODDS = 1 / 4
"""Of a call, against another sound that stands out."""
FALSE_SHARE = 0.01
"""How many held-out windows of noise may reach the alert threshold."""
ALERT_RANGE = (0.75, 0.9)
"""Any higher, and a little doubt about the group would silence a certain call."""
REVIEW_PROBABILITY = 0.6


@dataclass(frozen=True)
class Detector:
    hidden: np.ndarray
    presence: np.ndarray
    thresholds: Thresholds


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
    slope, intercept, alert = _calibration(held_out, is_call, chances)
    outputs = np.array([output for _, output in networks]) * slope / len(networks)
    presence = np.append(outputs[:, :-1], outputs[:, -1].sum() + intercept)[np.newaxis]
    thresholds = Thresholds(alert=alert, pooled=alert, review=REVIEW_PROBABILITY)
    return Detector(np.vstack([hidden for hidden, _ in networks]), presence, thresholds)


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
) -> tuple[float, float, float]:
    """Platt's slope and intercept, and the alert threshold. Hard noise makes it more cautious."""
    weights = chances * np.where(is_call, PRIOR_ODDS, 1) * len(logits)
    platt = LogisticRegression().fit(logits[:, np.newaxis], is_call, weights)
    slope, intercept = max(float(platt.coef_[0, 0]), 0.0), float(platt.intercept_[0])
    noise = slope * logits[~is_call] + intercept
    needed = np.quantile(noise, 1 - FALSE_SHARE, weights=chances[~is_call], method="inverted_cdf")
    alert = float(np.clip(expit(needed), *ALERT_RANGE))
    flatter = min(1.0, logit(alert) / max(needed, 1e-9))
    return slope * flatter, intercept * flatter, round(alert, 3)
