"""Prints tables on standard output."""

from collections.abc import Iterable, Sequence

from rich import box, table
from rich.console import Console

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
            shown.add_column(_plain(heading), justify=justify, overflow="fold")  # type: ignore[arg-type]
        for row in source.rows:
            shown.add_row(*map(_plain, row))
        console.print(_plain(source.title), style="bold")
        console.print(shown)
        console.print(f"{source.caption}\n" if source.caption else "", style="dim")


def _plain(cell: object) -> str:
    """A label must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(cell))
