import unicodedata
from pathlib import Path

import pillow_heif
import pytest

from tests.support.collections import write_classes, write_csv, write_picture, write_sound
from tests.support.models import BLUE, GREEN, RED
from trapline.errors import InputError
from trapline.terms import Sense
from trapline_training import loading
from trapline_training.loading import load_dataset

pytestmark = pytest.mark.usefixtures("own_cache")

RAVEN_HEADER = "Selection\tView\tBegin Time (s)\tEnd Time (s)"


def listing(dataset):
    return sorted((example.label, example.path.name) for example in dataset.examples)


def test_class_folders_give_the_labels_and_litter_is_passed_over(tmp_path):
    write_classes(tmp_path, 2)
    write_picture(tmp_path / GREEN / "DCIM" / "100RECNX" / "DEEP.JPG")
    (tmp_path / GREEN / "._0.jpg").write_bytes(b"resource fork")
    (tmp_path / GREEN / "Thumbs.db").write_bytes(b"thumbnails")
    dataset = load_dataset([tmp_path])
    assert dataset.sense == Sense.CAMERA
    assert dataset.labels == sorted([RED, GREEN, BLUE])
    assert len(dataset.examples) == 7
    assert (GREEN, "DEEP.JPG") in listing(dataset)


def test_each_class_folder_may_be_an_argument_and_a_repeat_counts_once(tmp_path):
    write_classes(tmp_path, 2)
    dataset = load_dataset([tmp_path / GREEN, tmp_path / BLUE, tmp_path / GREEN])
    assert listing(dataset) == [(label, f"{n}.jpg") for label in (BLUE, GREEN) for n in (0, 1)]


def test_train_and_test_folders_become_a_column_and_not_classes(tmp_path):
    write_classes(tmp_path / "train", 1)
    write_classes(tmp_path / "test", 1)
    dataset = load_dataset([tmp_path])
    assert dataset.labels == sorted([RED, GREEN, BLUE])
    assert {example.columns["split"] for example in dataset.examples} == {"train", "test"}


def test_all_spellings_and_names_of_a_species_are_one_label(tmp_path):
    names = ["Python_regius", "python regius", "PYTHON  REGIUS", "California kingsnake", RED]
    rows = [
        {"path": write_picture(tmp_path / f"{number}.jpg").name, "label": name}
        for number, name in enumerate(names)
    ]
    assert load_dataset([write_csv(tmp_path / "list.csv", rows)]).labels == [RED, "Python regius"]


def test_a_manifest_from_a_windows_spreadsheet_finds_its_files(tmp_path):
    accented = write_picture(tmp_path / "photos" / unicodedata.normalize("NFD", "cañón 1.jpg"))
    upper = write_picture(tmp_path / "photos" / "IMG_2.JPG")
    moved = write_picture(tmp_path / "photos" / "3.jpg")
    manifest = tmp_path / "list.csv"
    text = (
        "Survey 2026;;\r\nPath;Label;Site\r\nphotos\\cañón 1.jpg;Python;A\r\n;;\r\n"
        ".\\Photos\\img_2.jpg;Python ;B\r\nC:\\Users\\me\\survey\\photos\\3.jpg;Gallotia;C\r\n"
    )
    manifest.write_bytes(text.encode("utf-8-sig"))
    found = [
        (e.path.resolve(), e.label, e.columns["site"]) for e in load_dataset([manifest]).examples
    ]
    assert found == [(accented, "Python", "A"), (upper, "Python", "B"), (moved, "Gallotia", "C")]


def test_a_folder_uses_its_manifest_and_keeps_the_files_that_it_lacks(tmp_path, caplog):
    write_classes(tmp_path, 2, {GREEN: (0, 0, 0), BLUE: (0, 0, 0)})
    rows = [
        {"path": f"{GREEN}/0.jpg", "label": GREEN, "site": "A"},
        {"path": f"{GREEN}/1.jpg", "label": RED, "site": "B"},
    ]
    write_csv(tmp_path / "manifest.csv", rows)
    dataset = load_dataset([tmp_path])
    assert listing(dataset) == [(BLUE, "0.jpg"), (BLUE, "1.jpg"), (GREEN, "0.jpg"), (RED, "1.jpg")]
    assert dataset.examples[0].columns["site"] == "A"
    assert "2 files are not in" in caplog.text


def test_a_manifest_of_absolute_paths_matches_a_folder_given_relatively(tmp_path, monkeypatch):
    frame = write_picture(tmp_path / "survey" / "camera 1" / "0.jpg")
    write_csv(tmp_path / "survey" / "manifest.csv", [{"path": frame, "label": "empty"}])
    monkeypatch.chdir(tmp_path)
    assert listing(load_dataset([Path("survey")])) == [("empty", "0.jpg")]


