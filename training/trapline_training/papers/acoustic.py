"""The acoustic paper's experiment: each method under each protocol, and whether those differ."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from functools import cache, partial
from importlib import metadata
from itertools import combinations
from typing import Any

import numpy as np
from scipy import stats

from trapline.errors import InputError, ModelError
from trapline_training.answers import Answer
from trapline_training.cache import digest
from trapline_training.evaluation import Bench, Evaluation
from trapline_training.folds import Plan, given_plan
from trapline_training.papers.resume import remembered
from trapline_training.papers.spectrograms import clip_keys
from trapline_training.papers.textures import CLASSIFIERS, NEAREST_NEIGHBOUR, SVM, TextureLearner
from trapline_training.papers.tuned_resnet import TunedResNetLearner
from trapline_training.protocols import PROTOCOL_COLUMNS, TWO_FOLDS, build_protocols
from trapline_training.recipe import Learner, RecipeOptions
from trapline_training.recipes import Recipe, make_learner
from trapline_training.report.tables import Table

logger = logging.getLogger(__name__)

RESNET, TRAPLINE = "resnet50", "trapline"
METHODS: dict[str, Callable[..., Learner]] = {
    **{name: partial(TextureLearner, classifier=name) for name in CLASSIFIERS},
    RESNET: TunedResNetLearner,
    TRAPLINE: partial(make_learner, Recipe.DEFAULT),
}
SIGNIFICANCE = 0.05

_SAME_CLASSES = " on wep3's classes"
_ALSO_ON_SAME_CLASSES = (NEAREST_NEIGHBOUR, "knn-euclidean-5", SVM, RESNET, TRAPLINE)
_MIN_METHODS_TO_TEST = 3


@dataclass(frozen=True)
class Run:
    method: str
    protocol: str
    evaluation: Evaluation | None
    not_scored: str | None = None

    def summary(self) -> dict[str, Any]:
        scores = self.evaluation.summary() if self.evaluation else {"accuracy": None}
        return scores | {
            "classifier": self.method,
            "protocol": self.protocol,
            "not_scored": self.not_scored,
        }


@dataclass(frozen=True)
class Difference:
    test: str
    between: tuple[str, ...]
    statistic: float
    p: float
    """For a pair, after Bonferroni's correction."""

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"differ": self.p < SIGNIFICANCE}


def protocol_plans(bench: Bench) -> dict[str, Plan]:
    """From the manifest's own fold columns where it has them, else built from its sites."""
    examples = bench.dataset.examples
    folds = build_protocols(examples, bench.seed)
    for name, column in PROTOCOL_COLUMNS.items():
        if any(given := [example.columns.get(column, "") for example in examples]):
            folds[name] = given
        if not any(folds[name]):
            logger.warning("No class has the examples and the sites that %s asks for.", name)
            del folds[name]
    if not folds:
        raise InputError(
            "no class has ten examples, as the protocols ask: choose folds with --folds"
        )
    if third := folds.get(TWO_FOLDS):
        folds |= {
            name + _SAME_CLASSES: [v if kept else "" for v, kept in zip(values, third, strict=True)]
            for name, values in folds.items()
            if name != TWO_FOLDS
        }
    return {
        name: given_plan(bench.dataset, bench.groups, name, values, bench.seed)
        for name, values in folds.items()
    }


def run_methods(
    bench: Bench, plans: dict[str, Plan], methods: Sequence[str], weights: str | None
) -> Iterator[Run]:
    """Each finished method and protocol is kept, so an interrupted run resumes."""
    dataset = bench.dataset
    labels = [(example.label, example.other) for example in dataset.examples]
    data_key = digest(clip_keys(dataset), labels, bench.groups.numbers.tobytes())
    for position, method in enumerate(methods, 1):
        logger.info("%d of %d: %s", position, len(methods), method)
        options = RecipeOptions(weights=weights if method == RESNET else None, seed=bench.seed)
        learner = cache(partial(METHODS[method], dataset, options))
        for protocol, plan in plans.items():
            if protocol.endswith(_SAME_CLASSES) and method not in _ALSO_ON_SAME_CLASSES:
                continue
            try:
                answers = _answers(bench, learner, plan, digest(data_key, method, options))
            except (InputError, ModelError) as error:
                logger.warning("%s is not scored on %s: %s", method, protocol, error)
                yield Run(method, protocol, None, str(error))
            else:
                yield Run(method, protocol, bench.evaluation(method, plan, answers))


