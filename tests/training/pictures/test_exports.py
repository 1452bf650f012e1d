"""Real backbones, from their weights to the station."""

import hashlib
import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from benchmarks.plain.environment import plain_python
from tests.support.collections import write_classes
from tests.support.command import rows, trapline
from tests.support.needs import program
from tests.support.weights import random_b3_tensors, write_random_b3
from trapline.camera.crops import WHOLE, cut
from trapline.camera.images import read_image
from trapline.camera.looks import Eye
from trapline.camera.pictures import RgbPicture
from trapline.card import pack
from trapline.errors import ModelError
from trapline.model import Model
from trapline.starters import load_model
from trapline.terms import Sense
from trapline.verdict import Judge
from trapline.watchlist import WatchList
from trapline_training.loading import load_dataset
from trapline_training.network import backbones
from trapline_training.pictures.learner import PictureLearner
from trapline_training.pictures.samples import sample
from trapline_training.recipe import RecipeOptions

B0 = ("--backbone", "efficientnetv2-b0")
TIMM_B3_LAYOUT = "8395bdea3a133b409ec10ee9a197784383217bd7619a11541c413084582d7bec"
"""Of the sorted names and shapes in the state of tf_efficientnetv2_b3 in timm 1.1.0."""
OLD_RUNTIME = """
import json, sys, numpy, tflite_runtime.interpreter as lite
run = lite.Interpreter(sys.argv[1])
run.allocate_tensors()
for tile in numpy.load(sys.argv[2]):
    run.set_tensor(run.get_input_details()[0]["index"], tile[None].astype("float32"))
    run.invoke()
    print(json.dumps(run.get_tensor(run.get_output_details()[0]["index"])[0].tolist()))
"""


def copy(files, folder):
    folder.mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)
    return folder


def photos(shared_data, name):
    return sorted((shared_data / "reptiles" / name).glob("*.jpg"))


@pytest.fixture(scope="module")
def trained(shared_data, tmp_path_factory):
    """From three folders of species and nothing else, without the last photos of each."""
    folder = tmp_path_factory.mktemp("trained")
    for name in ("Lampropeltis_californiae", "Lacertidae", "Chamaeleonidae"):
        copy(photos(shared_data, name)[:24], folder / "photos" / name)
    model = folder / "model.tflite"
    result = trapline("train", folder / "photos", "-o", model, *B0, "--views", 2)
    assert result.returncode == 0, result.stderr
    return model


def test_unseen_kingsnakes_reach_mosquitto_sub_and_lizards_and_empty_frames_do_not(
    trained, shared_data, mosquitto, tmp_path
):
    snakes = copy(photos(shared_data, "Lampropeltis_californiae")[-10:], tmp_path / "snakes")
    lizards = copy(photos(shared_data, "Lacertidae")[-10:], tmp_path / "lizards")
    frames = [e.path for e in load_dataset([shared_data / "trap"]).examples if e.label == "empty"]
    empty = copy(frames[::30], tmp_path / "empty")
    command = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(mosquitto.port), "-q", "1"]
    command += ["-c", "-i", "administrator", "-t", "trapline/+/alerts"]
    subprocess.run([*command, "-E"], check=True)

    def replayed(folder):
        return rows("simulate", folder, "-m", trained, "--broker", mosquitto.url)

    assert "alert" not in {row["level"] for row in replayed(empty)}
    seen = replayed(lizards)
    assert "alert" not in {row["level"] for row in seen}
    assert sum((row["label"], row["level"]) == ("Lacertidae", "log") for row in seen) >= 7
    count = sum(row["level"] == "alert" for row in replayed(snakes))
    assert count >= 8
    heard = subprocess.check_output([*command, "-C", str(count), "-W", "60"]).splitlines()
    assert {json.loads(line)["scientific_name"] for line in heard} <= {
        "Lampropeltis californiae",
        "Serpentes",
    }


def test_three_folders_of_species_are_enough_to_reject_other_animals(trained, shared_data):
    strangers = [shared_data / "others" / name / "001.jpg" for name in ("cat", "bird", "goat")]
    found = rows("classify", *strangers, "-m", trained)
    assert [row["level"] for row in found] == ["log"] * 3
    assert not {row["label"] for row in found} & {"Lacertidae", "Chamaeleonidae"}


