from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.support.collections import pictures_of, write_classes, write_sound
from tests.support.models import BLUE, GREEN, RED
from trapline.errors import InputError
from trapline_training.folds import choose_plan, deal
from trapline_training.groups import find_groups
from trapline_training.loading import load_dataset

pytestmark = pytest.mark.usefixtures("own_cache")


def plan_of(dataset, folds=None, seed=0):
    return choose_plan(dataset, find_groups(dataset), folds, seed)


def on_both_sides(dataset, plan, column):
    def values(indices):
        return {dataset.examples[index].columns[column] for index in indices} - {""}

    return {value for split in plan.splits for value in values(split.train) & values(split.test)}


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(2, 6))
def test_dealing_keeps_groups_whole_and_leaves_no_fold_empty(examples, count):
    labels, groups = np.array(examples).T
    folds = deal(labels, groups, count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(count, len(set(groups)))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=80), st.integers(0, 9))
def test_dealing_spreads_each_class_evenly(labels, seed):
    held = Counter(zip(labels, deal(labels, np.arange(len(labels)), 5, seed), strict=True))
    assert all(np.ptp([held[label, fold] for fold in range(5)]) <= 1 for label in labels)


def test_another_seed_gives_fresh_folds_and_the_same_seed_the_same():
    first, again, fresh = (deal([0, 1] * 20, np.arange(40), 5, seed).tolist() for seed in (0, 0, 1))
    assert first == again != fresh


def test_no_site_date_or_individual_is_split(tmp_path):
    rows = [
        {
            "label": (RED, GREEN)[n % 2],
            "site": f"S{n // 4}",
            "date": "2026-05-01" if n in (0, 39) else "",
            "individual": "scar" if n in (5, 30) else "",
        }
        for n in range(40)
    ]
    dataset = pictures_of(tmp_path, rows)
    for plan in (plan_of(dataset, seed=seed) for seed in range(3)):
        assert plan.name == "5 folds by site and date and individual"
        assert not any(on_both_sides(dataset, plan, c) for c in ("site", "date", "individual"))
        assert sorted(np.concatenate([split.test for split in plan.splits])) == list(range(40))


def test_a_blank_forms_no_group_and_spellings_form_one(tmp_path):
    sites = ["", "", "NA", "NA", "La Isleta", "la_isleta ", "", ""]
    dates = [""] * 6 + ["2026-05-01T09:30:00", "2026-05-01 17:00"]
    rows = [
        {"label": (RED, GREEN)[n % 2], "site": site, "date": date}
        for n, (site, date) in enumerate(zip(sites, dates, strict=True))
    ]
    assert find_groups(pictures_of(tmp_path, rows)).numbers.tolist() == [0, 1, 2, 3, 4, 4, 6, 6]


def test_stations_that_ran_on_the_same_days_are_still_scored_by_site(tmp_path):
    rows = [
        {"label": (RED, GREEN)[n % 2], "site": f"S{n // 4}", "date": f"D{n % 4}"} for n in range(20)
    ]
    dataset = pictures_of(tmp_path, rows)
    plan = plan_of(dataset)
    assert plan.name == "5 folds by site"
    assert not on_both_sides(dataset, plan, "site")
    assert "each date whole" in plan.notes[0]


def test_one_site_in_all_is_said_and_the_days_divide_it(tmp_path):
    rows = [{"label": (RED, GREEN)[n % 2], "site": "A", "date": f"D{n // 4}"} for n in range(12)]
    plan = plan_of(pictures_of(tmp_path, rows))
    assert plan.name == "3 folds by date"
    assert "optimistic" in plan.notes[0]


def test_without_sites_the_score_is_called_optimistic(tmp_path):
    plan = plan_of(load_dataset([write_classes(tmp_path)]))
    assert not plan.filtered
    assert "may be optimistic" in plan.notes[0]


