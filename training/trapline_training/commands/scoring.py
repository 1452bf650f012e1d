"""The steps that `train` and `evaluate` have in common."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from trapline.commands.options import print_json
from trapline.errors import ConfigError, InputError
from trapline_training.dataset import Dataset
from trapline_training.evaluation import Bench, Evaluation
from trapline_training.recipe import Learner, RecipeOptions
from trapline_training.recipes import Recipe, make_learner
from trapline_training.report import page, terminal

logger = logging.getLogger(__name__)


def existing_columns(dataset: Dataset, wanted: Sequence[str] | None) -> list[str]:
    columns = [column.strip().casefold() for column in wanted or ()]
    for column in columns:
        if not any(column in example.columns for example in dataset.examples):
            raise InputError(f"--by {column}: the data has no such column")
    return columns


def score_recipe(
    bench: Bench, recipe: Recipe, options: RecipeOptions, folds: str | None, against_float: bool
) -> tuple[Learner, Evaluation]:
    if against_float and (recipe == Recipe.PAPER or not options.quantize):
        raise ConfigError("--against-float needs an int8 model, and this one is float32 already")
    dataset, plan = bench.dataset, bench.plan(folds)
    logger.info("%d examples in %d classes", len(dataset.examples), len(dataset.labels))
    learner = make_learner(recipe, dataset, options)
    unquantized = replace(options, quantize=False)
    in_float = make_learner(recipe, dataset, unquantized) if against_float else None
    subject = f"the {recipe} recipe" + (f" on {options.backbone}" if options.backbone else "")
    return learner, bench.try_recipe(subject, learner, plan, in_float)


def present(
    evaluation: Evaluation, by: Sequence[str], report: Path, as_json: bool, **extra: object
) -> None:
    if as_json:
        print_json(evaluation.summary(by) | extra)
    else:
        terminal.print_evaluation(evaluation, by)
    for note in evaluation.notes:
        logger.warning("%s", note)
    page.write(report, evaluation.dataset.name, evaluation, by=by)
