from datetime import timedelta, timezone

import pytest

from tests.support.wire import GIANT_LIZARD, NOON, Sender
from trapline_hub import activity

TODAY = int(NOON.timestamp() // 86400)


def series(store, station=activity.EVERYWHERE):
    with store.reading() as db:
        return activity.series(db, station, "live", range(TODAY, TODAY + 2))


def test_visits_are_set_against_the_effort_of_their_own_sense(any_store, north):
    south = Sender("south")
    any_store.take(north.effort(hours=24, share=0.5), north.endemic(), north.endemic())
    any_store.take(south.effort(hours=12), south.effort(hours=24, sense="hydrophone"))
    any_store.take(Sender("north", "replay").endemic(), north.detection("hose", "log"))
    [lizard] = [each for each in series(any_store) if each.taxon]
    assert (lizard.taxon, lizard.visits) == (GIANT_LIZARD, [2, 0])
    assert lizard.effort_days == pytest.approx([0.75, 0.25])
    assert lizard.rate == pytest.approx(200)
    assert series(any_store, "north")[-1].rate == pytest.approx(400)


def test_a_day_is_the_stations_own_and_without_effort_there_is_no_rate(store, north):
    store.take(north.endemic(time=NOON.astimezone(timezone(timedelta(hours=13)))))
    [lizard] = series(store)
    assert (lizard.visits, lizard.rate) == ([0, 1], None)
