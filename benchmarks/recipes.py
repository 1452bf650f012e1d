"""Trapline's recipe against the reptile paper's, on B0 and the same folds, and int8 against float.

python -m benchmarks.recipes [--seed N]...
"""

import logging
from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from tests.support.needs import SHARED_DATA
from trapline_training.evaluation import Bench
from trapline_training.loading import load_dataset
from trapline_training.network.backbones import SMALL_BACKBONE
from trapline_training.recipe import RecipeOptions
from trapline_training.recipes import Recipe, make_learner

FRESH_SEEDS = (1, 2, 3)
"""The recipe was tuned on seeds 0, 10 and 11."""
STAND_INS = ("Chamaeleonidae", "Lacertidae", "Python", "Scincidae")
DATA_SETS = {
    "Four stand-in classes": [SHARED_DATA / "reptiles" / name for name in STAND_INS],
    "`snakes14`": [SHARED_DATA / "snakes14"],
}
B0 = RecipeOptions(SMALL_BACKBONE)
RECIPES = {
    "`--recipe paper`": (Recipe.PAPER, B0),
    "Default": (Recipe.DEFAULT, B0),
    "`--float`": (Recipe.DEFAULT, replace(B0, quantize=False)),
    "`--size 288 --views 15`": (Recipe.DEFAULT, replace(B0, size_px=288, views=15)),
}


def accuracy(bench: Bench, recipe: Recipe, options: RecipeOptions) -> float:
    learner = make_learner(recipe, bench.dataset, replace(options, seed=bench.seed))
    return float(np.mean([answer.right for answer in bench.answers(learner, bench.plan(None))]))


def main(seed: Annotated[list[int] | None, typer.Option()] = None) -> None:
    logging.disable(logging.WARNING)
    print("| Data | Recipe | Accuracy | By seed | Fewer errors |\n|---|---|---|---|---|")
    for data, folders in DATA_SETS.items():
        dataset, errors = load_dataset(folders), []
        benches = [Bench(dataset, seed=number) for number in seed or FRESH_SEEDS]
        for name, recipe in RECIPES.items():
            scores = [accuracy(bench, *recipe) for bench in benches]
            errors.append(1 - np.mean(scores))
            each = ", ".join(f"{100 * score:.1f}" for score in scores)
            fewer = 1 - errors[-1] / errors[0]
            print(f"| {data} | {name} | {np.mean(scores):.1%} | {each} | {fewer:.0%} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
