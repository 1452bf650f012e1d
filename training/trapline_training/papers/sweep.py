"""The reptile paper's experiment: its recipe on one backbone after another."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from trapline.errors import ModelError
from trapline_training.evaluation import Bench, Evaluation
from trapline_training.folds import Plan
from trapline_training.network import backbones
from trapline_training.network.backbones import Backbone
from trapline_training.papers.bases import Footprint, base_graph, footprint
from trapline_training.papers.reptile import ReptileLearner
from trapline_training.recipe import RecipeOptions
from trapline_training.report.tables import Table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trial:
    backbone: str
    footprint: Footprint
    evaluation: Evaluation | None = None
    not_scored: str | None = None
    """Why there is no evaluation."""

    def summary(self) -> dict[str, Any]:
        scores = self.evaluation.summary() if self.evaluation else {"accuracy": None}
        found = {"backbone": self.backbone, "not_scored": self.not_scored}
        return found | asdict(self.footprint) | scores


def sweep(
    bench: Bench,
    plan: Plan,
    chosen: Sequence[Backbone],
    *,
    size_px: int,
    weights: str | None,
    offline: bool,
) -> Iterator[Trial]:
    """Graphs and embeddings are cached as they come, so a second run takes up the first one's."""
    classes = len(bench.dataset.labels)
    for position, backbone in enumerate(chosen, 1):
        logger.info("%d of %d: %s", position, len(chosen), backbone.name)
        source = _weights_for(backbone, weights)
        try:
            graph = base_graph(backbones.find(backbone.name, source, offline=offline), size_px)
        except ModelError as error:
            logger.warning("Not scored: %s", error)
            yield Trial(
                backbone.name, footprint(backbone, classes, size_px, None), None, str(error)
            )
            continue
        options = RecipeOptions(backbone.name, source, size_px, seed=bench.seed)
        learner = ReptileLearner(bench.dataset, options)
        evaluation = bench.try_recipe(f"the paper recipe on {backbone.name}", learner, plan)
        yield Trial(backbone.name, footprint(backbone, classes, size_px, graph), evaluation)


def sweep_table(trials: Sequence[Trial], plan: Plan) -> Table:
    header = ["Backbone", "Accuracy", "Precision", "Recall", "F1"]
    header += ["By random folds"] * plan.filtered + ["Parameters", "Trainable", "MB", "ms"]
    rows = []
    for trial in trials:
        scores: list[object] = ["not scored", "", "", "", *[""] * plan.filtered]
        if done := trial.evaluation:
            scores = [*done.scores.over_folds.values(), *[done.random_folds] * plan.filtered]
        size = trial.footprint
        sizes = [f"{size.parameters:,}", f"{size.trainable:,}", f"{size.size_mb:.0f}"]
        rows.append([trial.backbone, *scores, *sizes, f"{size.latency_ms:.0f}"])
    caption = (
        "Mean % over the folds (deviation). Size and time are those of float32 TFLite on one "
        "thread of this computer. A backbone whose weights could not be had is not scored."
    )
    return Table(f"The paper's recipe, {plan.name}", header, rows, caption)


def _weights_for(backbone: Backbone, weights: str | None) -> str | None:
    """In a folder, the file that is named after the backbone."""
    if weights is None or not Path(weights).is_dir():
        return weights
    name = backbones.bare(backbone.name)
    found = (
        f for f in sorted(Path(weights).iterdir()) if backbones.bare(f.name.split(".")[0]) == name
    )
    return next(map(str, found), None)
