import socket
import threading
from contextlib import closing

import numpy as np
import psutil
import pytest
from gpiozero.pins.mock import MockFactory
from pydantic import ValidationError

from tests.support.cameras import RED, FakePiCamera, ground, save_video, with_animal, yuv420
from tests.support.mosquitto import free_port, wait_until
from tests.support.stations import Rig, journalled
from trapline import triggers
from trapline.camera import devices, live
from trapline.camera.pictures import YuvPicture
from trapline.camera.sensor import live_sensor
from trapline.camera.settings import CameraSettings
from trapline.clock import Clock
from trapline.errors import SensorError
from trapline.sensing import Box

SMALL = {"width": 640, "height": 480, "fps": 20}
PIR = {"pins": [{"pin": 17}]}


@pytest.fixture
def camera(tmp_path, monkeypatch):
    fake = FakePiCamera(tmp_path / "bin", ground())
    monkeypatch.setenv("PATH", fake.path)
    return fake


@pytest.fixture
def pins():
    return MockFactory()


@pytest.fixture
def opened(model, judge, pins):
    sources = []

    def open_source(**settings):
        sensor = live_sensor(CameraSettings(**SMALL | settings), model, judge, pin_factory=pins)
        sources.append(sensor.source)
        sensor.source.open()
        return sensor.source

    yield open_source
    for source in sources:
        source.close()


def read_until_fault(source):
    with pytest.raises(SensorError) as fault:
        wait_until(lambda: source.read() and False)
    return str(fault.value)


def test_a_crop_of_a_raw_frame_has_the_colours_of_the_scene():
    picture = YuvPicture(yuv420(with_animal(ground(), RED, 320, 240, side=200)), 640, 480)
    assert picture.rgb(Box(0.52, 0.52, 0.8, 0.9), 32).mean(axis=(0, 1)) == pytest.approx(RED, abs=2)
    assert (
        np.abs(picture.rgb(Box(0, 0, 0.5, 0.5), 240) - ground()[:240, :320].astype(int)).max() < 3
    )


def test_a_pin_leads_from_the_camera_pipe_to_an_alert(camera, model, judge, pins, tmp_path):
    settings = CameraSettings(**SMALL, **PIR, change=False, timelapse_s=0)
    camera.show(with_animal(ground(), RED, 20, 30, side=200))
    sensor = live_sensor(settings, model, judge, pin_factory=pins)
    station = Rig(tmp_path / "state", clock=Clock(), sensors=[sensor])
    station.start()
    wait_until(lambda: station.post.activity == "working")
    assert model.inferences == 0
    pins.pin(17).drive_high()
    wait_until(lambda: journalled(tmp_path / "state"))
    station.stop()
    assert [a["label"] for a in journalled(tmp_path / "state")] == ["Lampropeltis californiae"]
    assert "--codec yuv420" in (camera.folder / "arguments").read_text()
    assert not any(map(psutil.pid_exists, camera.processes))


def test_an_edge_does_not_wait_for_the_next_frame(camera, opened, pins):
    source = opened(**PIR)
    assert not source.read().triggered
    camera.misbehave("hang")
    pins.pin(17).drive_high()
    assert source.read().triggered


def test_a_camera_that_dies_is_quoted_and_can_be_opened_again(camera, opened):
    camera.misbehave("fail", "ERROR: *** no cameras available ***")
    source = opened()
    assert "no cameras available" in read_until_fault(source)
    source.close()
    (camera.folder / "fail").unlink()
    source.open()
    assert source.read().picture.size == (640, 480)


def test_a_camera_that_hangs_misses_its_deadline_and_is_killed(camera, opened, monkeypatch):
    source = opened()
    source.read()
    monkeypatch.setattr(live, "FRAME_DEADLINE_S", 0.2)
    camera.misbehave("hang")
    assert "no frame" in read_until_fault(source)
    source.close()
    wait_until(lambda: not psutil.pid_exists(camera.processes[0]))


