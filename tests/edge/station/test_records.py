import json
from datetime import datetime, timedelta

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.needs import ROOT
from tests.support.stations import (
    CAT,
    LIZARD,
    NOTHING,
    SNAKE,
    Rig,
    SetClock,
    hub,
    journalled,
    scripted_sensor,
    sighting,
    stored,
)
from trapline.errors import ConfigError
from trapline.live import SoundAround
from trapline.messages import MAX_ALERT_BYTES, Detection
from trapline.ranges import gaps, runs
from trapline.recorder import verdict_fields
from trapline.sensing import Evidence, Observation
from trapline.taxonomy import Taxon
from trapline.terms import Level, Status
from trapline.verdict import Verdict

SCHEMA = ROOT / "docs" / "alert.schema.json"
THREE_DAYS_S = 3 * 86400


def corrections(state):
    return [record for record in journalled(state, "logs") if record["kind"] == "clock"]


def test_the_published_schema_is_current_and_fits_a_real_alert(state):
    schema = json.loads(SCHEMA.read_text())
    assert schema == Detection.model_json_schema(), "docs/messages.md says how to renew it"
    with Rig(state) as station:
        station.see()
    (alert,) = journalled(state)
    jsonschema.validate(alert, schema)
    assert (alert["scientific_name"], alert["status"]) == (SNAKE, "invasive")
    assert (alert["origin"], alert["position"]["latitude"]) == ("live", 27.9)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1, max_size=8).map(lambda text: text * 300))
def test_an_alert_is_under_1_kb_whatever_its_names(text):
    verdict = Verdict(text, 1 / 3, Level.REVIEW, text, (Taxon(text, text, text),), Status.PROTECTED)
    longest = -1.2345678901234567e-101
    alert = Detection(
        **verdict_fields(verdict, text),
        station="s" * 48,
        journal="a" * 12,
        id=f"{'a' * 12}-{2**53 - 1}",
        seq=2**53 - 1,
        origin="replay",
        visit="b" * 16,
        sense="hydrophone",
        time="2027-01-02T03:04:05.678901+05:30",
        clock_synced=False,
        position={"latitude": longest, "longitude": longest},
        evidence="withheld",
    )
    assert len(alert.encode()) < MAX_ALERT_BYTES


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 40)), st.sets(st.integers(1, 40)), st.integers(0, 45))
def test_gaps_are_exactly_the_numbers_that_no_run_covers(some, more, last):
    missing = set(range(1, last + 1)) - some - more
    assert gaps(runs(some) + runs(more), last) == runs(missing)
    assert {n for first, end in runs(missing) for n in range(first, end + 1)} == missing


def test_an_animal_that_stays_through_a_restart_gives_one_alert(state):
    clock = SetClock()
    for _ in range(2):
        station = Rig(state, clock=clock)
        for _ in range(100):
            station.see(another=False)
            station.advance(10)
        station.state.close()  # As after a kill: nothing more is written.
    assert len(journalled(state)) == 1


@pytest.mark.parametrize(
    ("label", "person", "channel", "evidence"),
    [
        (SNAKE, False, "alerts", "follows"),
        (SNAKE, True, "alerts", "withheld"),
        (LIZARD, False, "logs", "follows"),
        (CAT, False, "logs", "none"),
    ],
)
def test_only_a_watched_animals_crop_without_a_person_leaves(
    state, label, person, channel, evidence
):
    with Rig(state) as station:
        station.see(label, person=person)
        station.advance(700)
    assert journalled(state, channel)[0]["evidence"] == evidence
    assert journalled(state, "evidence") == [b"crop"] * (evidence == "follows")


@pytest.mark.parametrize(("person", "sent"), [(False, [b"crop", b"better"]), (True, [b"crop"])])
def test_a_better_crop_follows_when_the_visit_ends_unless_a_person_is_in_it(state, person, sent):
    with Rig(state) as station:
        station.see()
        station.see(another=False, sure=0.99, picture=b"better", person=person)
        station.advance(700)
    assert len(journalled(state)) == 1
    assert journalled(state, "evidence") == sent


