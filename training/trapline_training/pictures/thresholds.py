"""Chooses a model's thresholds from what its inner folds held out."""

import numpy as np

from trapline.card import Card, Thresholds
from trapline.taxonomy import NOTHING
from trapline.terms import Sense
from trapline.verdict import Judge
from trapline.watchlist import DEFAULT_LIST, WatchList

FALSE_SHARE_OF_PHOTOS = 0.01
FALSE_SHARE_OF_VIEWS = 0.015
"""Of single distant views. A visit's mean over several errs less often."""
MOST_MISSED_SHARE = 0.05
"""A look-alike that fools a fold which never saw it must not cost the real animals their alerts."""
LEAST_ALERT, LEAST_UNTRIED_ALERT, MOST_ALERT = 0.3, 0.7, 0.85
"""Without enough harmless photos, the folds cannot show how often the world fools a model."""
ENOUGH_HARMLESS_PHOTOS = 100
REVIEW = 0.2

UNTRIED = Thresholds(alert=LEAST_UNTRIED_ALERT, pooled=LEAST_UNTRIED_ALERT, review=REVIEW)


def choose(
    card: Card, held_out: np.ndarray, targets: np.ndarray, plain: np.ndarray, distant: np.ndarray
) -> Thresholds:
    """The lowest that keep false alerts rare, as the shipped watch list counts them.

    Snakes get their own, because far less is mistaken for a snake than for one lizard of many.
    """
    judge = Judge(card, WatchList.load(DEFAULT_LIST[Sense.CAMERA]))
    harmless = ~judge.alarming[targets]
    # Rejected alerts come back as "nothing". They fool a fold that lacks them, but not the model.
    rejected = np.array([label.lineage[-1].name == NOTHING for label in card.labels])[targets]
    plain, distant = plain & ~rejected, distant & ~rejected
    tried = np.sum(plain & ~_under(card, "Reptilia")[targets]) >= ENOUGH_HARMLESS_PHOTOS

    def limits(labels: np.ndarray) -> Thresholds:
        concern = judge.concerns(held_out * labels)

        def above(rows: np.ndarray, share: float) -> float:
            level = np.quantile(concern[harmless & rows], 1 - share) if any(harmless & rows) else 0
            if any(wanted := labels[targets] & ~harmless & rows):
                level = min(level, np.quantile(concern[wanted], MOST_MISSED_SHARE))
            least = LEAST_ALERT if tried else LEAST_UNTRIED_ALERT
            return round(float(np.clip(level, least, MOST_ALERT)), 3)

        alert = above(plain, FALSE_SHARE_OF_PHOTOS)
        pooled = min(alert, above(distant, FALSE_SHARE_OF_VIEWS))
        return Thresholds(alert=alert, pooled=pooled, review=REVIEW)

    snakes = _under(card, "Serpentes")
    return limits(~snakes).model_copy(update={"by_taxon": {"Serpentes": limits(snakes)}})


def _under(card: Card, name: str) -> np.ndarray:
    return np.array([any(t.name == name for t in label.lineage) for label in card.labels])
