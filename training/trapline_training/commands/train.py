import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from trapline.commands.options import JsonOption, WatchListOption
from trapline.errors import ConfigError
from trapline.saving import write_whole
from trapline.taxonomy import NOTHING, UNFAMILIAR, UNRANKED, Lineage
from trapline.terms import Sense
from trapline_training.commands import options as o
from trapline_training.commands.scoring import existing_columns, present, score_recipe
from trapline_training.dataset import Dataset
from trapline_training.evaluation import Bench
from trapline_training.export import model_file
from trapline_training.loading import load_dataset
from trapline_training.recipe import RecipeOptions
from trapline_training.recipes import Recipe
from trapline_training.report import page

logger = logging.getLogger(__name__)


def train(
    data: o.DataArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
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
    licence: Annotated[str | None, typer.Option(help="The model's terms, for its card.")] = None,
    by: o.ByOption = None,
    seed: o.SeedOption = 0,
    report: o.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a model file from labelled photos or recordings, and say how well it will do."""
    _require_writable(output)
    dataset = load_dataset(data, other or (), taxonomy)
    if (dataset.sense, recipe) == (Sense.HYDROPHONE, Recipe.PAPER):
        raise ConfigError(
            "the acoustic paper's methods make no model file: use evaluate or compare"
        )
    _name_strangers(dataset)
    columns = existing_columns(dataset, by)
    options = RecipeOptions(
        backbone,
        weights,
        size_px,
        quantize=not keep_float,
        fine_tune=fine_tune,
        seed=seed,
        views=views,
    )
    bench = Bench(dataset, watch_list, seed)
    learner, evaluation = score_recipe(bench, recipe, options, folds, against_float)
    write_whole(output, model_file(output.stem, learner, evaluation, licence))
    present(evaluation, columns, report or output.with_suffix(page.SUFFIX), as_json, model=output)
    logger.info("Wrote %s (%.1f MB)", output, output.stat().st_size / 1e6)


def _name_strangers(dataset: Dataset) -> None:
    own = sorted({example.label for example in dataset.examples if not example.other})
    if strangers := [name for name in own if _stands_alone(dataset.taxonomy.lineage(name))]:
        logger.warning(
            "Not in the taxonomy, so no rule for a genus or a family will cover them "
            "(add them with --taxonomy): %s",
            ", ".join(strangers),
        )


def _stands_alone(lineage: Lineage) -> bool:
    return lineage[0].rank == UNRANKED and lineage[0].name not in (NOTHING, UNFAMILIAR)


def _require_writable(output: Path) -> None:
    """Said before the work, not after it."""
    if output.is_dir():
        raise ConfigError(f"{output} is a folder: name the model file, such as model.tflite")
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ConfigError(f"cannot write {output}: {folder} is not a writable folder")