def test_an_alert_goes_even_if_its_picture_cannot_be_made(state):
    with Rig(state) as station:
        station.see(evidence=lambda: 1 / 0)
    assert journalled(state)[0]["evidence"] == "none"


def test_visits_of_nothing_are_not_sent_and_cost_no_write_of_their_own(state):
    with Rig(state) as station:
        before = (state / "journal.db-wal").read_bytes()
        for _ in range(50):
            station.see(NOTHING)
        assert (state / "journal.db-wal").read_bytes() == before
        station.advance(900)
        count = "SELECT count(*) FROM visits WHERE empty"
        assert station.state.use(lambda journal: journal.db.execute(count).fetchone()) == (50,)
    assert {record["kind"] for record in journalled(state, "logs")} == {"effort"}


def test_the_sound_around_a_camera_alert_follows_it(state):
    heard = SoundAround(lambda time: [Evidence("flac", time.isoformat().encode())], wait_s=8)
    with Rig(state, sound_around=heard) as station:
        station.see()
        seen = station.clock.now()
        station.advance(7)
        assert len(journalled(state, "evidence")) == 1
        station.advance(1)
    assert journalled(state, "evidence")[1] == seen.isoformat().encode()


def test_a_station_that_could_never_alert_refuses_to_start(state):
    with pytest.raises(ConfigError, match=r"nothing could ever alert.*Lacertidae"):
        Rig(state, sensors=[scripted_sensor(labels=[LIZARD, NOTHING])])


def test_watched_taxa_that_the_model_cannot_name_are_listed_at_start(state, caplog):
    with caplog.at_level("INFO"), Rig(state):
        assert "Python regius" in caplog.text
        assert SNAKE not in caplog.text


def test_records_made_three_days_behind_are_corrected_once_the_clock_syncs(
    mosquitto, tmp_path, state
):
    clock = SetClock(synced=False)
    truth = clock.now() + timedelta(seconds=THREE_DAYS_S)
    with Rig(state, clock=clock) as station:
        station.see()
    with hub(tmp_path / "hub", mosquitto.url), Rig(state, mosquitto.url, clock=clock) as station:
        clock.boot_time, clock.synced = clock.boot_time + THREE_DAYS_S, True
        station.advance(1)
        station.wait_until_confirmed()
    assert journalled(state)[0]["clock_synced"] is False
    assert stored(tmp_path / "hub", "SELECT time, clock FROM visits") == [
        (truth.timestamp(), "corrected")
    ]


def test_records_of_an_earlier_boot_stay_flagged(state):
    with Rig(state, clock=SetClock(synced=False)) as station:
        station.see()
    with Rig(state, clock=SetClock(boot="second", boot_time=1_790_000_000.0)) as station:
        station.see()
    assert [alert["clock_synced"] for alert in journalled(state)] == [False, True]
    assert corrections(state) == []


def test_each_stretch_between_steps_gets_its_own_correction(state):
    clock = SetClock(synced=False)
    with Rig(state, clock=clock) as station:
        for step_s in (1000, -300):
            station.see()
            clock.boot_time += step_s
        clock.synced = True
        station.advance(1)
    found = [(c["first_seq"], c["last_seq"], c["offset_s"]) for c in corrections(state)]
    assert found == [(1, 2, 700), (3, 4, -300)]


def test_a_step_in_the_middle_of_a_visit_gives_no_second_alert(state):
    clock = SetClock(synced=False)
    with Rig(state, clock=clock) as station:
        station.see()
        read_before = Observation(clock.now(), (sighting(SNAKE, clock.now()),))
        clock.boot_time += THREE_DAYS_S
        station.take(station.post, read_before)
        station.see(another=False)
        station.advance(900)
    assert len(journalled(state)) == 1
    effort = journalled(state, "logs")[0]
    start, end = (datetime.fromisoformat(effort[key]) for key in ("start", "end"))
    assert end - start == timedelta(seconds=900)
