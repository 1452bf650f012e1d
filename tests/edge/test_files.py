from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline import files, times
from trapline.errors import ConfigError, InputError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")


def test_a_card_is_read_in_natural_order_without_its_litter(tmp_path):
    wanted = ["a b.WAV", "DCIM/9/IMG_9.JPG", "DCIM/9/img_10.jpg", "DCIM/9/ñ.MP4", "DCIM/10/1.png"]
    litter = ["DCIM/9/._IMG_9.JPG", "DCIM/Thumbs.db", ".Trashes/1.jpg", "$RECYCLE.BIN/1.jpg"]
    make(tmp_path, *litter, *reversed(wanted), "__MACOSX/a.jpg", "DCIM/9/IMG_9.THM")
    assert [str(path.relative_to(tmp_path)) for path in files.find([tmp_path])] == wanted


def test_a_link_that_leads_back_up_is_not_followed(tmp_path):
    make(tmp_path, "a/1.jpg")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert list(files.find([tmp_path])) == [tmp_path / "a" / "1.jpg"]


@pytest.mark.parametrize(("name", "cause"), [("gone.jpg", "not exist"), ("a.txt", "extension")])
def test_a_file_that_was_named_outright_is_never_passed_over(tmp_path, name, cause):
    make(tmp_path, "a.txt")
    [path] = files.find([tmp_path / name])
    with pytest.raises(InputError, match=cause):
        files.require_sense(path)


@settings(derandomize=True)
@given(st.text("aÉ_ -²٣", max_size=4), st.lists(st.integers(0, 10**9), unique=True))
def test_numbered_names_sort_by_their_numbers(prefix, numbers):
    paths = {Path(f"{prefix}_{number}.jpg"): number for number in numbers}
    assert [paths[path] for path in sorted(paths, key=files.natural_order)] == sorted(numbers)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("242A2604603691DD_20250503_031300.WAV", "2025-05-03T03:13:00"),
        ("channelA_2021-10-11_13-11-09.wav", "2021-10-11T13:11:09"),
        ("site_20200721T103355Z.wav", "2020-07-21T10:33:55+00:00"),
        ("PXL_20240101_101112345.jpg", "2024-01-01T10:11:12"),
        ("20259999_000000.jpg", None),
        ("IMG_2024.jpg", None),
    ],
)
def test_times_in_names(name, expected):
    time = times.time_in_name(Path(name))
    assert (time and time.isoformat()) == expected


@pytest.mark.parametrize(
    ("zone", "month", "offset"),
    [("Atlantic/Canary", 7, "+0100"), ("Atlantic/Canary", 1, "+0000"), ("UTC-3:30", 1, "-0330")],
)
def test_the_named_zone_applies_only_to_times_without_one(zone, month, offset):
    stated = datetime(2026, month, 1, tzinfo=UTC)
    assert f"{times.in_zone(stated.replace(tzinfo=None), times.zone_of(zone)):%z}" == offset
    assert f"{times.in_zone(stated, times.zone_of(zone)):%z}" == "+0000"


@pytest.mark.parametrize("name", ["Canarias", "Europe", "../etc", ""])
def test_an_unknown_zone_is_named(name):
    with pytest.raises(ConfigError, match="no time zone"):
        times.zone_of(name)
