import json
import os
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support.cameras import BLUE, GREEN, RED, ground, save, save_video, with_animal
from tests.support.command import rows, trapline
from tests.support.needs import program
from tests.support.sounds import LOW, call, write_pitch_model, write_sound
from tests.support.stations import Subscriber

SNAKE = "Lampropeltis californiae"


def photo(colour, seed=0):
    return (ground(seed, (224, 224)) / 200 * colour).astype(np.uint8)


def crossing(colour=RED, steps=4):
    return [ground(), *(with_animal(ground(), colour, 100 + 50 * n, 200) for n in range(steps))]


@pytest.fixture
def card_with_bad_files(tmp_path):
    (tmp_path / "1.wav").touch()
    whole = save(tmp_path / "3.jpg", photo(RED)).read_bytes()
    (tmp_path / "2.jpg").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "2b.mp4").write_bytes(b"not a video")
    return tmp_path


def test_classify_gives_one_row_a_file_in_natural_order(tmp_path, colour_model):
    folder = tmp_path / "DCIM" / "100 cámara"
    for name, colour in {"IMG_10.JPG": GREEN, "IMG_9.JPG": RED, "IMG_11.png": (99,) * 3}.items():
        save(folder / name, photo(colour))
    save_video(folder / "IMG_12.AVI", crossing(BLUE), fps=5)
    for litter in ("._IMG_9.JPG", "Thumbs.db", "notes.txt"):
        (folder / litter).write_text("litter")
    found = rows("classify", tmp_path, "-m", colour_model)
    assert [(Path(r["path"]).name, r["label"], r["level"]) for r in found] == [
        ("IMG_9.JPG", SNAKE, "alert"),
        ("IMG_10.JPG", "Lacertidae", "log"),
        ("IMG_11.png", "nothing", "log"),
        ("IMG_12.AVI", "Chamaeleonidae", "alert"),
    ]


def test_classify_searches_for_a_small_animal_unless_told_not_to(tmp_path, colour_model):
    path = save(tmp_path / "a.jpg", with_animal(ground(), RED, 20, 30, side=120))
    assert rows("classify", path, "-m", colour_model)[0]["level"] == "alert"
    assert rows("classify", path, "-m", colour_model, "--whole")[0]["label"] == "nothing"


@pytest.mark.parametrize("command", ["classify", "simulate"])
def test_bad_files_are_named_and_the_good_one_is_read(card_with_bad_files, colour_model, command):
    missing = card_with_bad_files / "gone.jpg"
    result = trapline(command, card_with_bad_files, missing, "-m", colour_model, "--json")
    printed = [json.loads(line) for line in result.stdout.splitlines()]
    assert [row["label"] for row in printed if "error" not in row] == [SNAKE]
    for fault in ("1.wav has no content", "2.jpg is damaged", "2b.mp4 is not", "gone.jpg does not"):
        assert result.stderr.count(fault) == 1
    assert result.returncode == 1 and "Traceback" not in result.stderr


def test_pictures_and_sound_are_read_together_and_calls_go_to_a_table(tmp_path, colour_model):
    models = ("-m", colour_model, "-m", write_pitch_model(tmp_path / "pitch.tflite"))
    save(tmp_path / "1.jpg", photo(RED))
    write_sound(tmp_path / "2.wav", call(12, at_s=(1, 4, 7, 10)))
    found = rows("classify", tmp_path, *models, "--raven", tmp_path / "calls.txt")
    assert [row["label"] for row in found] == [SNAKE, LOW]
    assert LOW in (tmp_path / "calls.txt").read_text().splitlines()[1]
    visits = rows("simulate", tmp_path, *models, "--report", tmp_path / "report.html")
    assert [visit["label"] for visit in visits] == [SNAKE, LOW]
    assert "<audio" in (tmp_path / "report.html").read_text()
    assert (
        "2.wav needs a model for a hydrophone" in trapline("classify", tmp_path, *models[:2]).stderr
    )


def test_a_folder_without_media_is_a_fault(tmp_path, colour_model):
    result = trapline("classify", tmp_path, "-m", colour_model)
    assert result.returncode == 1 and "no pictures, videos or recordings" in result.stderr


def test_a_files_name_cannot_steer_the_terminal(tmp_path, colour_model):
    save(tmp_path / os.fsdecode(b"\x1b[2J\xe9\n.jpg"), photo(RED))
    [line] = trapline("classify", tmp_path, "-m", colour_model).stdout.splitlines()
    assert SNAKE in line and line.isprintable()


def test_unrelated_photos_are_a_visit_each_and_a_burst_is_one(tmp_path, colour_model):
    for seed in range(3):
        save(tmp_path / "a" / f"{seed}.jpg", photo(RED, seed))
    for folder, timed in (("b", True), ("c", False)):
        for number, frame in enumerate(crossing(), 1):
            save(tmp_path / folder / f"{number}.jpg", frame, taken=number * timed)
    visits = rows("simulate", tmp_path, "-m", colour_model, "--timezone", "Atlantic/Canary")
    assert [(v["level"], v["sightings"]) for v in visits] == [("alert", n) for n in (1, 1, 1, 4, 4)]
    assert visits[3]["start"] == "2026-06-01T12:00:02+01:00"


def test_bursts_hours_apart_are_two_visits(tmp_path, colour_model):
    for number, frame in enumerate(crossing(steps=2) * 2, 1):
        save(tmp_path / f"{number}.jpg", frame, taken=number + 7200 * (number > 3))
    assert [v["level"] for v in rows("simulate", tmp_path, "-m", colour_model)] == ["alert"] * 2


def test_a_video_alerts_through_a_broker_and_only_the_crop_leaves(
    tmp_path, colour_model, mosquitto
):
    save_video(tmp_path / "1_20260601_120000.avi", crossing(), fps=5)
    save_video(tmp_path / "2.avi", crossing(GREEN), fps=5)
    with Subscriber(mosquitto.url) as subscriber:
        visits = rows(
            *("simulate", tmp_path, "-m", colour_model, "--broker", mosquitto.url),
            *("--state", tmp_path / "state", "--timezone", "+01:00"),
        )
        subscriber.wait_for("evidence")
    assert [visit["level"] for visit in visits] == ["alert", "log"]
    [alert] = subscriber.on("alerts")
    assert (alert["origin"], alert["time"][:19]) == ("replay", "2026-06-01T12:00:00")
    assert all(len(picture) < 5000 for picture in subscriber.on("evidence"))


def test_simulate_takes_a_stations_masks(tmp_path, colour_model):
    video = save_video(tmp_path / "a.avi", crossing(), fps=5)
    (tmp_path / "station.toml").write_text(
        'name = "north"\n[position]\nlatitude = 28\nlongitude = -15\n'
        "[camera]\nmasks = [[0, 0.3, 1, 0.7]]\n"
    )
    assert rows("simulate", video, "-m", colour_model, "-c", tmp_path / "station.toml") == []


def test_the_report_shows_the_box_the_crop_and_the_reason(tmp_path, colour_model):
    save_video(tmp_path / "<b>x.avi", crossing(steps=1), fps=5)
    rows("simulate", tmp_path, "-m", colour_model, "--report", tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        text = page.inner_text("article")
        scene, box = (page.locator(part).bounding_box() for part in (".scene", ".box"))
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 2
    assert SNAKE in text and "reaches" in text and "<b>x.avi" in text
    assert (box["x"] + box["width"] / 2 - scene["x"]) / scene["width"] == pytest.approx(
        130 / 640, abs=0.01
    )
