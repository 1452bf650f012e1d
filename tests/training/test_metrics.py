import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from trapline_training.answers import Answer
from trapline_training.metrics import rate, score


def answers_of(pairs, fold=0):
    return [
        Answer(index, fold, truth, False, guess, 1.0, guess, False, 0.0, False)
        for index, (truth, guess) in enumerate(pairs)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_independent_examples_get_wilsons_interval(hits):
    found = rate(hits, np.arange(len(hits)))
    expected = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_sites_that_succeed_or_fail_as_a_whole_count_as_one_example_each():
    by_site = rate([True] * 300 + [False] * 100, np.arange(400) // 100)
    of_four = rate([True] * 3 + [False], np.arange(4))
    assert (by_site.low, by_site.high) == pytest.approx((of_four.low, of_four.high))


def test_the_interval_covers_the_truth_when_sites_differ():
    rng, sites = np.random.default_rng(0), np.arange(400) // 20
    found = [rate(rng.random(400) < rng.beta(3.5, 1.5, 20)[sites], sites) for _ in range(400)]
    assert 0.92 < np.mean([r.low < 0.7 < r.high for r in found]) < 0.99


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1))
def test_precision_recall_and_f1_agree_with_scikit_learn(pairs):
    truths, guesses = zip(*pairs, strict=True)
    expected = precision_recall_fscore_support(
        truths, guesses, labels=sorted(set(truths)), average="macro", zero_division=0
    )
    found = score(answers_of(pairs), np.arange(len(pairs))).over_folds
    assert [found[name].mean for name in ("precision", "recall", "f1")] == pytest.approx(
        expected[:3]
    )


def test_two_errors_in_five_folds_of_32_give_the_papers_figure():
    answers = [
        answer
        for fold, errors in enumerate((1, 1, 0, 0, 0))
        for answer in answers_of([("a", "b")] * errors + [("a", "a")] * (32 - errors), fold)
    ]
    assert str(score(answers, np.arange(32)).over_folds["accuracy"]) == "98.75 (1.53)"