def test_a_camera_folder_never_becomes_the_label_of_an_unlisted_frame(tmp_path, caplog):
    write_classes(tmp_path, 2, {"camera 1": (0, 0, 0)})
    write_csv(tmp_path / "manifest.csv", [{"path": "camera_1/0.jpg", "label": "empty"}])
    assert listing(load_dataset([tmp_path])) == [("empty", "0.jpg")]
    assert "1.jpg" in caplog.text


def test_whatever_cannot_be_used_is_named_and_left_out_on_every_run(tmp_path, caplog):
    labels = dict.fromkeys(["good", "cut", "void", "gone", "twice"], "Python")
    labels |= {"open": "Unlabelled", "bare": ""}
    for name in labels:
        write_picture(tmp_path / f"{name}.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:900])
    (tmp_path / "void.jpg").write_bytes(b"")
    (tmp_path / "gone.jpg").unlink()
    rows = [{"path": f"{name}.jpg", "label": label} for name, label in labels.items()]
    manifest = write_csv(tmp_path / "list.csv", [*rows, {"path": "twice.jpg", "label": GREEN}])
    for _ in range(2):
        caplog.clear()
        assert listing(load_dataset([manifest])) == [("Python", "good.jpg")]
        assert all(f"{name}.jpg" in caplog.text for name in labels if name != "good")


def test_others_come_as_classes_as_a_manifest_or_as_empty_frames(tmp_path):
    write_classes(tmp_path / "mine", 1)
    write_classes(tmp_path / "others", 1, {"hose": (0, 0, 0), GREEN: (0, 0, 0)})
    write_picture(tmp_path / "station 7" / "frame.jpg")
    write_picture(tmp_path / "cats" / "tom.jpg")
    listed = write_csv(
        tmp_path / "more.csv", [{"path": write_picture(tmp_path / "x.jpg"), "label": "bird"}]
    )
    others = [tmp_path / "others", tmp_path / "station 7", tmp_path / "cats", listed]
    dataset = load_dataset([tmp_path / "mine"], others)
    assert {e.label for e in dataset.examples if e.other} == {"hose", "nothing", "cats", "bird"}


def test_a_phone_photo_in_heic_is_read(tmp_path):
    pillow_heif.register_heif_opener()
    write_picture(tmp_path / "Python" / "IMG_1.HEIC")
    assert listing(load_dataset([tmp_path])) == [("Python", "IMG_1.HEIC")]


def test_a_taxonomy_of_ones_own_places_a_new_species(tmp_path):
    write_picture(tmp_path / "data" / "boiga_nova" / "1.jpg")
    table = write_csv(tmp_path / "taxa.csv", [{"name": "Boiga nova", "parent": "Colubridae"}])
    dataset = load_dataset([tmp_path / "data"], taxonomy=table)
    assert dataset.labels == ["Boiga nova"]
    assert "Serpentes" in [taxon.name for taxon in dataset.taxonomy.lineage("Boiga nova")]


@pytest.mark.parametrize("given", ["", "night.Table.1.selections.txt"])
def test_raven_selections_are_the_examples(tmp_path, given, caplog):
    write_sound(tmp_path / "night.wav", seconds=4)
    write_sound(tmp_path / "unmarked.wav")
    rows = ["1\tSpectrogram 1\t0.5\t1.5\tOrcinus_orca", "2\tSpectrogram 1\t2\t3\tvessel"]
    rows.append("3\tSpectrogram 1\t50\t51\tvessel")
    table = "\n".join([f"{RAVEN_HEADER}\tSpecies", *rows])
    (tmp_path / "night.Table.1.selections.txt").write_text(table)
    dataset = load_dataset([tmp_path / given])
    assert dataset.sense == Sense.HYDROPHONE
    found = [(example.label, example.span_s) for example in dataset.examples]
    assert found == [("Orcinus orca", (0.5, 1.5)), ("vessel", (2, 3))]
    assert "no sound from 50" in caplog.text


def test_a_raven_table_without_labels_takes_its_class_folders(tmp_path):
    write_sound(tmp_path / "Orcinus_orca" / "night.wav", seconds=2)
    write_sound(tmp_path / "Orcinus_orca" / "clip.wav")
    (tmp_path / "Orcinus_orca" / "night.txt").write_text(f"{RAVEN_HEADER}\n1\tSpectrogram 1\t0\t1")
    found = [(e.label, e.path.name, e.span_s) for e in load_dataset([tmp_path]).examples]
    assert found == [("Orcinus orca", "night.wav", (0, 1)), ("Orcinus orca", "clip.wav", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\na.jpg,x", "no header line with the columns path"),
        ("path,kind\na.jpg,x", "no header line with the columns path, label"),
        ("path,label\n,x", "line 2: the path is blank"),
        ("path,label\ngone.jpg,x", "no labelled, readable file"),
        ("path,label", "no pictures or recordings"),
    ],
)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_dataset([tmp_path / "list.csv"])


def test_a_data_set_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "MAX_EXAMPLES", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        load_dataset([write_classes(tmp_path, 1)])
