import gc
import weakref
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.cameras import BLUE, GREEN, RED, ground, with_animal
from trapline.camera import light

BIG_HOSE = with_animal(ground(), RED, 20, 30, side=200)
"""Large enough to be found in the whole frame."""
HOSE = with_animal(ground(), RED, 20, 30, side=120)
"""Large enough to be found in a tile."""


def decoded(evidence):
    return cv2.imdecode(np.frombuffer(evidence.data, np.uint8), cv2.IMREAD_COLOR_RGB)


def test_a_photo_that_is_clear_costs_one_inference(trap):
    trap.show(with_animal(ground(), RED, 0, 0, side=480))
    assert trap.model.inferences == 1 and len(trap.alerts) == 1


def test_the_first_frame_is_searched_tile_by_tile(trap):
    trap.show(HOSE)
    [alert] = trap.alerts
    assert not alert.best.moved and alert.best.box.area < 0.3
    assert trap.model.inferences == 7


def test_a_hint_in_a_tile_gets_a_closer_look(trap):
    trap.show(with_animal(ground(), RED, 20, 30, side=76))
    assert len(trap.alerts) == 1 and trap.model.inferences == 7 + 4


def test_a_hint_that_a_closer_look_cannot_settle_asks_for_a_review(trap):
    frame = ground()
    frame[:288, :288, 0] += 16
    trap.show(frame)
    [visit] = trap.visits.close_all()
    assert (visit.verdict.level, visit.best.moved) == ("review", False)


def test_a_pin_has_a_restless_place_examined_at_once(trap):
    trap.show(ground())
    for step in range(7):
        last = trap.show(with_animal(ground(), GREEN, 200 + 4 * step, 200))
    assert not last.sightings
    assert trap.show(with_animal(ground(), RED, 228, 200), triggered=True).sightings


def test_a_quiet_view_is_searched_only_by_the_time_lapse(trap):
    for _ in range(70):
        trap.show(ground(), after_s=9, streamed=True)
    assert trap.model.inferences == 3 * 7


def test_an_animal_that_stays_for_200_frames_alerts_once_across_a_restart(trap):
    trap.show(ground())
    for step in range(200):
        if step == 100:
            trap.restart()
        trap.show(with_animal(ground(), RED, 100 + 2 * step, 200 + step % 7))
    assert len(trap.alerts) == 1
    assert trap.model.inferences < 100


def test_an_animal_found_by_a_search_keeps_its_visit_when_it_moves(trap):
    for left in (20, 230, 440):
        trap.show(with_animal(ground(), RED, left, 30, side=120), after_s=1)
    assert len(trap.alerts) == 1


def test_an_animal_that_is_only_in_the_first_frame_of_a_burst_is_found(trap):
    trap.show(with_animal(ground(), RED, 300, 200), after_s=1)
    assert not trap.alerts
    trap.show(ground(), after_s=1)
    assert len(trap.alerts) == 1


def test_a_second_species_in_the_same_minute_gets_its_own_alert(trap):
    trap.show(ground())
    trap.show(snake := with_animal(ground(), RED, 100, 100))
    trap.show(with_animal(snake, BLUE, 400, 300))
    assert [a.verdict.label for a in trap.alerts] == ["Lampropeltis californiae", "Chamaeleonidae"]


@pytest.mark.parametrize("hose", [HOSE, BIG_HOSE])
def test_a_hose_alerts_once_in_three_days_of_changing_light_and_a_restart(trap, hose):
    slope = np.linspace(-1, 1, 640)[:, None]
    for hour in range(72):
        if hour == 30:
            trap.restart()
        gain = 0.8 + 0.2 * np.cos(hour / 4) + 0.15 * np.sin(hour / 3) * slope
        trap.show(
            (hose * gain).clip(0, 255).astype(np.uint8), after_s=3600, triggered=hour % 5 == 0
        )
    assert len(trap.alerts) == 1


@pytest.mark.parametrize("after_s", [5, 86400])
@pytest.mark.parametrize("place", [(165, 100), (500, 350)])
def test_a_hose_does_not_hide_a_snake(trap, after_s, place):
    trap.show(HOSE)
    trap.show(HOSE, after_s)
    trap.show(with_animal(HOSE, RED, *place))
    assert len(trap.alerts) == 2


