import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

import typer

from trapline.commands.options import JsonOption, print_json
from trapline.errors import ConfigError
from trapline.terms import Sense
from trapline_training.commands import options as o
from trapline_training.evaluation import Bench, Evaluation
from trapline_training.loading import load_dataset
from trapline_training.network import backbones
from trapline_training.papers.bases import PAPER_SIZE_PX
from trapline_training.papers.sweep import sweep, sweep_table
from trapline_training.protocols import PROTOCOL_COLUMNS, add_protocols
from trapline_training.report import page, terminal
from trapline_training.report.tables import Table

logger = logging.getLogger(__name__)


class _Result(Protocol):
    def summary(self) -> dict[str, Any]: ...


R = TypeVar("R", bound=_Result)


def compare(
    data: o.DataArgument,
    backbone: Annotated[
        list[str] | None,
        typer.Option(help="For pictures. Repeatable. Default: the reptile paper's 31."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="For sound. Repeatable. Default: the acoustic paper's 20, and trapline."),
    ] = None,
    folds: o.FoldsOption = None,
    weights: Annotated[
        str | None,
        typer.Option(help="A file, a folder of files named after their backbones, or 'keras'."),
    ] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="For pictures: download no weights.")
    ] = False,
    size_px: o.SizeOption = None,
    write_protocols: Annotated[
        Path | None,
        typer.Option(help="Only write DATA's table here, with the three protocols' folds added."),
    ] = None,
    seed: o.SeedOption = 0,
    report: o.ReportOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rerun a paper on your data: backbones on pictures, classifiers and protocols on sound."""
    if write_protocols:
        if len(data) > 1:
            raise ConfigError("--write-protocols takes one table")
        for protocol, classes in add_protocols(data[0], write_protocols, seed).items():
            if as_json:
                print_json({"protocol": protocol, "classes": classes})
            else:
                print(f"{protocol}: {classes} classes")
        return
    bench = Bench(load_dataset(data), seed=seed)
    if bench.dataset.sense == Sense.CAMERA:
        if method:
            raise ConfigError("--method is for sound: for pictures, choose with --backbone")
        chosen = [backbones.named(name) for name in _listed(backbone)] or backbones.PAPER_BACKBONES
        plan = bench.plan(folds)
        size_px = size_px or PAPER_SIZE_PX
        running = sweep(bench, plan, chosen, size_px=size_px, weights=weights, offline=offline)
        trials = _collected(running, as_json)
        tables, shown = [sweep_table(trials, plan)], [trial.evaluation for trial in trials]
    elif backbone or size_px or offline:
        raise ConfigError("--backbone, --size and --offline are for pictures")
    else:
        tables, shown = _compare_sound(bench, _listed(method), folds, weights, as_json)
    best = max(filter(None, shown), key=lambda done: done.scores.accuracy.value, default=None)
    if not as_json:
        terminal.print_tables(tables)
    for note in best.notes if best else ():
        logger.warning("%s", note)
    name = bench.dataset.name
    page.write(report or Path(f"{name}-comparison{page.SUFFIX}"), name, best, comparison=tables)


def _compare_sound(
    bench: Bench, methods: list[str], folds: str | None, weights: str | None, as_json: bool
) -> tuple[list[Table], list[Evaluation | None]]:
    """The tables, and the evaluations under the strictest protocol."""
    from trapline_training.papers import acoustic  # Pictures need not wait for scikit-learn.

    if unknown := [name for name in methods if name not in acoustic.METHODS]:
        raise ConfigError(f"no method {unknown[0]}: choose from {', '.join(acoustic.METHODS)}")
    plans = {folds: bench.plan(folds)} if folds else acoustic.protocol_plans(bench)
    running = acoustic.run_methods(bench, plans, methods or list(acoustic.METHODS), weights)
    runs = _collected(running, as_json)
    differences = _collected(acoustic.differences(runs), as_json)
    strictest = folds or max(set(plans) & set(PROTOCOL_COLUMNS))
    shown = [run.evaluation for run in runs if run.protocol == strictest]
    return acoustic.acoustic_tables(runs, differences), shown


def _collected(results: Iterable[R], as_json: bool) -> list[R]:
    """With `--json`, each is printed as soon as it is known."""
    collected = []
    for result in results:
        collected.append(result)
        if as_json:
            print_json(result.summary())
    return collected


def _listed(values: list[str] | None) -> list[str]:
    return [name.strip().lower() for value in values or () for name in value.split(",")]
