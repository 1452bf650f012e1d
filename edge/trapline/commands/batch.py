"""The files that `classify` or `simulate` was given, and the model for each kind."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from trapline import files
from trapline.errors import ConfigError, InputError, TraplineError
from trapline.model import Model
from trapline.starters import load_model
from trapline.terms import Sense
from trapline.text import printable
from trapline.verdict import Judge, Verdict
from trapline.watchlist import DEFAULT_LIST, WatchList

PathsArgument = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Pictures, videos, recordings or folders.")
]
ModelsOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--model",
        "-m",
        help="A model file; give two for pictures and sound together. Default: the starter model.",
    ),
]
ThreadsOption = Annotated[int, typer.Option(min=1, max=256, help="How many cores to use.")]


class Batch:
    def __init__(
        self,
        paths: Sequence[Path],
        models: Sequence[Path],
        watch_list: str | None,
        threads: int = 1,
    ) -> None:
        self.faults: list[str] = []
        self.models: dict[Sense, Model] = {}
        for model in (Model(path, threads=threads) for path in models):
            if self.models.setdefault(model.card.sense, model) is not model:
                raise ConfigError(f"two models are for a {model.card.sense}: give one of each kind")
        self.files = {path: self._sense(path) for path in files.find(paths)}
        """Each file's sense, or why it cannot be read."""
        if not self.files:
            raise InputError(f"no pictures, videos or recordings in {', '.join(map(str, paths))}")
        self.judges: dict[Sense, Judge] = {}
        for sense in (sense for sense in Sense if sense in self.files.values()):
            rules = WatchList.load(watch_list or DEFAULT_LIST[sense])
            if sense not in self.models:
                self.models[sense] = load_model(None, sense, threads=threads)
            self.judges[sense] = Judge(self.models[sense].card, rules)

    def report_bad(self, error: TraplineError) -> None:
        self.faults.append(printable(error))
        print(self.faults[-1], file=sys.stderr, flush=True)

    def exit_if_faulty(self) -> None:
        """The rest has been done, but a script must be able to tell that something was left out."""
        if self.faults:
            raise typer.Exit(1)

    def _sense(self, path: Path) -> Sense | InputError:
        try:
            sense = files.require_sense(path)
        except InputError as error:
            return error
        if self.models and sense not in self.models:
            return InputError(f"{path} needs a model for a {sense}: name one with another -m")
        return sense


def verdict_row(verdict: Verdict) -> dict[str, object]:
    return {
        "label": verdict.label,
        "confidence": round(verdict.confidence, 4),
        "level": verdict.level,
        "scientific_name": verdict.scientific_name,
        "status": verdict.status,
        "reason": verdict.reason,
    }


def verdict_line(verdict: Verdict, rest: object) -> str:
    return printable(f"{verdict.level:<6} {verdict.confidence:4.0%}  {verdict.label:<26} {rest}")
