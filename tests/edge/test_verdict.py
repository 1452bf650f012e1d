import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.models import card_of
from trapline.card import Thresholds
from trapline.errors import ConfigError
from trapline.terms import Level, Status
from trapline.verdict import Judge
from trapline.watchlist import WatchList

NAMES = (
    "Lampropeltis californiae", "Python", "other snake", "Chamaeleonidae", "Lacertidae",
    "Scincidae", "other lizard", "cat", "hose", "nothing", "unfamiliar",
)  # fmt: skip
CANARIES = WatchList.load("canary-islands")
JUDGE = Judge(card_of(*NAMES), CANARIES)


def chances(**given):
    return np.array([given.get(name.replace(" ", "_"), 0.0) for name in NAMES])


def watching(*rules):
    return WatchList.model_validate({"watch": rules})


def test_a_watched_species_alerts_under_its_own_name():
    verdict = JUDGE.decide(chances(Lampropeltis_californiae=0.95, nothing=0.05))
    assert (verdict.level, verdict.status) == (Level.ALERT, Status.INVASIVE)
    assert verdict.scientific_name == "Lampropeltis californiae"
    assert verdict.taxon.common_name == "California kingsnake"


def test_two_snakes_at_45_percent_each_fire_the_rule_for_snakes():
    verdict = JUDGE.decide(chances(Lampropeltis_californiae=0.45, Python=0.45, nothing=0.1))
    assert (verdict.level, verdict.label) == (Level.ALERT, "Serpentes")
    assert verdict.confidence == pytest.approx(0.9)


def test_a_family_is_never_reported_as_one_of_its_watched_species():
    verdict = JUDGE.decide(chances(Chamaeleonidae=1))
    assert (verdict.scientific_name, verdict.taxon.rank) == ("Chamaeleonidae", "family")
    assert "Chamaeleo calyptratus" in JUDGE.unnamed


@pytest.mark.parametrize(
    ("seen", "level", "label"),
    [
        ({"other_snake": 1}, Level.ALERT, "other snake"),
        ({"other_lizard": 1}, Level.REVIEW, "other lizard"),
        ({"Python": 0.6, "hose": 0.4}, Level.REVIEW, "Python"),
        ({"Lacertidae": 1}, Level.LOG, "Lacertidae"),
        ({"Lacertidae": 0.5, "Scincidae": 0.5}, Level.LOG, "Lacertilia"),
        ({"cat": 1}, Level.LOG, "cat"),
        ({"hose": 0.4, "nothing": 0.3, "cat": 0.3}, Level.LOG, "nothing"),
        ({"unfamiliar": 1}, Level.LOG, "unfamiliar"),
    ],
)
def test_levels_follow_the_canary_list(seen, level, label):
    verdict = JUDGE.decide(chances(**seen))
    assert (verdict.level, verdict.label) == (level, label)


@pytest.mark.parametrize(
    ("python", "label"), [(0.05, "Lampropeltis californiae"), (0.38, "Serpentes")]
)
def test_under_a_low_threshold_a_species_is_named_only_if_it_leads_clearly(python, label):
    judge = Judge(card_of(*NAMES, alert=0.3), CANARIES)
    verdict = judge.decide(chances(Lampropeltis_californiae=0.4, Python=python, cat=0.6 - python))
    assert (verdict.level, verdict.label) == (Level.ALERT, label)


def test_a_native_species_is_an_exception_to_the_rule_for_its_group():
    rules = watching(
        {"taxon": "snake", "status": "Invasive"}, {"taxon": "kingsnake", "status": "native"}
    )
    judge = Judge(card_of(*NAMES), rules)
    assert judge.decide(chances(Lampropeltis_californiae=1)).level == Level.LOG
    assert judge.decide(chances(Python=1)).level == Level.ALERT


def test_a_rule_s_threshold_outranks_the_taxon_s_which_outranks_the_card_s():
    snakes = Thresholds(alert=0.55, pooled=0.5, review=0.3)
    card = card_of(*NAMES, by_taxon={"Serpentes": snakes})
    python, chameleon = chances(Python=0.6, cat=0.4), chances(Chamaeleonidae=0.6, cat=0.4)
    assert Judge(card, CANARIES).decide(python).level == Level.ALERT
    assert Judge(card, CANARIES).decide(chameleon).level == Level.REVIEW
    strict = watching({"taxon": "Serpentes", "status": "invasive", "threshold": 0.7})
    assert Judge(card, strict).decide(python).level == Level.REVIEW


def test_a_model_that_could_never_alert_is_refused_with_its_labels():
    with pytest.raises(ConfigError, match=r"nothing could ever alert.*Lacertidae, cat"):
        Judge(card_of("Lacertidae", "cat"), CANARIES).require_alerts()


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0, 1))
def test_more_snake_never_withdraws_a_snake_alert(seed, share):
    before = np.random.default_rng(seed).dirichlet(np.full(len(NAMES), 0.15))
    after = (1 - share) * before + share * chances(other_snake=1)
    assert 0 <= JUDGE.decide(after).confidence <= 1
    if before[:3].sum() > 0.8:
        assert JUDGE.decide(after).level == Level.ALERT
    if JUDGE.decide(after).level == Level.ALERT:
        assert max(after[:3].sum(), after[3]) >= 0.8 - 1e-9
