"""The `trapline` command. It imports a command only to run it, so that help comes at once."""

import argparse
import os
import sys
from typing import NamedTuple

from trapline.errors import TraplineError

EXIT_FAULT = 1
_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",
    # Its threads spin between our small products, and take the cores from those that have work.
    "OPENBLAS_NUM_THREADS": "1",
}
"""Defaults for the libraries, which read them as they are imported."""


class Command(NamedTuple):
    module: str
    extra: str
    summary: str


_EDGE, _TRAINING, _HUB = "trapline.commands", "trapline_training.commands", "trapline_hub.commands"
COMMANDS = {
    "demo": Command("trapline_demo.command", "demo", "Run the whole system on this computer"),
    "classify": Command(f"{_EDGE}.classify", "", "Name the animal in photos or recordings"),
    "simulate": Command(f"{_EDGE}.simulate", "", "Replay frames, video or sound through a station"),
    "init": Command(f"{_EDGE}.init", "", "Write a station's configuration"),
    "check": Command(f"{_EDGE}.check", "", "Test each part of a station, and say how to mend it"),
    "run": Command(f"{_EDGE}.run", "", "Run the station"),
    "watch": Command(f"{_EDGE}.watch", "", "Print alerts as they arrive"),
    "starter": Command(f"{_TRAINING}.starter", "train", "Save a starter model, to copy to a Pi"),
    "fetch": Command(f"{_TRAINING}.fetch", "train", "Download licensed photos by species name"),
    "train": Command(f"{_TRAINING}.train", "train", "Make a model from photos or recordings"),
    "evaluate": Command(f"{_TRAINING}.evaluate", "train", "Score a recipe or a model file"),
    "compare": Command(f"{_TRAINING}.compare", "train", "Compare backbones and classifiers"),
    "hub": Command(f"{_HUB}.hub", "hub", "Store alerts, notify, and serve the console"),
    "export": Command(f"{_HUB}.export", "hub", "Write the hub's records in an open format"),
    "ingest": Command(f"{_HUB}.ingest", "hub", "Store messages only, as a further worker of a hub"),
    "account": Command(f"{_HUB}.account", "hub", "Add, list or remove accounts of the console"),
    "collect": Command(f"{_HUB}.collect", "hub", "Import the journal of an offline station"),
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name not in COMMANDS:
        _explain(name)
    try:
        _run(name, arguments)
    except (TraplineError, OSError) as error:
        print(f"trapline {name}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(EXIT_FAULT)


def _explain(argument: str) -> None:
    """Prints the help, the version or why the command is unknown, and exits."""
    parser = argparse.ArgumentParser(
        prog="trapline", description="An early-warning network for wildlife."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    parser.parse_args([argument])
    from importlib.metadata import version

    print(f"trapline {version('trapline')}")
    sys.exit()


def _run(name: str, arguments: list[str]) -> None:
    """A command's module holds a function of the command's name, which typer turns into options."""
    import logging

    import typer

    from trapline import extras

    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    for package in ("trapline", "trapline_training", "trapline_hub", "trapline_demo"):
        logging.getLogger(package).setLevel(logging.INFO)
    command = COMMANDS[name]
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(extras.load(f"{command.module}:{name}", extra=command.extra, needed_by="this"))
    app(arguments, prog_name=f"trapline {name}")
