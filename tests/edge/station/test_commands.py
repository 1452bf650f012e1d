"""init, check, run and watch, as a user runs them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from PIL import Image

from tests.support.command import TRAPLINE, rows, trapline
from tests.support.mosquitto import free_port, wait_until
from tests.support.stations import SNAKE, Rig, journalled, notify_socket
from trapline.commands.watch import describe
from trapline.messages import Detection

# Gravel, with sensor noise. Once a file named "snake" is there, a red patch crawls over it.
RPICAM_VID = """
import itertools, pathlib, sys, time
import numpy as np
width, height = (int(sys.argv[sys.argv.index(key) + 1]) for key in ("--width", "--height"))
chance = np.random.default_rng(1)
gravel = np.kron(chance.integers(90, 160, (height // 8, width // 8)), np.ones((8, 8), int))
for count in itertools.count():
    y = (gravel + chance.integers(0, 3, gravel.shape)).astype(np.uint8)
    u, v = np.full((2, height // 2, width // 2), 128, np.uint8)
    if pathlib.Path(__file__).with_name("snake").exists():
        left = 20 + count % 20 * 4
        y[100:260, 2 * left : 2 * left + 160] = 70
        u[50:130, left : left + 80], v[50:130, left : left + 80] = 90, 240
    sys.stdout.buffer.write(y.tobytes() + u.tobytes() + v.tobytes())
    time.sleep(0.2)
"""


@pytest.fixture
def pi(tmp_path, monkeypatch):
    camera = tmp_path / "rpicam-vid"
    camera.write_text(f"#!{sys.executable}\n{RPICAM_VID}")
    camera.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def configure(folder, url, model, *options):
    place = ("--name", "north", "--latitude", 27.9, "--longitude", -15.6)
    result = trapline("init", *place, "--broker", url, "-m", model, "--pir", 17, *options)
    assert result.returncode == 0, result.stderr
    file = folder / "station.toml"
    file.write_text(file.read_text().replace("[camera]", "[camera]\nwidth = 640\nheight = 360"))


@contextmanager
def running(*arguments, **options):
    command = [*TRAPLINE, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_run_takes_a_frame_from_the_camera_to_the_broker(pi, mosquitto, subscriber, colour_model):
    configure(pi, mosquitto.url, colour_model)
    with running("run") as station:
        subscriber.wait_for("status")
        (pi / "snake").touch()
        (alert,) = subscriber.wait_for("alerts")
        subscriber.wait_for("evidence")
        station.send_signal(signal.SIGTERM)
        assert station.wait(60) == 0
        assert "Traceback" not in station.stderr.read()
    assert (alert["label"], alert["station"], alert["origin"]) == (SNAKE, "north", "live")
    assert journalled(pi / "state") == [alert]
    assert wait_until(lambda: subscriber.on("status")[-1].get("planned"))


@pytest.mark.parametrize(
    "address", ["notify", f"@trapline-test-{os.getpid()}"], ids=["file", "abstract"]
)
def test_run_is_ready_and_feeds_the_watchdog_with_no_broker_and_no_camera(
    pi, colour_model, address
):
    configure(pi, f"mqtt://127.0.0.1:{free_port()}", colour_model)
    (pi / "rpicam-vid").write_text("#!/bin/sh\necho no cameras available >&2")
    environment = os.environ | {"NOTIFY_SOCKET": address}
    with notify_socket(address) as said, running("run", env=environment) as station:
        assert next(said) == "READY=1"
        status = next(line for line in said if "cannot reach" in line and "no cameras" in line)
        assert "WATCHDOG=1" in status
        station.send_signal(signal.SIGTERM)
        assert "STOPPING=1" in said


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "cannot read the model"), (b"a text", "not a TFLite model")]
)
def test_a_missing_or_foreign_model_gets_one_line(pi, content, cause):
    if content:
        (pi / "model.tflite").write_bytes(content)
    configure(pi, "mqtt://127.0.0.1:1", "model.tflite")
    result = trapline("run")
    assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True)


def test_init_invents_no_position_and_replaces_no_file(pi):
    assert "set its latitude" in trapline("init", "--name", "north", input="").stdout
    assert "position.latitude: Field required" in trapline("run").stderr
    assert "exists already" in trapline("init").stderr


def test_check_tries_each_part_saves_the_view_and_sends_a_test_alert(
    pi, mosquitto, subscriber, colour_model
):
    configure(pi, mosquitto.url, colour_model)
    findings = rows("check", "--test-alert")
    passed = {finding["part"] for finding in findings if finding["result"] == "ok"}
    assert passed >= {"disk", "camera model", "camera", "GPIO 17", "broker"}
    assert "clock" in {finding["part"] for finding in findings}
    assert Image.open(pi / "aim.jpg").size == (640, 360)
    assert subscriber.wait_for("alerts")[0]["origin"] == "test"
    assert subscriber.on("status") == []


def test_check_names_every_broken_part_with_its_remedy(pi, colour_model):
    configure(pi, f"mqtt://127.0.0.1:{free_port()}", colour_model, "--sound-model", colour_model)
    (pi / "rpicam-vid").unlink()
    result = trapline("check", "--wait", 0.1)
    assert result.returncode == 1
    assert result.stderr.endswith("mend the camera, GPIO 17, hydrophone model, broker\n")
    for remedy in ("apt install rpicam-apps-lite", "BCM number", "not for a hydrophone"):
        assert remedy in result.stdout


def test_watch_gets_what_came_while_it_was_off_and_shows_nothing_twice(pi, mosquitto, subscriber):
    def next_visit(watcher):
        return json.loads(watcher.stdout.readline())["visit"]

    def publish(topic, payload):
        subscriber.link.client.publish(topic, payload, 1).wait_for_publish()

    with Rig(pi / "state", mosquitto.url) as station:
        with running("watch", "--broker", mosquitto.url, "--json") as watcher:
            assert "Watching" in watcher.stderr.readline()
            station.see()
            first = next_visit(watcher)
            publish("trapline/north/alerts", b"\xff not JSON")
            assert "ignoring" in watcher.stderr.readline()
        alert = json.dumps(journalled(pi / "state")[0])
        publish("trapline/north/alerts", alert)
        publish("trapline/south/alerts", alert.replace(first, "0" * 16))
        station.see()
        with running("watch", "--broker", mosquitto.url, "--json") as watcher:
            second = next_visit(watcher)
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(60) == 0
    assert [first, second] == [alert["visit"] for alert in journalled(pi / "state")]


def test_an_alert_is_described_on_one_line_that_cannot_steer_a_terminal(state):
    with Rig(state) as station:
        station.see()
    alert = journalled(state)[0] | {"time": "2027-06-01T12:00:00+01:00", "origin": "test"}
    assert describe(Detection(**alert | {"common_name": "king\x1b[2J\nsnake"})) == (
        f"2027-06-01 12:00:00 +0100  ALERT  king [2J snake ({SNAKE})  invasive  94%  "
        "at north  27.90000, -15.60000  [test]"
    )
