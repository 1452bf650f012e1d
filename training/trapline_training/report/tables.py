"""The tables that the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass

from trapline_training.evaluation import Evaluation
from trapline_training.metrics import Scores


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


def evaluation_tables(evaluation: Evaluation, by: Sequence[str]) -> list[Table]:
    scores = evaluation.scores
    tables = [_classes(scores)]
    if scores.others:
        tables.append(_others(scores))
    for column in by:
        rows = [
            (value, rate.examples, rate) for value, rate in evaluation.by_column(column).items()
        ]
        tables.append(Table(f"By {column}", (column, "Examples", "Accuracy"), rows))
    if in_float := evaluation.float_scores:
        tables.append(_precisions(evaluation, in_float))
    if len({answer.fold for answer in evaluation.own}) > 1:
        header = [name.capitalize() for name in scores.over_folds]
        rows_over_folds = [list(scores.over_folds.values())]
        tables.append(Table("Mean over the folds, % (deviation)", header, rows_over_folds))
    return [*tables, _overall(evaluation)]


def _overall(evaluation: Evaluation) -> Table:
    scores = evaluation.scores
    rates = {
        f"Accuracy, {evaluation.method}": scores.accuracy,
        "Accuracy by random folds, which flatter": evaluation.random_folds,
        "Accuracy when every label of the model competes": scores.strict_accuracy,
        "Alerts on what the watch list wants": scores.alert_recall,
        "False alerts on the rest": scores.false_alerts,
    }
    rows: list[tuple[object, ...]] = [
        (name, rate.examples, rate) for name, rate in rates.items() if rate
    ]
    rows.append(("Mean recall over the classes", "", f"{scores.macro_recall:.1%}"))
    return Table(
        f"{evaluation.dataset.name}: {evaluation.subject}",
        ("Measure", "Examples", "Score (95% interval)"),
        rows,
        "Accuracy counts your own classes, and only they compete.",
    )


def _classes(scores: Scores) -> Table:
    rows = [
        (
            label,
            s.recall.examples,
            s.recall,
            s.precision or "",
            f"{s.f1:.2f}",
            _alerts(s.alerted, s.watched),
        )
        for label, s in scores.classes.items()
    ]
    header = ("Class", "Examples", "Recall", "Precision", "F1", "Alerts")
    return Table("Your classes", header, rows, "* The watch list wants an alert.")


def _others(scores: Scores) -> Table:
    rows = [
        (label, s.taken_for_own.examples, s.taken_for_own, _alerts(s.alerted, s.watched))
        for label, s in scores.others.items()
    ]
    return Table("The others", ("Class", "Examples", "Taken for one of yours", "Alerts"), rows)


def _precisions(evaluation: Evaluation, in_float: Scores) -> Table:
    guesses = {answer.index: answer.guess for answer in evaluation.unquantized}
    differing = sum(guesses[answer.index] != answer.guess for answer in evaluation.own)
    rows = [
        (name, scores.accuracy, f"{scores.macro_recall:.1%}", scores.false_alerts or "")
        for name, scores in (("float32", in_float), ("int8", evaluation.scores))
    ]
    header = ("Precision", "Accuracy", "Mean recall", "False alerts")
    return Table("Float against int8", header, rows, f"They name {differing} examples differently.")


def _alerts(share: float, watched: bool) -> str:
    return f"{'* ' * watched}{share:.0%}"
