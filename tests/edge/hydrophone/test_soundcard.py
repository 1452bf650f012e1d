"""The real PortAudio and ALSA, on a card that ALSA's file plugin plays from a file."""

import ctypes.util
import os

import numpy as np
import pytest

from tests.support.needs import need
from trapline.errors import SensorError
from trapline.hydrophone.examiner import SILENCE_FAULT
from trapline.hydrophone.sensor import live_sensor
from trapline.hydrophone.settings import HydrophoneSettings
from trapline.hydrophone.soundcard import SoundCard

SETTINGS = HydrophoneSettings(device="test hydrophone", rate_hz=48000)
ABSENT_CARD = "pcm.default { type hw; card 31 }"
"""PortAudio aborts unless some listed device is unusable, as in every stock configuration."""


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    need(ctypes.util.find_library("portaudio"), "PortAudio is not installed")
    need(ctypes.util.find_library("asound"), "ALSA is not installed")
    (config := tmp_path / "asound.conf").write_text(ABSENT_CARD)
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(config))

    def plug_in(samples):
        samples.astype(np.float32).tofile(tmp_path / "heard.raw")
        (draft := tmp_path / "draft").write_text(
            f'{ABSENT_CARD}\npcm."test hydrophone" {{ type file; slave.pcm {{ type null }}; '
            f'file "{os.devnull}"; infile "{tmp_path / "heard.raw"}" }}'
        )
        draft.replace(config)

    return plug_in


def test_a_late_hydrophone_is_picked_up_and_its_zeros_are_a_fault(plug_in, model, judge):
    sensor = live_sensor(SETTINGS, model, judge)
    with pytest.raises(SensorError, match="no sound input named 'test hydrophone'"):
        sensor.source.open()
    plug_in(np.zeros(20 * 48000))
    sensor.source.open()
    try:
        assert sensor.examiner.examine(sensor.source.read()).fault == SILENCE_FAULT
    finally:
        sensor.source.close()


def test_every_sample_of_the_chosen_channel_arrives_in_order(plug_in):
    ramp = np.linspace(-1, 1, 5 * 48000, dtype=np.float32)
    plug_in(np.column_stack([np.zeros_like(ramp), ramp]))
    card = SoundCard(SETTINGS.model_copy(update={"channel": 2}))
    card.open()
    blocks = [card.read() for _ in range(20)]
    card.close()
    np.testing.assert_array_equal(np.concatenate([block.samples for block in blocks]), ramp)
    assert not any(block.after_gap for block in blocks)


def test_a_card_that_stops_sending_is_a_fault(plug_in):
    plug_in(np.zeros(48000))
    card = SoundCard(SETTINGS, deadline_s=0.2)
    card.open()
    card._stream.abort()
    with pytest.raises(SensorError, match="sent nothing"):
        while True:
            card.read()
    card.close()
    with pytest.raises(SensorError, match="closed"):
        card.read()


def test_a_wrong_name_lists_the_inputs(plug_in):
    plug_in(np.zeros(48000))
    with pytest.raises(SensorError, match=r"no sound input named 'other'.*test hydrophone"):
        SoundCard(HydrophoneSettings(device="other")).open()