def test_an_export_gives_the_same_labels_in_tflite_runtime(trained, shared_data, tmp_path):
    names = ("Lampropeltis_californiae", "Lacertidae", "Chamaeleonidae")
    files = [file for name in names for file in photos(shared_data, name)[-3:]]
    tiles = np.array([cut(read_image(file), WHOLE, 224) for file in files])
    np.save(tmp_path / "tiles.npy", tiles)
    command = [plain_python(), "-c", OLD_RUNTIME, trained, tmp_path / "tiles.npy"]
    old = np.array([json.loads(line) for line in subprocess.check_output(command).splitlines()])
    model = Model(trained)
    new = np.array([model.score(tile).probabilities for tile in tiles])
    # Their int8 kernels round differently, which can tip a tie.
    decided = new.max(axis=1) > 0.5
    assert decided.sum() >= 7
    assert old[decided].argmax(axis=1).tolist() == new[decided].argmax(axis=1).tolist()
    assert old == pytest.approx(new, abs=0.25)


def test_the_starter_names_a_cat_and_knows_a_person_and_bare_ground():
    model = load_model(None, Sense.CAMERA)
    scores = {
        n: model.score(cut(sample(n), WHOLE, 224)) for n in ("chelsea", "astronaut", "gravel")
    }
    best = {name: model.card.labels[s.probabilities.argmax()] for name, s in scores.items()}
    assert (best["chelsea"].name, best["gravel"].lineage[0].name) == ("cat", "nothing")
    assert [name for name, s in scores.items() if s.person > 0.5] == ["astronaut"]
    assert "Lacertidae (family)" in " ".join(model.card.notes)


def test_the_loader_wants_exactly_timm_s_tensors_for_b3():
    layout = sorted((name, tensor.shape) for name, tensor in random_b3_tensors().items())
    assert hashlib.sha256(repr(layout).encode()).hexdigest() == TIMM_B3_LAYOUT


def test_b3_goes_from_timm_s_tensors_through_training_to_the_station(tmp_path, own_cache):
    weights, model = write_random_b3(tmp_path / "b3.safetensors"), tmp_path / "b3.tflite"
    data = write_classes(tmp_path / "photos")
    options = ("--weights", weights, "--size", 96, "--views", 2)
    result = trapline("train", data, "-o", model, *options)
    assert result.returncode == 0, result.stderr
    assert Model(model).card.backbone == "efficientnetv2-b3"
    assert model.stat().st_size < weights.stat().st_size / 3
    frames = tmp_path / "frames"
    frames.mkdir()
    for number in range(3):
        frame = sample("gravel").copy()
        frame[200:300, 100 * number : 100 * number + 100] = (200, 30, 30)
        Image.fromarray(frame).save(frames / f"{number}.jpg")
    (visit, *_) = rows("simulate", frames, "-m", model)
    assert 0 < visit["confidence"] <= 1
    with pytest.raises(ModelError, match="not those of efficientnetv2-b0"):
        backbones.find("efficientnetv2-b0", str(weights)).build(64, 64)


def test_fine_tuning_changes_the_backbone_and_scores_the_file_that_it_exports(tmp_path, own_cache):
    dataset = load_dataset([write_classes(tmp_path / "photos")])
    every = np.arange(len(dataset.examples))
    options = RecipeOptions("efficientnetv2-b0", size_px=96, fine_tune=True, views=2)
    fitted = PictureLearner(dataset, options).fit(every[1:], every)
    frozen = PictureLearner(dataset, RecipeOptions(options.backbone, size_px=96, views=2))
    assert fitted.extractor.graph != frozen.fit(every[1:], every).extractor.graph
    (tmp_path / "tuned.tflite").write_bytes(pack(fitted.graph(), fitted.card))
    model = Model(tmp_path / "tuned.tflite")
    eye = Eye(model, Judge(model.card, WatchList.load("canary-islands")))
    looks = eye.search(RgbPicture(read_image(dataset.examples[0].path)))
    exported = next(look for look in looks if look.box == WHOLE).scores.probabilities
    assert exported == pytest.approx(fitted.predict(every[:1])[0], abs=1e-4)
