from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.collections import write_csv
from tests.support.command import rows
from trapline.tables import read_table
from trapline_training.dataset import Example
from trapline_training.protocols import PROTOCOL_COLUMNS, build_protocols


def examples_of(classes):
    return [
        Example(Path(), f"class {label}", columns={"site": f"site {site}"})
        for label, sizes in enumerate(classes)
        for site, size in enumerate(sizes)
        for _ in range(size)
    ]


def test_the_watkins_metadata_keeps_the_papers_classes(shared_data, tmp_path):
    records = read_table(shared_data / "watkins_protocols.csv", ("species",))
    bare = [
        {k: v for k, v in r.cells.items() if k not in PROTOCOL_COLUMNS.values()} for r in records
    ]
    table, output = write_csv(tmp_path / "bare.csv", bare), tmp_path / "folds.csv"
    printed = rows("compare", table, "--write-protocols", output)
    assert [row["classes"] for row in printed] == [31, 24, 20]
    built = read_table(output, PROTOCOL_COLUMNS.values())
    for column, total in zip(PROTOCOL_COLUMNS.values(), (1645, 1320, 1081), strict=True):
        assert [bool(row[column]) for row in built] == [bool(row[column]) for row in records]
        assert sum(bool(row[column]) for row in built) == total


def test_training_takes_the_larger_of_two_sites_and_else_about_seven_tenths():
    assert Counter(build_protocols(examples_of([[1, 49]]))["wep2"]) == {"train": 49, "test": 1}
    assert Counter(build_protocols(examples_of([[50, 20, 30]]))["wep2"]) == {
        "train": 70,
        "test": 30,
    }


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.integers(1, 25), min_size=1, max_size=5), min_size=1, max_size=4))
def test_the_protocols_keep_the_papers_rules(classes):
    examples = examples_of(classes)
    built = build_protocols(examples)
    for label, sizes in enumerate(classes):
        members = [i for i, example in enumerate(examples) if example.label == f"class {label}"]
        random, split, halves = (Counter(folds[i] for i in members) for folds in built.values())
        assert len(random) == 10 if sum(sizes) >= 10 else set(random) == {""}
        assert set(split) == ({"train", "test"} if sum(sizes) >= 10 and sizes[1:] else {""})
        assert split["train"] >= split["test"]
        assert set(halves) == {""} or min(halves["1"], halves["2"]) >= 10
        for name in ("wep2", "wep3"):
            assert len({(examples[i].columns["site"], built[name][i]) for i in members}) == len(
                sizes
            )
