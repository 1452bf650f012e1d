"""What reviewers say reaches the next model."""

import shutil

import numpy as np
from PIL import Image
from skimage import data as textures

from tests.support.collections import write_classes, write_picture
from tests.support.command import rows, trapline
from tests.support.mosquitto import wait_until
from tests.support.wire import Sender
from trapline.broker import Broker
from trapline_demo.snake import kingsnake
from trapline_hub.ingest.worker import Worker
from trapline_training.folds import choose_plan
from trapline_training.groups import find_groups
from trapline_training.loading import load_dataset

TAUGHT, HELD_OUT = 16, 20


def export_training(store, out, *options):
    result = trapline("export", "--data", store.folder, "--format", "training", "-o", out, *options)
    assert result.returncode == 0, result.stderr
    return out


def test_relabelled_visits_join_the_next_training_set_and_never_span_a_fold(store, tmp_path):
    for number in range(5):
        sender = Sender(f"station-{number % 2}")
        pictures = [write_picture(tmp_path / "crop.jpg").read_bytes() for _ in range(2)]
        store.take(sender.detection(), *map(sender.evidence, pictures))
    store.review("relabelled", "Lacertidae")
    reviewed = export_training(store, tmp_path / "reviewed")
    dataset = load_dataset([write_classes(tmp_path / "photos"), reviewed])
    visits = np.array([example.columns.get("individual", "") for example in dataset.examples])
    joined = [example for example, visit in zip(dataset.examples, visits, strict=True) if visit]
    assert [example.label for example in joined] == ["Lacertidae"] * 5
    assert set(visits) == {"", *(visit.visit for visit in store.rows("visits"))}
    sites = np.array([example.columns.get("site", "") for example in dataset.examples])
    for split in choose_plan(dataset, find_groups(dataset), None).splits:
        for ties in (visits, sites):
            assert set(ties[split.train]) & set(ties[split.test]) <= {""}


def write_toy(path, day):
    """A rendered rubber snake on gravel, which the wind nudges and each day lights anew."""
    rng = np.random.default_rng(day)
    frame = textures.gravel()[:320, :320, np.newaxis] * np.array([0.9, 0.8, 0.65]) + 30
    colours, opacity = kingsnake(280, 0)
    top, left = rng.integers(10, 30, 2)
    patch = frame[top : top + 280, left : left + 280]
    patch += (colours - patch) * opacity[..., np.newaxis]
    lit = frame * rng.uniform(0.8, 1.1) + rng.normal(0, 3, frame.shape)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(lit.clip(0, 255).astype(np.uint8)).save(path, quality=90)
    return path


def test_rejecting_a_recurring_false_alert_removes_it_without_lowering_recall(
    store, tmp_path, mosquitto, shared_data
):
    def train(*sources):
        model = tmp_path / f"{len(sources)}.tflite"
        quickly = ("--backbone", "efficientnetv2-b0", "--folds", 2, "--views", 4)
        rows("train", *sources, "-o", model, *quickly)
        return model

    def alerts(model):
        """How many of the real snakes alert, and of the toy's later days."""
        results = rows("classify", *snakes, *later_days, "-m", model)
        alerted = {row["path"] for row in results if row["level"] == "alert"}
        return [sum(str(path) in alerted for path in paths) for paths in (snakes, later_days)]

    photos = tmp_path / "photos"
    for label in ("Lacertidae", "Lampropeltis_californiae"):
        (photos / label).mkdir(parents=True)
        found = sorted((shared_data / "reptiles" / label).iterdir())
        for path in found[:TAUGHT]:
            shutil.copy(path, photos / label)
    snakes = found[-HELD_OUT:]
    later_days = [write_toy(tmp_path / "later" / f"{day}.jpg", day) for day in range(10, 13)]
    first = train(photos)
    caught, false = alerts(first)
    assert caught > HELD_OUT / 2
    assert false == len(later_days)

    with Worker(store, Broker.at(mosquitto.url)) as worker:
        wait_until(lambda: worker.link.client)
        for day in range(3):
            frame = write_toy(tmp_path / "card" / f"{day}.jpg", day)
            rows("simulate", frame, "-m", first, "--broker", mosquitto.url)
        wait_until(lambda: len({piece.visit_id for piece in store.rows("evidence")} - {None}) == 3)
    store.review("nothing")
    reviewed = export_training(store, tmp_path / "reviewed", "--origin", "replay")

    still_caught, false = alerts(train(photos, reviewed))
    assert false == 0
    assert still_caught >= caught
