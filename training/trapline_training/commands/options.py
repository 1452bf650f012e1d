"""The options that `train`, `evaluate` and `compare` share."""

from pathlib import Path
from typing import Annotated

import typer

from trapline_training.recipes import Recipe

DataArgument = Annotated[
    list[Path],
    typer.Argument(metavar="DATA...", help="Class folders, CSV manifests or Raven tables."),
]
OtherOption = Annotated[
    list[Path] | None,
    typer.Option(
        help="Things that are none of your classes, or a folder of empty frames. Repeatable."
    ),
]
TaxonomyOption = Annotated[
    Path | None, typer.Option(help="A CSV of names and parents that the shipped table lacks.")
]
FoldsOption = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="A manifest's column of folds or of train and test; or a number; or the acoustic "
        "paper's wep1, wep2 or wep3. Default: 5 folds that split no site, date or individual.",
    ),
]
RecipeOption = Annotated[Recipe, typer.Option(help="Trapline's own, or the paper's.")]
BackboneOption = Annotated[
    str | None,
    typer.Option(
        help="Default: efficientnetv2-b3 for pictures. The small one is efficientnetv2-b0."
    ),
]
WeightsOption = Annotated[
    str | None,
    typer.Option(help="The backbone's weights: a file, or 'keras' for Keras's download."),
]
SizeOption = Annotated[
    int | None, typer.Option("--size", min=75, max=600, help="The input's side in pixels.")
]
ViewsOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=64, help="Altered views of each photo to learn from. More take longer."
    ),
]
FineTuneOption = Annotated[
    bool, typer.Option("--fine-tune", help="Also train the backbone's last blocks.")
]
FloatOption = Annotated[bool, typer.Option("--float", help="Keep float32 in place of int8.")]
AgainstFloatOption = Annotated[
    bool, typer.Option("--against-float", help="Also score float32, to see what int8 costs.")
]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31, help="Another seed gives fresh folds.")]
ByOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="Show the accuracy for each value of a column. Repeatable."
    ),
]
ReportOption = Annotated[Path | None, typer.Option(help="Where to write the HTML report.")]
