import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.sounds import HIGH, LOW, call, sea
from trapline.errors import ModelError
from trapline.hydrophone.spectrogram import FrontEnd, tile_of
from trapline.hydrophone.stretches import Cutter, clip_windows

FRONT = FrontEnd()
quick = settings(derandomize=True, max_examples=25, deadline=None)


@pytest.mark.parametrize(
    ("front", "hz"),
    [
        *((FRONT, hz) for hz in (20, 145, 160, 1250, 1350, 9000)),
        (FrontEnd(rate_hz=48000, high_hz=20000), 18000),
    ],
)
def test_a_pulse_shows_at_its_pitch_and_its_time(front, hz):
    seconds = np.arange(front.window_samples) / front.rate_hz
    pulse = np.sin(2 * np.pi * hz * seconds) * np.exp(-(((seconds - 2) / 0.3) ** 2))
    levels = front.levels_db(pulse)
    row, frame = np.unravel_index(levels.argmax(), levels.shape)
    assert abs(row - np.abs(front.row_hz - hz).argmin()) <= 1
    assert frame / front.frames * front.window_s == pytest.approx(2, abs=0.05)


def test_white_noise_has_no_step_between_tiers():
    power = np.mean(
        [10 ** (FRONT.levels_db(sea(3.1, seed=n)[:73728]) / 10) for n in range(8)], (0, 2)
    )
    assert np.abs(np.diff(10 * np.log10(power))).max() < 1.5


def test_no_click_falls_between_two_frames():
    peaks = []
    for offset in range(0, 768, 64):
        sound = sea(FRONT.window_s)
        sound[30000 + offset] = 1
        top = FRONT.levels_db(sound)[-1]
        peaks.append(top.max() - np.median(top))
    assert min(peaks) > max(peaks) - 6 > 15


@quick
@given(st.floats(-8, 8), st.floats(-1, 1))
def test_gain_and_offset_change_nothing(log_gain, offset):
    sound = call(3)
    changed = tile_of(FRONT.levels_db((sound + offset) * 10**log_gain))
    np.testing.assert_allclose(changed, tile_of(FRONT.levels_db(sound)), atol=1)


@quick
@given(st.integers(1, 300_000))
def test_a_clip_of_any_length_gives_whole_tiles(count):
    for window in clip_windows(sea(count / 24000), FRONT):
        tile = tile_of(FRONT.levels_db(window))
        assert tile.shape == (FRONT.rows, FRONT.frames, 3)
        assert 0 <= tile.min() <= tile.max() <= 255


@quick
@given(st.lists(st.integers(0, 40)))
def test_cutting_loses_and_repeats_no_sample(sizes):
    cutter, stream = Cutter(7), np.arange(sum(sizes), dtype="f")
    windows = [
        w for block in np.split(stream, np.cumsum(sizes, dtype=int)) for w in cutter.cut(block)
    ]
    assert [len(window) for window in windows] == [7] * (len(stream) // 7)
    np.testing.assert_array_equal(np.concatenate([*windows, cutter.rest]), stream)


def test_only_a_high_and_narrow_sound_has_a_lone_pitch():
    def pitch(**options):
        return FRONT.lone_pitch_hz(FRONT.levels_db(call(3, **options)))

    assert pitch(label=HIGH, sweep=1.05) == pytest.approx(4100, rel=0.02)
    assert pitch(label=HIGH, sweep=2) == pitch(label=LOW, sweep=1) == pitch(at_s=[]) == 0


def test_a_newer_front_end_is_refused(model):
    with pytest.raises(ModelError, match="another front end"):
        FrontEnd.of(model.card.model_copy(update={"preprocessing": {"version": 2}}))
