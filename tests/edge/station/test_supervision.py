import threading
from datetime import time

import pytest

from tests.support.mosquitto import wait_until
from tests.support.stations import SNAKE, Rig, journalled, notify_socket, scripted_sensor, sighting
from trapline import health, hours, live, supervisor
from trapline.errors import SensorError
from trapline.sensing import Observation
from trapline.terms import Sense


def snake(station):
    now = station.clock.now()
    return Observation(now, (sighting(SNAKE, now),), new_scene=True)


def source_of(post, opened=1):
    wait_until(lambda: post.sensor.source.opened >= opened)
    return post.sensor.source


def efforts(state):
    return [record["working_s"] for record in journalled(state, "logs")]


def test_a_microphone_that_comes_late_is_picked_up_and_its_silence_is_reported(
    mosquitto, subscriber, state
):
    def reported(fault):
        def is_told():
            station.advance(10)
            return fault in str(subscriber.on("status")[-1:])

        wait_until(is_told)

    sensor = scripted_sensor(Sense.HYDROPHONE)
    sensor.source.absent = True
    with Rig(state, mosquitto.url, sensors=[sensor]) as station:
        reported("not plugged in")
        sensor.source.absent = False
        source_of(station.post).items.put(Observation(station.clock.now(), fault="only silence"))
        reported("only silence")
    assert set(efforts(state)) == {0}


@pytest.mark.parametrize("error", [SensorError("it vanished"), ZeroDivisionError("a driver's bug")])
def test_a_sensor_that_fails_is_reported_and_reopened_and_then_alerts(state, error):
    with Rig(state) as station:
        source_of(station.post).items.put(error)
        source = source_of(station.post, opened=2)
        assert str(error) in station.post.health.fault
        source.items.put(snake(station))
        wait_until(lambda: journalled(state))
        assert station.post.health.state == "working"


def test_a_hung_sensor_is_closed_and_reopened_while_the_other_carries_on(state, monkeypatch):
    with Rig(state, sensors=[scripted_sensor(), scripted_sensor(Sense.HYDROPHONE)]) as station:
        camera, hydrophone = station.posts
        source_of(camera)
        source_of(hydrophone).items.put(snake(station))
        assert wait_until(lambda: journalled(state))[0]["sense"] == "hydrophone"
        with monkeypatch.context() as patch:
            patch.setattr(supervisor, "HANG_S", 0)
            assert station.tick()
        source_of(camera, opened=2)
        assert "has hung" in camera.health.fault


def test_overload_sheds_the_oldest_frames_counts_them_and_keeps_every_verdict(state):
    busy, freed = threading.Event(), threading.Event()
    with Rig(state) as station:
        source = source_of(station.post)
        source.items.put(lambda: busy.set() or (freed.wait() and snake(station)))
        busy.wait()
        for _ in range(8):
            source.items.put(Observation(station.clock.now()))
        for _ in range(2):
            source.items.put(snake(station))
        wait_until(lambda: station.post.health.shed == 8)
        freed.set()
    assert len(journalled(state)) == 3


def test_effort_counts_only_the_time_in_which_the_sensor_worked(state):
    with Rig(state) as station:
        for second in range(900):
            fault = "the lens is covered" if 100 <= second < 400 else None
            if not 600 <= second < 800:  # It delivers nothing at all.
                station.take(station.post, Observation(station.clock.now(), fault=fault))
            station.advance(1)
    assert efforts(state)[0] == 99 + 199 + 99


@pytest.mark.parametrize(("sense", "working_s"), [(Sense.CAMERA, 10), (Sense.HYDROPHONE, 0)])
def test_a_sleeping_camera_is_at_work_and_a_resting_hydrophone_is_not(state, sense, working_s):
    with Rig(state, sensors=[scripted_sensor(sense)]) as station:
        source = source_of(station.post)
        for step_s in (0, 10):
            station.post.activity = "starting"
            station.advance(step_s)
            source.items.put(None)
            wait_until(lambda: station.post.activity == "resting")
    assert efforts(state) == [working_s]


def test_a_sensor_is_closed_outside_its_active_hours(state):
    station = Rig(state)
    now = station.clock.now()
    station.state.close()
    later = hours.parse(f"{(now.hour + 2) % 24}:00-{(now.hour + 4) % 24}:00")
    with Rig(state, active_hours={Sense.CAMERA: [later]}) as station:
        wait_until(lambda: station.post.health.state == "resting")
        assert station.post.sensor.source.opened == 0
        station.advance(2 * 3600)
        source = source_of(station.post)
        station.advance(2 * 3600)
        source.items.put(None)
        wait_until(lambda: not source.is_open)


@pytest.mark.parametrize(
    ("span", "within"),
    [
        ("07:00-21:30", [7, 12, 21]),
        ("21:00 - 7:00", [0, 21, 23]),
        ("00:00-24:00", [0, 7, 12, 21, 23]),
    ],
)
def test_active_hours_may_pass_midnight(span, within):
    spans = [hours.parse(span)]
    assert [hour for hour in (0, 7, 12, 21, 23) if hours.is_within(time(hour), spans)] == within


def test_a_brief_under_voltage_and_the_temperature_reach_the_next_heartbeat(
    mosquitto, subscriber, state, tmp_path, monkeypatch
):
    alarm = "hwmon/hwmon1/in0_lcrit_alarm"
    files = {alarm: "0", "hwmon/hwmon1/name": "rpi_volt\n", "thermal/thermal_zone0/temp": "61250\n"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(health, "SYS_CLASS", tmp_path)
    with Rig(state, mosquitto.url) as station:
        subscriber.wait_for("status")
        (tmp_path / alarm).write_text("1")
        station.tick()
        (tmp_path / alarm).write_text("0")
        station.advance(300)
        before, after = subscriber.wait_for("status", 2)[:2]
    assert (before["under_voltage"], after["under_voltage"]) == (False, True)
    assert after["temperature_c"] == 61.2


def test_the_watchdog_goes_unfed_while_the_pipeline_is_stuck(state, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "EXAMINING_S", 0.05)
    monkeypatch.setattr(live, "TICK_S", 0.02)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    monkeypatch.chdir(tmp_path)
    station, stop, freed = Rig(state), threading.Event(), threading.Event()
    main = threading.Thread(target=station.run, args=[stop], daemon=True)
    with notify_socket("notify") as said:
        main.start()
        assert next(said) == "READY=1"
        assert "WATCHDOG=1" in next(said)
        source_of(station.post).items.put(lambda: freed.wait() and snake(station))
        next(line for line in said if "WATCHDOG" not in line)
        assert not any("WATCHDOG" in next(said) for _ in range(5))
        freed.set()
        next(line for line in said if "WATCHDOG=1" in line)
    stop.set()
    main.join()
