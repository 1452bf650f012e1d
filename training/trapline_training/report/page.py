"""Writes the HTML report: one file, with no script and nothing to fetch."""

import base64
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from PIL import Image

from trapline.camera.images import read_image
from trapline.saving import write_whole
from trapline.terms import Sense
from trapline_training.answers import Answer
from trapline_training.dataset import Dataset
from trapline_training.evaluation import Evaluation
from trapline_training.papers.spectrograms import spectrogram
from trapline_training.report import charts
from trapline_training.report.tables import Table, evaluation_tables

logger = logging.getLogger(__name__)

SUFFIX = ".report.html"
SUSPECT_CONFIDENCE = 0.9
"""A model that never saw an example, and is this sure of another class, puts its label in doubt."""

_THUMBNAIL_PX = 200
_GALLERY_AT_MOST = 12
_COPIES_AT_MOST = 4
_COLUMN_VALUES_AT_MOST = 40


@dataclass(frozen=True)
class Figure:
    picture: str
    """A JPEG in base 64."""
    label: str
    remark: str
    source: str


@dataclass(frozen=True)
class Gallery:
    title: str
    explanation: str
    found: int
    rows: list[list[Figure]]


def write(
    path: Path,
    title: str,
    evaluation: Evaluation | None,
    *,
    by: Sequence[str] = (),
    comparison: Sequence[Table] = (),
) -> None:
    """A report that cannot be written does not undo the work that it tells of."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    details = _details(evaluation, by) if evaluation else {}
    html = environment.get_template("page.html").render(
        title=title, comparison=comparison, evaluation=evaluation, **details
    )
    try:
        write_whole(path, html.encode(errors="replace"))
    except OSError as error:
        logger.warning("Cannot write the report %s: %s", path, error.strerror)
    else:
        logger.info("The report is %s", path)


def _details(evaluation: Evaluation, by: Sequence[str]) -> dict[str, object]:
    *tables, overall = evaluation_tables(evaluation, by)
    columns = [column for column in _telling_columns(evaluation) if column not in by]
    return {
        "overall": overall,
        "tables": tables,
        "by_column": {column: evaluation.by_column(column) for column in columns},
        "confusion": charts.confusion(evaluation.own),
        "trade_off": charts.trade_off(evaluation.answers),
        "galleries": [*_mistakes(evaluation), _duplicates(evaluation)],
    }


def _telling_columns(evaluation: Evaluation) -> list[str]:
    rows = [evaluation.dataset.examples[answer.index].columns for answer in evaluation.own]
    columns = dict.fromkeys(c for row in rows for c in row if c not in ("", "path", "label"))
    return [c for c in columns if 1 < len({row.get(c) for row in rows}) <= _COLUMN_VALUES_AT_MOST]


def _mistakes(evaluation: Evaluation) -> list[Gallery]:
    def gallery(title: str, explanation: str, answers: list[Answer]) -> Gallery:
        figures = [
            _figure(evaluation.dataset, answer.index, _remark(answer))
            for answer in answers[:_GALLERY_AT_MOST]
        ]
        return Gallery(title, explanation, len(answers), [figures])

    wrong = sorted((a for a in evaluation.own if not a.right), key=lambda a: -a.confidence)
    calmest_first = sorted(evaluation.answers, key=lambda answer: answer.concern)
    return [
        gallery(
            "Suspected wrong labels",
            f"The model gives another class {SUSPECT_CONFIDENCE:.0%} or more. Check these first.",
            [answer for answer in wrong if answer.confidence >= SUSPECT_CONFIDENCE],
        ),
        gallery(
            "Worst mistakes",
            "The other wrong names, the most confident first.",
            [answer for answer in wrong if answer.confidence < SUSPECT_CONFIDENCE],
        ),
        gallery(
            "Missed alerts",
            "The watch list wants these, and they did not alert.",
            [answer for answer in calmest_first if answer.watched and not answer.alerted],
        ),
        gallery(
            "False alerts",
            "These alerted, and the watch list does not want them.",
            [answer for answer in calmest_first[::-1] if answer.alerted and not answer.watched],
        ),
    ]


def _duplicates(evaluation: Evaluation) -> Gallery:
    dataset = evaluation.dataset
    sets = sorted(
        evaluation.groups.duplicates,
        key=lambda alike: -len({dataset.examples[index].label for index in alike}),
    )
    rows = []
    for alike in sets[:_GALLERY_AT_MOST]:
        one_of_each = {dataset.examples[index].label: int(index) for index in alike[::-1]}
        shown = list(dict.fromkeys([*one_of_each.values(), *map(int, alike)]))[:_COPIES_AT_MOST]
        rows.append([_figure(dataset, index, f"one of {len(alike)}") for index in shown])
    explanation = "Sets of files that are nearly the same. Those whose labels differ come first."
    return Gallery("Near-duplicates", explanation, len(sets), rows)


def _remark(answer: Answer) -> str:
    if answer.best != answer.guess:
        return f"taken for {answer.best}" + ("" if answer.other else f", then {answer.guess}")
    return f"taken for {answer.guess}, {answer.confidence:.0%}"


def _figure(dataset: Dataset, index: int, remark: str) -> Figure:
    example = dataset.examples[index]
    if dataset.sense == Sense.CAMERA:
        image = Image.fromarray(read_image(example.path, min_side=_THUMBNAIL_PX))
    else:
        image = Image.fromarray(spectrogram(example))
    image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    image.save(jpeg := io.BytesIO(), "JPEG")
    source = "/".join(example.path.parts[-2:])
    if example.span_s:
        source += " at {:.1f} to {:.1f} s".format(*example.span_s)
    return Figure(base64.b64encode(jpeg.getvalue()).decode(), example.label, remark, source)
