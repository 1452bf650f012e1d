from datetime import timedelta

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.cameras import GREEN, NOON, RED, ground, with_animal, yuv420
from trapline.camera.change import Background
from trapline.camera.frames import Frame
from trapline.camera.pictures import YuvPicture
from trapline.camera.regions import regions_of, tiles
from trapline.camera.settings import CameraSettings
from trapline.sensing import Box

Y, X = np.mgrid[:480, :640].astype(np.float32)
EARTH = np.array([1.06, 1.0, 0.94])


def lit(frame, gain):
    return (frame * gain).clip(0, 255).astype(np.uint8)


def test_a_small_animal_is_cut_out_square_with_some_context(trap):
    trap.show(ground())
    [sighting] = trap.show(with_animal(ground(), RED, 400, 300)).sightings
    left, top, right, bottom = np.array(sighting.box) * (640, 480, 640, 480)
    assert left < 400 and top < 300 and right > 460 and bottom > 360
    assert right - left == pytest.approx(bottom - top) and right - left < 90


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    left=st.integers(0, 1700),
    top=st.integers(0, 900),
    size=st.sampled_from([(200, 12), (12, 170), (90, 30)]),
    colour=st.sampled_from([RED, GREEN, (20, 20, 20)]),
)
def test_a_stream_passes_over_no_frame_in_which_a_thin_animal_has_come(left, top, size, colour):
    """The green is as bright as the ground."""
    scene = ground(size=(1920, 1080))

    def frame(after_s):
        picture = YuvPicture(yuv420(scene), 1920, 1080)
        return Frame(picture, NOON + timedelta(seconds=after_s), streamed=True, stamped=False)

    background = Background(frame(0), CameraSettings())
    scene[top : top + size[1], left : left + size[0]] = colour
    [region] = background.compare(frame(0.2))
    assert region.box.left <= left / 1920 < region.box.right


def test_an_animal_that_creeps_a_pixel_in_two_seconds_is_seen(trap):
    for step in range(400):
        trap.show(with_animal(ground(), RED, step // 4 - 59, 200), after_s=0.5)
    assert len(trap.alerts) == 1 and trap.alerts[0].best.moved


def test_two_parts_of_one_animal_are_one_region_and_two_animals_are_two(trap):
    trap.show(ground())
    frame = with_animal(with_animal(ground(), RED, 100, 100), RED, 168, 100)
    assert len(trap.show(with_animal(frame, GREEN, 450, 300)).sightings) == 2


@pytest.mark.parametrize("edge_px", [10, 150])
def test_a_passing_shadow_is_no_change(trap, edge_px):
    for step in range(30):
        shade = np.clip((200 - abs(X + Y / 3 + 300 - 45 * step)) / edge_px, 0, 1)
        trap.show(lit(ground(), 1 - 0.45 * shade[..., None]))
    assert not trap.moved


def test_an_animal_inside_a_new_shadow_is_seen(trap):
    trap.show(ground())
    shade = np.where(np.hypot(X - 320, Y - 240) < 110, 0.6, 1.0)[..., None]
    trap.show(lit(with_animal(ground(), RED, 300, 220, side=40), shade))
    assert len(trap.alerts) == 1


def test_wind_is_learnt_and_an_animal_in_it_still_counts(trap):
    def swayed(step):
        sway = 9 * np.sin(X / 50 + step * 0.9) * (Y < 240)
        return cv2.remap(ground(), X + sway, Y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)

    for step in range(60):
        trap.show(swayed(step))
    learnt = trap.model.inferences
    for step in range(60, 110):
        trap.show(swayed(step))
    assert trap.model.inferences == learnt
    for step in range(110, 113):
        trap.show(with_animal(swayed(step), RED, 300, 100))
    assert len(trap.alerts) == 1


def test_the_switch_to_infrared_is_no_change(trap):
    day = lit(ground(), np.where((ground(1) > 120), EARTH, EARTH[::-1]))
    night = lit(255 - ground(), np.exp(-np.hypot(X - 320, Y - 300) / 400)[..., None])
    for frame in (day, day, night, night, night, day, day):
        trap.show(frame)
    assert not trap.moved


def test_a_cobweb_that_glows_in_infrared_never_reaches_the_model(trap):
    trap.show(ground())
    searched = trap.model.inferences
    for step in range(40):
        strand = X - 300 - 0.3 * Y - 40 * np.sin(Y / 90 + step / 2)
        trap.show(
            (ground() + 110 * np.exp(-((strand / 7) ** 2) / 2)[..., None])
            .clip(0, 255)
            .astype(np.uint8)
        )
    assert trap.model.inferences == searched


def test_a_pale_snake_in_infrared_is_not_taken_for_a_cobweb(trap):
    trap.show(ground())
    frame = ground()
    frame[(abs(Y - 240 - 30 * np.sin(X / 25)) < 8) & (abs(X - 300) < 90)] = 215
    assert trap.show(frame).sightings


@pytest.mark.parametrize("strip_px", [22, 56])
def test_a_ticking_info_strip_is_no_change(trap, strip_px):
    for stamp in ("11:59:59 M 1/3", "12:00:00 M 2/3", "12:47:18 T 3/3"):
        frame = ground()
        frame[-strip_px:] = 0
        cv2.putText(frame, stamp, (20, 476), 0, strip_px / 40, (255, 255, 255), 2)
        trap.show(frame, after_s=1)
    assert not trap.moved


def test_a_camera_without_a_strip_watches_its_very_edge(trap):
    trap.show(ground(), stamped=False)
    frame = ground()
    frame[-20:, 300:360] = RED
    assert trap.show(frame, stamped=False).sightings


def test_a_masked_place_neither_triggers_nor_is_found_by_a_search(trap_with):
    trap = trap_with(masks=[(0, 0, 0.5, 1)])
    for left in (0, 20, 40):
        trap.show(with_animal(ground(), RED, left, 100, side=270))
    assert not trap.moved and not trap.alerts
    trap.show(with_animal(ground(), RED, 500, 100))
    assert len(trap.alerts) == 1


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 300), st.integers(0, 160), st.integers(12, 140), st.integers(3, 140))
def test_a_region_lies_in_the_frame_and_holds_what_changed(left, top, width, height):
    mask = np.zeros((180, 320), np.uint8)
    mask[top : top + height, left : left + width] = 1
    [region] = regions_of(mask, mask, frame_px=1920, min_area=1)
    changed = Box(left / 320, top / 180, min(1, (left + width) / 320), min(1, (top + height) / 180))
    assert region.box.shared_area(changed) == pytest.approx(changed.area)
    assert region.box.shared_area(Box(0, 0, 1, 1)) == pytest.approx(region.box.area)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(100, 9000), st.integers(100, 9000), st.floats(0.001, 0.999), st.floats(0.001, 0.999)
)
def test_few_tiles_cover_any_frame(width, height, x, y):
    boxes = tiles(width, height)
    assert len(boxes) <= 14
    assert any(b.left <= x <= b.right and b.top <= y <= b.bottom for b in boxes)
