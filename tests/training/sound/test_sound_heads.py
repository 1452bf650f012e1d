import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from tests.support.sounds import call
from trapline.hydrophone.spectrogram import FrontEnd, over_background_db
from trapline_training.sound import views
from trapline_training.sound.detection import CALL_PRESENCE, fit_detector
from trapline_training.sound.naming import Rows, fit_names

FRONT = FrontEnd()


def sites(seed, site_spread):
    """Four classes at six sites each, where a site shifts all its examples alike."""
    centres = np.random.default_rng(0).normal(size=(4, 30)) * 0.7
    random, site = np.random.default_rng(seed), np.repeat(np.arange(24), 20)
    shifts = random.normal(size=(24, 30)) * site_spread
    features = centres[site % 4] + shifts[site] + random.normal(size=(480, 30)) * 0.5
    return Rows(features.astype("f"), site % 4, np.arange(480)), site // 4 % 3


def test_confidence_is_that_of_new_sites_and_not_of_known_ones():
    (rows, folds), (new, _) = sites(1, 1.5), sites(2, 1.5)

    def overconfidence(by_group):
        matrix = fit_names(rows, 4, by_group, rows.heaps % 3)
        answers = softmax(new.features @ matrix[:, :-1].T + matrix[:, -1], axis=1)
        return answers.max(axis=1).mean() - np.mean(answers.argmax(axis=1) == new.classes)

    assert abs(overconfidence(folds)) < 0.15 < overconfidence(rows.heaps % 3)


def test_the_alert_threshold_passes_little_unseen_noise():
    random = np.random.default_rng(0)
    is_call = np.arange(4000) % 2 == 0
    features = (random.normal(size=(4000, 20)) + is_call[:, None] * 0.9).astype("f")
    detector = fit_detector(features[:2000], is_call[:2000], np.ones(2000), np.arange(2000) % 3, 0)
    units = np.maximum(features[2000:] @ detector.hidden[:, :-1].T + detector.hidden[:, -1], 0)
    presence = expit(units @ detector.presence[0, :-1] + detector.presence[0, -1])
    alerts = presence >= CALL_PRESENCE
    assert alerts[~is_call[2000:]].mean() < 0.035
    assert alerts[is_call[2000:]].mean() > 0.7


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 2**32), st.integers(2, FRONT.window_samples))
def test_every_view_of_every_length_is_sound_that_fits_a_window(seed, count):
    random, sound = np.random.default_rng(seed), call(4, at_s=[0])[:count]
    made = views.view(sound, FRONT, random), views.background(sound, FRONT, random)
    for samples in (
        *made,
        views.generated_noise(FRONT, random),
        views.generated_call(FRONT, random),
    ):
        assert 0 < len(samples) <= FRONT.window_samples
        assert np.isfinite(FRONT.levels_db(samples)).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_view_keeps_the_call_in_its_band(seed):
    heard = views.view(call(3), FRONT, np.random.default_rng(seed))
    in_band = (FRONT.row_hz > 280) & (FRONT.row_hz < 650)
    assert over_background_db(FRONT.levels_db(heard))[in_band].max() > 12
