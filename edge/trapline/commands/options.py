"""Options and output that several commands share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ModelOption = Annotated[
    Path | None, typer.Option("--model", "-m", help="A model file. Default: the starter model.")
]
WatchListOption = Annotated[
    str | None,
    typer.Option(help="A watch list's file or name. Default: that of the Canary Islands."),
]


def print_json(row: Mapping[str, object]) -> None:
    print(json.dumps(row, default=str), flush=True)
