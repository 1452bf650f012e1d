"""init, check, run and watch, as a user runs them."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from PIL import Image

from tests.support.cameras import RED, FakePiCamera, ground, with_animal
from tests.support.command import TRAPLINE, rows, trapline
from tests.support.mosquitto import free_port, wait_until
from tests.support.stations import SNAKE, Rig, journalled, notify_socket
from trapline.commands.watch import describe
from trapline.config import Config
from trapline.messages import Detection


@pytest.fixture
def camera(tmp_path):
    return FakePiCamera(tmp_path / "camera", ground())


@pytest.fixture
def pi(tmp_path, monkeypatch, camera):
    monkeypatch.setenv("PATH", camera.path)
    monkeypatch.setenv("GPIOZERO_PIN_FACTORY", "mock")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def configure(folder, url, model, *options):
    place = ("--name", "north", "--latitude", 27.9, "--longitude", -15.6)
    result = trapline("init", *place, "--broker", url, "-m", model, "--pir", 17, *options)
    assert result.returncode == 0, result.stderr
    file = folder / "station.toml"
    file.write_text(file.read_text().replace("[camera]", "[camera]\nwidth = 640\nheight = 480"))


@contextmanager
def running(*arguments, **options):
    command = [*TRAPLINE, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_run_takes_a_frame_from_the_camera_to_the_broker(
    pi, camera, mosquitto, subscriber, colour_model
):
    configure(pi, mosquitto.url, colour_model)
    with running("run") as station:
        subscriber.wait_for("status")
        camera.show(with_animal(ground(), RED, 100, 100, side=200))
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
    pi, camera, colour_model, address
):
    configure(pi, f"mqtt://127.0.0.1:{free_port()}", colour_model)
    camera.misbehave("fail", "no cameras available")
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


def test_a_folder_that_init_wrote_can_be_moved_with_its_model(pi):
    place = ("--latitude", 27.9, "--longitude", -15.6, "--name", "north", "--title", 'La "Ñ" \\')
    assert trapline("init", "-c", "old/station.toml", "-m", "old/m.tflite", *place).returncode == 0
    config = Config.from_file((pi / "old").rename(pi / "new") / "station.toml")
    assert (config.camera.model, config.title) == (pi / "new/m.tflite", 'La "Ñ" \\')


def test_check_tries_each_part_saves_the_view_and_sends_a_test_alert(
    pi, mosquitto, subscriber, colour_model
):
    configure(pi, mosquitto.url, colour_model)
    findings = rows("check", "--test-alert")
    passed = {finding["part"] for finding in findings if finding["result"] == "ok"}
    assert passed >= {"disk", "camera model", "camera", "GPIO 17", "broker"}
    assert "clock" in {finding["part"] for finding in findings}
    assert Image.open(pi / "aim.jpg").size == (640, 480)
    assert subscriber.wait_for("alerts")[0]["origin"] == "test"
    assert subscriber.on("status") == []


def test_check_names_every_broken_part_with_its_remedy(pi, camera, colour_model):
    configure(pi, f"mqtt://127.0.0.1:{free_port()}", colour_model, "--sound-model", colour_model)
    (camera.folder / "rpicam-vid").unlink()
    result = trapline("check", "--wait", 0.1)
    assert result.returncode == 1
    assert result.stderr.endswith("mend the camera, GPIO 17, hydrophone model, broker\n")
    for remedy in ("apt install rpicam-apps-lite", "BCM number", "not for a hydrophone"):
        assert remedy in result.stdout


def test_check_finds_a_lens_cap(pi, camera, mosquitto, colour_model):
    camera.show(ground() // 20)
    configure(pi, mosquitto.url, colour_model)
    result = trapline("check")
    assert result.returncode == 1 and "the lens is covered" in result.stdout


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
