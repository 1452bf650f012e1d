from pathlib import Path
from typing import Annotated

import typer

from trapline.commands.options import JsonOption, WatchListOption
from trapline.errors import ConfigError
from trapline.model import CORES
from trapline.starters import load_model
from trapline_training.commands import options as o
from trapline_training.commands.scoring import existing_columns, present, score_recipe
from trapline_training.evaluation import Bench
from trapline_training.loading import load_dataset
from trapline_training.recipe import RecipeOptions
from trapline_training.recipes import Recipe
from trapline_training.report import page


def evaluate(
    data: o.DataArgument,
    model: Annotated[
        Path | None,
        typer.Option("--model", "-m", help="Score this file. Default: cross-validate a recipe."),
    ] = None,
    other: o.OtherOption = None,
    folds: o.FoldsOption = None,
    recipe: o.RecipeOption = Recipe.DEFAULT,
    backbone: o.BackboneOption = None,
    weights: o.WeightsOption = None,
    size_px: o.SizeOption = None,
    views: o.ViewsOption = None,
    fine_tune: o.FineTuneOption = False,
    keep_float: o.FloatOption = False,
    against_float: o.AgainstFloatOption = False,
    taxonomy: o.TaxonomyOption = None,
    watch_list: WatchListOption = None,
    by: o.ByOption = None,
    seed: o.SeedOption = 0,
    report: o.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate a recipe on labelled files, or score a model file on them."""
    options = RecipeOptions(
        backbone,
        weights,
        size_px,
        quantize=not keep_float,
        fine_tune=fine_tune,
        seed=seed,
        views=views,
    )
    if model and (recipe != Recipe.DEFAULT or against_float or options != RecipeOptions(seed=seed)):
        raise ConfigError("a model file is scored as it is: leave out -m or the recipe's options")
    dataset = load_dataset(data, other or (), taxonomy)
    columns = existing_columns(dataset, by)
    bench = Bench(dataset, watch_list, seed)
    if model:
        loaded = load_model(model, dataset.sense, threads=CORES)
        evaluation = bench.try_model(loaded, folds)
    else:
        _, evaluation = score_recipe(bench, recipe, options, folds, against_float)
    present(evaluation, columns, report or Path(f"{dataset.name}-evaluation{page.SUFFIX}"), as_json)
