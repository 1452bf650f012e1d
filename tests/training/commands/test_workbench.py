"""`train`, `evaluate` and `compare` as a user runs them, on the real small backbone."""

import json
import os

import pytest

from tests.support.collections import write_classes, write_csv, write_picture
from tests.support.command import rows, trapline
from tests.support.models import BLUE, GREEN, RED
from trapline.card import unpack

pytestmark = pytest.mark.usefixtures("own_cache")

SMALL = ("--backbone", "efficientnetv2-b0", "--size", 96)
PAPER = ("--recipe", "paper", *SMALL)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("data") / "photos", 10)


def test_train_writes_a_model_with_its_scores_that_the_station_code_agrees_with(photos, tmp_path):
    model = tmp_path / "new" / "lizards.tflite"
    (printed,) = rows("train", photos, "-o", model, *PAPER, "--licence", "CC0")
    card, _ = unpack(model)
    assert printed["accuracy"] > 0.75
    assert card.scores["accuracy"] == printed["accuracy"]
    assert card.data["classes"] == {RED: 10, GREEN: 10, BLUE: 10}
    assert (card.name, card.licence) == ("lizards", "CC0")
    assert any("optimistic" in note for note in card.notes)
    assert "Confusion matrix" in (model.parent / "lizards.report.html").read_text()
    (scored,) = rows(
        "evaluate", write_classes(tmp_path / "fresh", 4, first=10), "-m", model, cwd=tmp_path
    )
    assert scored["accuracy"] > 0.75


def test_a_repeated_evaluation_with_more_photos_imports_no_tensorflow(tmp_path):
    folder = write_classes(tmp_path / "photos", 5)
    rows("evaluate", folder, *PAPER, cwd=tmp_path)
    write_picture(folder / GREEN / "new.jpg", (0, 60, 0))
    watched = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = trapline("evaluate", folder, *PAPER, "--json", cwd=tmp_path, env=watched)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert json.loads(result.stdout)["examples"] == 16
    assert "numpy" in imported
    assert not imported & {"tensorflow", "keras"}


def test_compare_measures_a_backbone_without_weights_and_goes_on(photos, tmp_path):
    lacking, scored = rows(
        "compare", photos, "--backbone", "MobileNet", *SMALL, "--offline", cwd=tmp_path
    )
    assert (lacking["accuracy"], lacking["trainable"]) == (None, 1025 * 3)
    assert "not on this computer" in lacking["not_scored"]
    assert scored["accuracy"] > 0.75
    assert 0 < lacking["size_mb"] < scored["size_mb"]
    assert "not scored" in (tmp_path / "photos-comparison.report.html").read_text()


def test_a_model_is_scored_on_the_test_rows_alone(photos, colour_model, tmp_path):
    listed = [
        {"path": path, "label": path.parent.name, "use": "test" if path.stem < "2" else "train"}
        for path in photos.glob("*/*.jpg")
    ]
    manifest = write_csv(tmp_path / "list.csv", listed)
    result = trapline("evaluate", manifest, "-m", colour_model, "--folds", "use", cwd=tmp_path)
    line = next(line for line in result.stdout.splitlines() if line.startswith("Accuracy,"))
    assert line.split()[-5:-3] == ["6", "100.0%"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "nowhere", "-o", "m.tflite"], "nowhere does not exist"),
        (["train", "DATA", "-o", "."], "is a folder"),
        (["evaluate", "DATA", "-m", "gone.tflite"], "cannot read the model"),
        (["evaluate", "DATA", "-m", "m.tflite", "--recipe", "paper"], "scored as it is"),
        (["evaluate", "DATA", "--by", "weather"], "no such column"),
        (["compare", "DATA", "--backbone", "alexnet"], "no backbone alexnet"),
    ],
)
def test_a_fault_is_one_line(photos, tmp_path, arguments, cause):
    result = trapline(*(photos if a == "DATA" else a for a in arguments), cwd=tmp_path)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line
