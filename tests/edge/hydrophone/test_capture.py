import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile
from gpiozero.pins.mock import MockFactory

from tests.support.sounds import call, sea
from trapline.hydrophone.capture import GAP_FAULT
from trapline.hydrophone.examiner import SILENCE_FAULT
from trapline.hydrophone.sensor import live_sensor
from trapline.hydrophone.settings import HydrophoneSettings
from trapline.hydrophone.soundcard import Block
from trapline.sensing import EndOfReplay

START = datetime(2024, 1, 1, tzinfo=UTC)
WINDOW_S = 3.072


class Tape:
    """Plays a sound in a card's blocks, and acts at given seconds."""

    def __init__(self, sound, rate_hz=24000, *, actions=(), gap_s=None):
        self.sound, self.rate_hz, self.actions, self.gap_s = sound, rate_hz, dict(actions), gap_s
        self.at_s, self.start = 0, START

    def open(self):
        pass

    close = open

    def read(self):
        self.actions.get(self.at_s, lambda: None)()
        samples = self.sound[round(self.at_s * self.rate_hz) :][: self.rate_hz // 4]
        if not len(samples):
            raise EndOfReplay
        self.at_s += 0.25
        end = self.start + timedelta(seconds=self.at_s)
        return Block(samples, self.rate_hz, end, self.at_s == self.gap_s)


@pytest.fixture
def listen(model, judge):
    def listen(tape, pin_factory=None, **keys):
        settings, stretches = HydrophoneSettings(**keys), []
        sensor = live_sensor(settings, model, judge, feed=tape, pin_factory=pin_factory)
        sensor.source.open()
        with pytest.raises(EndOfReplay):
            while True:
                stretches.append(sensor.source.read())
        sensor.source.close()
        return sensor, list(filter(None, stretches))

    return listen


def seconds(stretches):
    return np.array([(stretch.time - START).total_seconds() for stretch in stretches])


def pulse(factory):
    return lambda: (factory.pin(17).drive_high(), factory.pin(17).drive_low())


def test_continuous_capture_has_no_gap_in_sound_or_time(listen):
    tone = np.sin(2 * np.pi * 440 * np.arange(20 * 44100) / 44100).astype("f")
    _, stretches = listen(Tape(tone, 44100))
    heard = np.concatenate([stretch.samples for stretch in stretches])
    wanted = np.sin(2 * np.pi * 440 * np.arange(6 * 73728) / 24000)
    np.testing.assert_allclose(heard[500:], wanted[500:], atol=1e-3)
    np.testing.assert_allclose(seconds(stretches), np.arange(6) * WINDOW_S, atol=0.01)


def test_times_follow_a_step_of_the_clock(listen):
    tape = Tape(sea(10))
    tape.actions[4] = lambda: setattr(tape, "start", START + timedelta(days=3))
    assert [stretch.time.day for stretch in listen(tape)[1]] == [1, 4, 4]


def test_a_duty_cycle_listens_for_its_share(listen):
    _, stretches = listen(Tape(sea(120, 2000), 2000), listen_s=15, rest_s=45)
    assert len(stretches) * WINDOW_S == pytest.approx(30, abs=WINDOW_S * 1.5)
    assert all((seconds(stretches) + WINDOW_S) % 60 < 15)


def test_a_pin_wakes_the_station_with_the_sound_from_just_before(listen):
    pins = MockFactory()
    tape = Tape(sea(60), actions={20: pulse(pins)})
    heard_s = seconds(listen(tape, pins, pins=[{"pin": 17}], listen_s=10)[1])
    assert 20 - 2 * WINDOW_S < heard_s[0] < 20 - WINDOW_S
    assert 30 - 2 * WINDOW_S < heard_s[-1] < 30
    np.testing.assert_allclose(np.diff(heard_s), WINDOW_S, atol=0.01)


def test_a_pin_saves_the_sound_around_it(listen):
    pins = MockFactory()
    tape = Tape(sea(60), actions={20: pulse(pins)})
    sensor, stretches = listen(tape, pins, pins=[{"pin": 17}], listen_s=10, save_around_s=12)
    (saved,) = [s for stretch in stretches for s in sensor.examiner.examine(stretch).sightings]
    assert (saved.time - START).total_seconds() == pytest.approx(20, abs=0.3)
    assert soundfile.info(io.BytesIO(saved.scene()[1].data)).duration == pytest.approx(24, 0.01)


def test_the_sound_around_a_camera_event_is_kept_even_while_resting(listen):
    sensor, _ = listen(Tape(call(60, at_s=[40])), listen_s=10, rest_s=500, save_around_s=4)
    _, clip = sensor.source.sound_around(START + timedelta(seconds=40.5))
    sound, rate_hz = soundfile.read(io.BytesIO(clip.data))
    assert len(sound) / rate_hz == pytest.approx(8, abs=0.01)
    assert np.abs(sound).argmax() / rate_hz == pytest.approx(4, abs=0.1)
    assert sensor.source.sound_around(START - timedelta(hours=1)) == []


@pytest.mark.parametrize("level", [0.0, 0.01])
def test_a_dead_input_is_a_fault_until_sound_returns(listen, level):
    sound = np.concatenate([np.full(10 * 48000, level, "f"), sea(10, 48000)])
    sensor, stretches = listen(Tape(sound, 48000))
    faults = [sensor.examiner.examine(stretch).fault for stretch in stretches]
    assert faults[1:] == [SILENCE_FAULT] * 2 + [None] * 3


def test_lost_sound_is_reported_and_no_window_spans_the_gap(listen):
    _, stretches = listen(Tape(sea(12), gap_s=5.25))
    assert [stretch.fault for stretch in stretches] == [None, GAP_FAULT, None]
    assert seconds(stretches)[1] == pytest.approx(5, abs=0.01)