def differences(runs: Sequence[Run]) -> list[Difference]:
    """Whether the three protocols differ, over those of the paper's methods that ran on all."""
    accuracy = {
        (run.method, run.protocol): run.evaluation.scores.over_folds["accuracy"].mean
        for run in runs
        if run.evaluation and run.method != TRAPLINE
    }
    methods = [m for m in METHODS if all((m, name) in accuracy for name in PROTOCOL_COLUMNS)]
    samples = {name: np.array([accuracy[m, name] for m in methods]) for name in PROTOCOL_COLUMNS}
    return rank_tests(samples) if len(methods) >= _MIN_METHODS_TO_TEST else []


def rank_tests(samples: dict[str, np.ndarray]) -> list[Difference]:
    """Friedman's test over all the samples, then Wilcoxon's on each pair of them."""
    pairs = list(combinations(samples, 2))
    alike = [(samples[first] == samples[second]).all() for first, second in pairs]
    if all(alike):
        return []
    found = [
        Difference("Friedman", (*samples,), *map(float, stats.friedmanchisquare(*samples.values())))
    ]
    for pair, same in zip(pairs, alike, strict=True):
        statistic, p = (0, 1) if same else stats.wilcoxon(*(samples[name] for name in pair))
        found.append(
            Difference("Wilcoxon", pair, float(statistic), min(1.0, float(p) * len(pairs)))
        )
    return found


def acoustic_tables(runs: Sequence[Run], found: Sequence[Difference]) -> list[Table]:
    protocols = list(dict.fromkeys(run.protocol for run in runs))
    whole = [name for name in protocols if not name.endswith(_SAME_CLASSES)]
    tables = [_accuracy_table("Accuracy by protocol", runs, whole)]
    if same := [name for name in protocols if name not in whole]:
        rerun = [run for run in runs if run.method in _ALSO_ON_SAME_CLASSES]
        tables.append(_accuracy_table("On identical classes", rerun, [*same, TWO_FOLDS]))
    if found:
        rows = [
            (
                d.test,
                ", ".join(d.between),
                f"{d.statistic:.1f}",
                f"{d.p:.2g}",
                "yes" if d.p < SIGNIFICANCE else "no",
            )
            for d in found
        ]
        header = ("Test", "Between", "Statistic", "p", "They differ")
        tables.append(
            Table("Do the protocols differ?", header, rows, "Bonferroni-corrected pairs.")
        )
    return tables


def _accuracy_table(title: str, runs: Sequence[Run], protocols: Sequence[str]) -> Table:
    scores = {(r.method, r.protocol): r.evaluation.scores for r in runs if r.evaluation}
    classes = {protocol: len(found.classes) for (_, protocol), found in scores.items()}
    cells = {place: str(found.over_folds["accuracy"]) for place, found in scores.items()}
    rows = [
        [method, *(cells.get((method, protocol), "not scored") for protocol in protocols)]
        for method in dict.fromkeys(run.method for run in runs)
    ]
    header = [
        "Method",
        *(f"{p.removesuffix(_SAME_CLASSES)}, {classes.get(p, 0)} classes" for p in protocols),
    ]
    return Table(title, header, rows, "Mean % over the folds (deviation).")


def _answers(bench: Bench, learner: Callable[[], Learner], plan: Plan, key: str) -> list[Answer]:
    rows = remembered(
        lambda: [astuple(answer) for answer in bench.answers(learner(), plan)],
        metadata.version("trapline"),
        key,
        [(split.train.tolist(), split.test.tolist()) for split in plan.splits],
    )
    return [Answer(*row) for row in rows]
