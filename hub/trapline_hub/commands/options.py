"""Options that the hub's commands share."""

from pathlib import Path
from typing import Annotated

import typer

DataOption = Annotated[
    Path, typer.Option("--data", metavar="DIR", help="The hub's folder: database and hub.toml.")
]
DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        envvar="TRAPLINE_DATABASE",
        help="postgresql://user@host/name. Default: that of hub.toml, else SQLite in the folder.",
    ),
]
SharedOption = Annotated[
    bool, typer.Option("--shared", help="Split the messages with the other --shared processes.")
]