def test_a_leaf_that_blows_over_a_hose_is_no_snake(trap):
    trap.show(HOSE)
    trap.show(HOSE, after_s=3600)
    for left in range(30, 120, 30):
        trap.show(with_animal(HOSE, (90, 90, 90), left, 70, side=26))
    assert len(trap.alerts) == 1


def test_without_the_change_trigger_only_a_pin_leads_to_a_look(trap_with):
    trap = trap_with(change=False, timelapse_s=0, pins=[{"pin": 17}])
    trap.show(ground())
    trap.show(snake := with_animal(ground(), RED, 300, 200))
    assert trap.model.inferences == 0
    trap.show(snake, triggered=True)
    assert len(trap.alerts) == 1


@pytest.mark.parametrize(("late_s", "alerts"), [(0.8, 1), (10, 0)])
def test_a_pin_that_fires_just_after_the_animal_left_finds_it_in_the_buffer(
    trap_with, late_s, alerts
):
    trap = trap_with(change=False, timelapse_s=0, pins=[{"pin": 17}])
    for frame in (ground(), with_animal(ground(), RED, 300, 200), ground()):
        trap.show(frame)
    trap.show(ground(), after_s=late_s, triggered=True)
    assert len(trap.alerts) == alerts


def test_the_evidence_is_the_crop_and_the_scene_is_the_frame(trap):
    trap.show(ground())
    [sighting] = trap.show(with_animal(ground(), RED, 300, 200)).sightings
    [crop], [scene] = sighting.evidence(), sighting.scene()
    assert max(decoded(crop).shape) < 90 and decoded(crop)[38, 38] == pytest.approx(RED, abs=8)
    assert decoded(scene).shape == (480, 640, 3)


def test_the_evidence_is_never_the_whole_frame(trap):
    frame = np.full((480, 640, 3), RED, np.uint8)
    frame[:40] = frame[-40:] = frame[:, :40] = frame[:, -40:] = 255
    [sighting] = trap.show(frame).sightings
    assert decoded(sighting.evidence()[0])[..., 1].max() < 100


def test_an_open_visit_holds_no_raw_frames_but_the_last_two(trap):
    trap.show(ground())
    frames = []
    for step in range(6):
        frame = with_animal(ground(), RED, 100 + 20 * step, 200)
        frames.append(weakref.ref(frame))
        trap.show(frame)
    gc.collect()
    assert trap.alerts and [ref() is not None for ref in frames] == [False] * 4 + [True] * 2


def test_a_crop_that_touches_a_person_is_marked_and_one_far_away_is_not(trap, monkeypatch):
    score = trap.model.score

    def green_is_a_person(tile):
        scores = score(tile)
        return replace(scores, person=float(scores.probabilities[1]))

    monkeypatch.setattr(trap.model, "score", green_is_a_person)
    trap.show(ground())
    person = with_animal(ground(), GREEN, 100, 100, side=160)
    trap.show(with_animal(with_animal(person, RED, 285, 200, side=40), BLUE, 520, 350))
    marked = {alert.verdict.label: alert.best.person for alert in trap.alerts}
    assert marked == {"Lampropeltis californiae": True, "Chamaeleonidae": False}


def test_a_signature_survives_the_light_and_not_another_pose():
    crop = with_animal(ground(size=(200, 200)), RED, 40, 60)
    dusk = (crop * np.linspace(0.3, 0.7, 200)[:, None]).astype(np.uint8)
    moved = with_animal(ground(size=(200, 200)), RED, 100, 90)
    assert light.signature(crop) @ light.signature(dusk) > 0.95
    assert light.signature(crop) @ light.signature(moved) < 0.7


@pytest.mark.parametrize(
    ("frame", "word"),
    [
        (ground() // 20, "dark"),
        (np.full((480, 640, 3), 150, np.uint8), "covered"),
        (cv2.GaussianBlur(ground(), (0, 0), 3) // 4 + 150, "fogged"),
    ],
)
def test_a_blind_view_is_a_fault_after_a_minute_and_until_it_clears(trap, frame, word):
    trap.show(ground())
    faults = [trap.show(frame, after_s=10).fault for _ in range(9)]
    assert faults[2] is None and word in faults[-1]
    assert trap.show(ground(), after_s=10).fault is None
