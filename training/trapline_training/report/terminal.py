"""Prints tables on standard output."""

from collections.abc import Iterable, Sequence

from rich import box, table
from rich.console import Console

from trapline.text import printable
from trapline_training.evaluation import Evaluation
from trapline_training.report.tables import Table, evaluation_tables

_PIPE_COLUMNS = 200


def print_evaluation(evaluation: Evaluation, by: Sequence[str]) -> None:
    print_tables(evaluation_tables(evaluation, by))


def print_tables(tables: Iterable[Table]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _PIPE_COLUMNS
    for source in tables:
        shown = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, heading in enumerate(source.header):
            justify = "right" if position else "left"
            shown.add_column(printable(heading), justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in source.rows:
            shown.add_row(*map(printable, row))
        console.print(printable(source.title), style="bold")
        console.print(shown)
        console.print(f"{source.caption}\n" if source.caption else "", style="dim")
