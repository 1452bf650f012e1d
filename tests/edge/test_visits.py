from datetime import UTC, datetime, timedelta

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.models import card_of
from trapline.sensing import Box, Observation, Sighting
from trapline.terms import Level
from trapline.verdict import Judge
from trapline.visits import Visits
from trapline.watchlist import WatchList

NAMES = ("Lampropeltis californiae", "Python", "Chamaeleonidae", "Lacertidae", "cat", "nothing")
KING, PYTHON, CHAMELEON, LIZARD, CAT, NOTHING = np.eye(len(NAMES))
JUDGE = Judge(card_of(*NAMES), WatchList.load("canary-islands"))
START = datetime(2027, 5, 1, 12, tzinfo=UTC)
HERE, THERE = Box(0.1, 0.1, 0.2, 0.2), Box(0.7, 0.7, 0.8, 0.8)
DAY_S = 86400


def seen(second, chances, box=HERE, **more):
    time = START + timedelta(seconds=second)
    return Observation(time, (Sighting(time, chances, box=box, **more),))


def play(observations, visits=None, *, close=True):
    visits = visits or Visits(JUDGE)
    updates = [update for each in observations for update in visits.observe(each)]
    return updates + (visits.close_all() if close else [])


def alerts(updates):
    return [u.verdict.label for u in updates if u.announce and u.verdict.level == Level.ALERT]


def test_a_clear_first_sighting_alerts_at_once():
    assert alerts(play([seen(0, KING)], close=False)) == [NAMES[0]]


def test_doubtful_sightings_alert_once_they_add_up():
    doubtful = [seen(second, 0.7 * KING + 0.3 * NOTHING) for second in range(3)]
    assert alerts(play(doubtful[:2])) == []
    assert alerts(play(doubtful)) == [NAMES[0]]


def test_one_odd_frame_of_a_cat_does_not_alert():
    assert alerts(play([seen(s, KING if s == 6 else CAT) for s in range(12)])) == []


def test_a_long_stay_with_a_restart_midway_gives_one_alert():
    first = Visits(JUDGE)
    updates = play([seen(s, KING) for s in range(100)], first, close=False)
    restarted = Visits(JUDGE, snapshot=first.snapshot())
    updates += play([seen(s, KING) for s in range(130, 230)], restarted)
    assert len(alerts(updates)) == 1
    assert {update.id for update in updates} == {updates[0].id}
    assert updates[-1].sightings == 200


def test_a_second_species_in_the_same_minute_and_place_gets_its_own_alert():
    updates = play([seen(0, KING), seen(20, CHAMELEON)])
    assert alerts(updates) == [NAMES[0], "Chamaeleonidae"]


def test_a_snake_taken_for_another_in_one_frame_is_still_one_snake():
    assert alerts(play([seen(s, PYTHON if s == 3 else KING) for s in range(8)])) == [NAMES[0]]


def test_another_snake_that_takes_its_place_alerts_too():
    updates = play([seen(s, KING if s < 5 else PYTHON) for s in range(12)])
    assert alerts(updates) == [NAMES[0], "Python"]


def test_a_snake_that_follows_a_lizard_closely_is_not_averaged_away():
    updates = play([seen(s, LIZARD if s < 20 else KING) for s in range(22)])
    assert [u.verdict.label for u in updates if u.announce] == ["Lacertidae", NAMES[0]]
    assert alerts(updates) == [NAMES[0]]


def test_a_review_that_rises_is_announced_again_under_the_same_visit():
    doubtful = 0.45 * KING + 0.55 * NOTHING
    updates = play([seen(0, doubtful), seen(25, doubtful), *(seen(s, KING) for s in (26, 27, 28))])
    news = [update for update in updates if update.announce]
    assert [update.verdict.level for update in news] == [Level.REVIEW, Level.ALERT]
    assert news[0].id == news[1].id


def test_the_best_crop_is_kept():
    sightings = [seen(s, p * KING + (1 - p) * NOTHING) for s, p in enumerate((0.85, 0.99, 0.9))]
    assert play(sightings)[-1].best is sightings[1].sightings[0]


def test_a_hose_alerts_once_in_a_month_and_hides_no_snake():
    hose, snake = np.eye(2)
    days = [seen(day * DAY_S, KING, moved=False, signature=hose) for day in range(30)]
    assert len(alerts(play(days))) == 1
    for place in (HERE, THERE):
        visitor = seen(29 * DAY_S + 5, KING, place, signature=snake)
        assert len(alerts(play([*days, visitor]))) == 2


def test_a_snake_that_returns_the_next_day_alerts_again():
    assert len(alerts(play([seen(0, KING), seen(DAY_S, KING)]))) == 2


def test_a_step_of_the_clock_does_not_split_a_visit():
    visits = Visits(JUDGE)
    updates = play([seen(0, KING)], visits, close=False)
    visits.shift(timedelta(days=3))
    assert len(alerts(updates + play([seen(3 * DAY_S + 1, KING)], visits))) == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6))
def test_every_visit_closes_once_and_its_news_only_rises(seed):
    rng = np.random.default_rng(seed)
    seconds = np.cumsum(rng.exponential(30, 40))
    updates = play(
        seen(
            s,
            rng.dirichlet(np.full(6, 0.1)),
            [HERE, THERE][rng.integers(2)],
            moved=rng.random() < 0.8,
        )
        for s in seconds
    )
    for visit in {update.id for update in updates}:
        own = [update for update in updates if update.id == visit]
        assert [update.closed for update in own] == [False] * (len(own) - 1) + [True]
        news = [update.verdict.level.urgency for update in own if update.announce]
        assert news
        assert news == sorted(set(news))