def test_a_frozen_camera_is_a_fault(camera, opened, monkeypatch):
    monkeypatch.setattr(live, "FROZEN_AFTER_S", 0.2)
    camera.misbehave("freeze")
    assert "frozen" in read_until_fault(opened())


def test_closing_ends_a_read_that_waits(camera, opened):
    camera.misbehave("hang")
    source = opened()
    threading.Timer(0.1, source.close).start()
    assert "closed" in read_until_fault(source)


def test_a_missing_rpicam_vid_says_what_to_install(opened, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install" in read_until_fault(opened())


@pytest.fixture
def drowsy(monkeypatch):
    for name in ("AWAKE_S", "LAPSE_AWAKE_S", "REST_S"):
        monkeypatch.setattr(live, name, 0.05)


def test_a_sleeping_camera_runs_only_after_a_pulse(camera, opened, pins, drowsy):
    source = opened(**PIR, sleep=True, timelapse_s=0)
    wait_until(lambda: source.read() is None)
    wait_until(lambda: not psutil.pid_exists(camera.processes[0]))
    pins.pin(17).drive_high()
    pins.pin(17).drive_low()
    assert source.read().triggered
    assert len(camera.processes) == 2


def test_the_time_lapse_wakes_a_sleeping_camera(camera, opened, drowsy):
    source = opened(sleep=True, timelapse_s=1.5)
    wait_until(lambda: source.read() and len(camera.processes) == 2)


def test_a_stuck_pin_is_a_fault_awake_and_asleep(camera, opened, pins, drowsy, monkeypatch):
    monkeypatch.setattr(triggers, "STUCK_AFTER_S", 0.1)
    monkeypatch.setattr(live, "TRIGGER_HOLD_S", 0.05)
    source = opened(**PIR)
    pins.pin(17).drive_high()
    assert "GPIO 17 is stuck" in wait_until(lambda: source.read().fault)
    source.close()
    source = opened(**PIR, sleep=True, timelapse_s=0)
    pins.pin(17).drive_high()
    assert "GPIO 17 is stuck" in read_until_fault(source)


def test_a_stream_that_cannot_be_opened_is_named_without_its_password(opened, capfd):
    address = f"127.0.0.1:{free_port()}"
    fault = read_until_fault(opened(source=f"rtsp://admin:s3c/r@et@{address}/live?pwd=s3c"))
    assert f"rtsp://{address}" in fault
    assert "s3c" not in fault + "".join(capfd.readouterr())


def test_a_stream_that_never_answers_is_given_up(opened, monkeypatch):
    monkeypatch.setattr(devices, "NETWORK_TIMEOUT_MS", 300)
    with closing(socket.create_server(("127.0.0.1", 0))) as silent:
        source = opened(source=f"rtsp://127.0.0.1:{silent.getsockname()[1]}/live")
        assert "cannot open" in read_until_fault(source)


def test_opencv_frames_come_as_rgb_until_the_stream_ends(tmp_path):
    video = save_video(tmp_path / "feed.avi", [np.full((96, 128, 3), RED, np.uint8)] * 3)
    with devices.CaptureCamera(CameraSettings.model_construct(source=video.as_uri())) as camera:
        assert camera.read().pixels[40, 40] == pytest.approx(RED, abs=6)
        with pytest.raises(SensorError, match="stopped sending"):
            wait_until(lambda: camera.read() and False)


def test_a_usb_camera_that_is_not_there_is_named(opened, tmp_path):
    assert f"{tmp_path}/video0" in read_until_fault(opened(source=f"{tmp_path}/video0"))


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"width": 1640}, "multiple of 128"),
        ({"source": "webcam"}, "source must be"),
        ({"change": False, "timelapse_s": 0}, "nothing would ever trigger"),
        ({"sleep": True, "timelapse_s": 0}, "nothing would ever trigger"),
        ({"masks": [[0.5, 0, 0.2, 1]]}, "left < right"),
        ({"pins": [{"pin": 17}, {"pin": 17, "kind": "beam"}]}, "twice"),
    ],
)
def test_settings_that_cannot_work_name_the_cause(table, cause):
    with pytest.raises(ValidationError, match=cause):
        CameraSettings(**table)
