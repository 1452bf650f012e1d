"""These go through the real starter models."""

import json
import signal
import subprocess

import cv2
import httpx
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from PIL import Image
from skimage import data

from tests.support.cameras import save_video
from tests.support.command import TRAPLINE, rows
from tests.support.needs import need
from tests.support.stations import Subscriber
from trapline.errors import ModelError
from trapline.starters import load_model
from trapline.terms import Sense
from trapline_demo.scene import WEATHER_S, Scene
from trapline_demo.snake import kingsnake


@pytest.fixture(scope="module", autouse=True)
def starters():
    try:
        for sense in Sense:
            load_model(None, sense)
    except ModelError as error:
        need(False, str(error))


def test_the_demo_prints_a_snake_and_a_whale_and_serves_them_until_stopped():
    command = [*TRAPLINE, "demo", "--json", "--stay"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as demo:
        try:
            told = [next(demo.stderr)]
            while "console is at" not in told[-1]:
                told.append(next(demo.stderr))
            url = next(word for word in told[-1].split() if word.startswith("http://127.0.0.1"))
            inbox = httpx.get(url, follow_redirects=True, trust_env=False, timeout=60).text
        finally:
            demo.send_signal(signal.SIGINT)
        snake, whale = map(json.loads, demo.stdout)
    assert demo.returncode == 0
    assert (snake["label"], snake["origin"]) == ("Lampropeltis californiae", "replay")
    assert whale["station"] == "demo-hydrophone"
    assert any(line.startswith("No alert for") for line in told)
    assert "kingsnake" in inbox


def walk_past(*figures):
    """Frames in which these pictures cross the gravel side by side, after one that is empty."""
    empty = cv2.convertScaleAbs(Scene().empty(WEATHER_S))
    frames = [empty]
    for step in range(5):
        frames.append(frame := empty.copy())
        left = 60 + 50 * step
        for colours, opacity in figures:
            frame[700 - len(colours) : 700, left : left + colours.shape[1]][opacity] = colours[
                opacity
            ]
            left += colours.shape[1]
    return frames


def photo(rgb):
    return rgb, np.ones(rgb.shape[:2], bool)


PERSON = photo(np.asarray(Image.open(get_sample_data("grace_hopper.jpg", False)))[:, 60:450])


def test_a_person_with_a_pet_sends_no_picture(tmp_path, mosquitto):
    video = save_video(
        tmp_path / "a.avi", walk_past(PERSON, photo(data.chelsea()[::2, ::2])), fps=5
    )
    with Subscriber(mosquitto.url) as subscriber:
        visits = rows("simulate", video, "--broker", mosquitto.url)
    assert visits and all(visit["level"] == "log" for visit in visits)
    assert not subscriber.on("evidence")


def test_a_snake_at_a_persons_feet_alerts_without_its_picture(tmp_path, mosquitto):
    colours, opacity = kingsnake(300, phase=0)
    gap = np.zeros((1, 25, 3)), np.zeros((1, 25), bool)
    frames = walk_past(PERSON, gap, (colours, opacity > 0.5))
    with Subscriber(mosquitto.url) as subscriber:
        rows("simulate", save_video(tmp_path / "a.avi", frames, fps=5), "--broker", mosquitto.url)
        [alert] = subscriber.wait_for("alerts")
    assert alert["evidence"] == "withheld" and not subscriber.on("evidence")
