from datetime import timedelta

import pytest

from tests.support.wire import GIANT_LIZARD, KINGSNAKE, NOON, Sender, jpeg
from trapline.errors import InputError
from trapline_hub.review import OutdatedError
from trapline_hub.terms import Outcome

VISIT = "a" * 16


def test_repeats_join_the_open_case_without_a_new_notification(any_store, north):
    any_store.take(north.detection(), north.detection())
    any_store.review("confirmed")
    any_store.take(north.detection(time=NOON + timedelta(days=1)))
    [case] = any_store.rows("cases")
    assert case.waiting
    assert [visit.case_id for visit in any_store.rows("visits")] == [case.id] * 3
    assert len(any_store.rows("notices")) == 1


def test_another_species_station_or_origin_gets_its_own_case(store, north):
    store.take(north.detection(), north.detection("Chamaeleonidae"), Sender("south").detection())
    store.take(Sender("north", "test").detection())
    assert len(store.rows("cases")) == len(store.rows("notices")) == 4


def test_an_alert_after_a_quiet_week_is_news_again(store, north):
    store.take(north.detection(), north.detection(time=NOON + timedelta(days=8)))
    assert (len(store.rows("cases")), len(store.rows("notices"))) == (1, 2)


def test_a_case_is_confirmed_assigned_and_closed_with_who_and_when(any_store, north):
    any_store.take(north.detection())
    any_store.review("confirmed")
    [case] = any_store.rows("cases")
    any_store.now += 60
    with any_store.desk("ben") as desk:
        desk.assign(case.id, "north team")
        desk.close(case.id, Outcome.CAPTURED, 1)
    history = [(a.who, a.what, a.time - NOON.timestamp()) for a in any_store.rows("actions")]
    assert history == [
        ("ana", "confirmed: California kingsnake", 0),
        ("ben", "assigned it to north team", 60),
        ("ben", "closed it: captured", 60),
    ]
    any_store.take(north.detection())
    assert [case.outcome for case in any_store.rows("cases")] == ["captured", None]
    assert len(any_store.rows("notices")) == 2


@pytest.mark.parametrize(
    ("choice", "name", "taxon", "review", "outcome"),
    [
        ("nothing", "", "nothing", "nothing", "dismissed"),
        ("relabelled", "Hose", "nothing", "nothing", "dismissed"),
        ("relabelled", "gallotia_stehlini ", GIANT_LIZARD, "relabelled", "dismissed"),
        ("relabelled", "cat", "Felis catus", "relabelled", "dismissed"),
        ("relabelled", "corn snake", "Pantherophis guttatus", "relabelled", None),
        ("relabelled", "raccoon", "raccoon", "relabelled", None),
        ("relabelled", "california kingsnake", KINGSNAKE, "confirmed", None),
        ("unsure", "", KINGSNAKE, "unsure", None),
    ],
)
def test_a_case_closes_only_when_its_review_leaves_nothing_to_act_on(
    store, north, choice, name, taxon, review, outcome
):
    store.take(north.detection())
    store.review(choice, name)
    [visit], [case] = store.rows("visits"), store.rows("cases")
    assert (visit.taxon, visit.review, case.outcome) == (taxon, review, outcome)


def test_the_stations_own_watch_list_decides_what_a_relabel_means(store, north):
    store.take(north.detection("Rodentia"), north.detection())
    snake = [visit for visit in store.rows("visits") if visit.taxon == KINGSNAKE]
    store.review("relabelled", "rodent", snake)
    assert [case.outcome for case in store.rows("cases")] == [None, None]


def test_a_slip_of_the_finger_can_be_taken_back(any_store, north):
    any_store.take(north.detection())
    any_store.review("nothing")
    any_store.review("confirmed")
    [visit], [case] = any_store.rows("visits"), any_store.rows("cases")
    assert (visit.taxon, visit.status, case.closed_at) == (KINGSNAKE, "invasive", None)
    assert {tally.amount for tally in any_store.rows("tallies")} == {1}


def test_rejecting_a_false_alert_does_not_bury_the_repeat_that_joined_it(store, north):
    store.take(north.detection())
    seen = store.rows("visits")
    store.take(north.detection())
    store.review("nothing", visits=seen)
    [case] = store.rows("cases")
    assert (case.closed_at, case.waiting, case.unanswered_since) == (None, True, store.now)


def test_nothing_is_judged_or_closed_that_the_reviewer_has_not_seen(store, north):
    store.take(north.detection(level="review", visit=VISIT))
    seen = store.rows("visits")
    store.take(north.detection(visit=VISIT), north.detection())
    with pytest.raises(OutdatedError):
        store.review("nothing", visits=seen)
    with pytest.raises(OutdatedError), store.desk() as desk:
        desk.close(seen[0].case_id, Outcome.NOT_FOUND, 1)


@pytest.mark.parametrize("choice", ["nothing", "unsure"])
def test_a_verdict_that_rises_after_a_doubtful_review_alerts(store, north, choice):
    store.take(north.detection(level="review", visit=VISIT))
    store.review(choice)
    store.take(north.detection(visit=VISIT))
    [visit] = store.rows("visits")
    assert (visit.taxon, visit.review, len(store.rows("notices"))) == (KINGSNAKE, None, 1)


@pytest.mark.parametrize("level", ["log", "review"])
def test_an_invader_that_a_reviewer_finds_opens_an_alert(any_store, north, level):
    any_store.take(north.detection("Reptilia", level, status="unknown"))
    any_store.review("relabelled", KINGSNAKE)
    [case] = [case for case in any_store.rows("cases") if not case.closed_at]
    [notice] = any_store.rows("notices")
    assert (case.taxon, case.urgency, case.unanswered_since) == (KINGSNAKE, 2, None)
    assert any_store.rows("visits")[0].urgency == 2
    assert "named by ana" in notice.body


def test_an_erased_picture_leaves_the_file_and_does_not_come_back(store, north):
    secret = jpeg() + b"a face" * 2000
    alert, picture = north.detection(), north.evidence(secret)
    store.take(alert, picture)
    with store.desk() as desk:
        desk.erase(store.rows("visits")[0].id)
    store.take(alert, picture)
    assert [piece.data for piece in store.rows("evidence")] == [None]
    store.take(north.evidence())
    assert [piece.data for piece in store.rows("evidence")] == [None, None]
    store.__exit__()
    assert not any(b"a face" in path.read_bytes() for path in store.folder.iterdir())


def test_a_relabel_needs_a_name(store, north):
    store.take(north.detection())
    with pytest.raises(InputError, match="name"):
        store.review("relabelled", " ")