def test_a_class_with_one_site_is_named(tmp_path):
    rows = [{"label": label, "site": site} for label in (RED, GREEN) for site in "ABC"]
    plan = plan_of(pictures_of(tmp_path, [*rows, {"label": BLUE, "site": "A"}]))
    assert plan.notes == (f"Only one site, so nothing is known of them elsewhere: {BLUE}.",)


def test_copies_stay_together_though_resized_resaved_or_mirrored(tmp_path):
    write_classes(tmp_path)
    with Image.open(tmp_path / GREEN / "0.jpg") as original:
        original.resize((200, 150)).save(tmp_path / GREEN / "larger.jpg", quality=40)
        ImageOps.mirror(original).save(tmp_path / BLUE / "mirrored.png")
    dataset = load_dataset([tmp_path])
    groups = find_groups(dataset)
    (copies,) = groups.duplicates
    assert {dataset.examples[i].path.name for i in copies} == {
        "0.jpg",
        "larger.jpg",
        "mirrored.png",
    }
    assert len(set(groups.numbers[copies])) == 1
    assert len(set(groups.numbers)) == 18


def test_a_recording_and_its_quieter_copy_at_another_rate_stay_together(tmp_path):
    paths = [write_sound(tmp_path / label / f"{n}.wav") for label in "ab" for n in range(4)]
    sound, rate_hz = soundfile.read(paths[0])
    soundfile.write(tmp_path / "a" / "copy.flac", soxr.resample(sound, rate_hz, 22050) / 2, 22050)
    dataset = load_dataset([tmp_path])
    (copies,) = find_groups(dataset).duplicates
    assert [dataset.examples[index].path.name for index in copies] == ["0.wav", "copy.flac"]


def test_a_fold_column_leaves_blank_rows_out(tmp_path):
    folds = ["1", "2", "10", "", "1", "2", "10", ""]
    rows = [{"label": (RED, GREEN)[n // 4], "fold": fold} for n, fold in enumerate(folds)]
    splits = plan_of(pictures_of(tmp_path, rows), "Fold").splits
    assert [split.test.tolist() for split in splits] == [[0, 4], [1, 5], [2, 6]]
    assert splits[0].train.tolist() == [1, 2, 5, 6]


def test_train_and_test_mean_one_split_and_the_others_fall_on_both_sides(tmp_path):
    rows = [{"label": c, "use": use} for c in (RED, GREEN) for use in ("Train", "val", "TEST", "")]
    rows += [{"label": "hose", "other": True}] * 5
    (split,) = plan_of(pictures_of(tmp_path, rows), "use").splits
    assert split.test[:2].tolist() == [2, 6]
    assert split.train[:4].tolist() == [0, 1, 4, 5]
    assert (len(split.test), len(split.train)) == (3, 8)


def test_given_folds_that_split_a_site_are_kept_and_said(tmp_path):
    rows = [{"label": c, "site": s, "fold": f} for c in (RED, GREEN) for s in "AB" for f in "12"]
    assert "flatters" in plan_of(pictures_of(tmp_path, rows), "fold").notes[0]


@pytest.mark.parametrize(
    ("folds", "cause"),
    [
        ("nest", "it has: fold, label"),
        ("fold", "gives 1 folds"),
        ("1", "2 to"),
        ("wep3", "two sites"),
    ],
)
def test_folds_that_cannot_be_made_say_why(tmp_path, folds, cause):
    dataset = pictures_of(tmp_path, [{"label": label, "fold": "1"} for label in (RED, GREEN)])
    with pytest.raises(InputError, match=cause):
        plan_of(dataset, folds)


def test_given_folds_that_part_two_copies_are_said(tmp_path):
    dataset = pictures_of(tmp_path, [{"label": c, "fold": f} for c in (RED, GREEN) for f in "12"])
    (tmp_path / "1.jpg").write_bytes((tmp_path / "0.jpg").read_bytes())
    assert "near-duplicates on both sides: 1" in plan_of(dataset, "fold").notes[-1]
