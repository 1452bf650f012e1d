"""The finished model file: fitted on every example, with its cross-validated scores in its card."""

from collections import Counter
from typing import Any

import numpy as np

from trapline.card import Card, pack
from trapline_training.answers import OWN_CLASSES
from trapline_training.dataset import Dataset
from trapline_training.evaluation import Evaluation
from trapline_training.groups import SITE, one_site_classes, tie
from trapline_training.recipe import Learner

_MAX_NAME_BYTES = 48


def model_file(name: str, learner: Learner, evaluation: Evaluation, licence: str | None) -> bytes:
    fitted = learner.fit(np.arange(len(evaluation.dataset.examples)), evaluation.groups.numbers)
    return pack(fitted.graph(), finished_card(name, fitted.card, evaluation, licence))


def finished_card(name: str, card: Card, evaluation: Evaluation, licence: str | None) -> Card:
    additions = {
        "name": name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore"),
        "scores": card.scores | evaluation.summary(),
        "data": card.data | _summary(evaluation.dataset),
        "licence": licence or card.licence,
        "notes": (*card.notes, *evaluation.notes),
    }
    return card.model_copy(update=additions)


def _summary(dataset: Dataset) -> dict[str, Any]:
    """Counts only: a card travels, and the places of protected animals should not."""
    examples = dataset.examples
    terms = (e.columns.get("licence") or e.columns.get("license") or "unstated" for e in examples)
    return {
        "name": dataset.name,
        OWN_CLASSES: dict(Counter(example.label for example in examples if not example.other)),
        "others": dict(Counter(example.label for example in examples if example.other)),
        "sites": len({tie(example, SITE) for example in examples} - {""}),
        "one_site_classes": one_site_classes(dataset),
        "licences": dict(Counter(terms)),
    }
