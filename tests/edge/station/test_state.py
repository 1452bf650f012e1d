import os
import resource
import sqlite3
from contextlib import closing, contextmanager

import pytest

from tests.support.mosquitto import wait_until
from tests.support.stations import (
    CAT,
    LIZARD,
    NOTHING,
    Rig,
    hub,
    journalled,
    scripted_sensor,
    stored,
)
from trapline.errors import StoreError
from trapline.journal import Stage, read_messages
from trapline.replay import replay


@contextmanager
def full_disk():
    """The kernel refuses this process any write to a file."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def query(state, text):
    with closing(sqlite3.connect(state / "journal.db", isolation_level=None)) as db:
        return db.execute(text).fetchall()


def scenes(state):
    return sorted(file.parent.name for file in state.glob("scenes/*/*"))


def test_on_a_full_disk_the_station_alerts_reports_it_and_returns_to_the_disk(
    mosquitto, subscriber, tmp_path, state
):
    with Rig(state, mosquitto.url) as station:
        subscriber.wait_for("status")
        with full_disk():
            station.see()
            (alert,) = subscriber.wait_for("alerts")
            station.advance(300)
            wait_until(lambda: "cannot write the journal" in str(subscriber.on("status")))
            station.wait_until_published()
        station.advance(300)
        assert station.faults == []
        with hub(tmp_path / "hub", mosquitto.url):
            station.wait_until_confirmed()
    assert [kept["visit"] for kept in journalled(state)] == [alert["visit"]]
    assert stored(tmp_path / "hub", "SELECT visit FROM visits") == [(alert["visit"],)]


def test_a_station_that_starts_on_a_full_disk_alerts(mosquitto, subscriber, state):
    with full_disk(), Rig(state, mosquitto.url) as station:
        station.see()
        assert len(subscriber.wait_for("alerts")) == 1
        assert "cannot write the journal" in str(station.faults)


def test_an_alert_that_was_waiting_when_the_disk_filled_still_leaves(mosquitto, state):
    mosquitto.kill()
    with Rig(state, mosquitto.url) as station:
        station.see()
        with full_disk():
            station.see()
        assert station.state.use(lambda journal: journal.path) is None
        mosquitto.start()
        station.wait_until_published()
        assert station.count(Stage.PUBLISHED) == 3  # Both alerts, and the picture of the second.


def test_a_journal_of_garbage_is_kept_and_reported_and_the_station_alerts(
    mosquitto, subscriber, state
):
    state.mkdir()
    (state / "journal.db").write_bytes(garbage := os.urandom(50_000))
    with Rig(state, mosquitto.url) as station:
        station.see()
        subscriber.wait_for("alerts")
        (kept,) = state.glob("damaged-*.db")
        assert kept.name in subscriber.wait_for("status")[0]["faults"][0]
    assert kept.read_bytes() == garbage


@pytest.mark.parametrize("page", range(1, 24))
def test_whichever_page_is_damaged_a_new_alert_leaves(mosquitto, subscriber, state, page):
    with Rig(state) as station:
        for _ in range(60):
            station.see(scene=list)
    with (state / "journal.db").open("r+b") as file:
        file.seek(4096 * page)
        file.write(b"\xff" * 4096)
    with Rig(state, mosquitto.url) as station:
        station.see(sure=0.99)
        wait_until(lambda: 0.99 in [alert["confidence"] for alert in subscriber.on("alerts")])


def test_undelivered_alerts_are_rescued_from_the_sound_pages(mosquitto, subscriber, state):
    with Rig(state) as station:
        for _ in range(60):
            station.see(scene=list)
    visits = [alert["visit"] for alert in journalled(state)]
    content = bytearray((state / "journal.db").read_bytes())
    page = content.index(f'"visit":"{visits[30]}"'.encode()) // 4096 * 4096
    content[page : page + 4096] = bytes(4096)
    (state / "journal.db").write_bytes(content)
    with Rig(state, mosquitto.url) as station:
        wait_until(lambda: visits[-1] in [alert["visit"] for alert in subscriber.on("alerts")])
        assert "damaged" in str(station.faults)
    rescued = {alert["visit"] for alert in subscriber.on("alerts")}
    assert rescued == {visit for visit in visits if f'"visit":"{visit}"'.encode() in content}
    assert len(rescued) > 50


def test_under_a_50_mb_quota_empty_visits_go_first_and_undelivered_alerts_stay(state):
    def see(label, count, size):
        for _ in range(count):
            station.see(label, picture=os.urandom(size), frame=bytes(size))
            station.advance(3600)

    with Rig(state, budget={"disk_mb": 50, "keep_frames_days": 100}) as station:
        see(NOTHING, 20, 500_000)
        see(LIZARD, 20, 500_000)
        assert scenes(state).count("empty") == 20
        see("Lampropeltis californiae", 20, 500_000)
        assert query(state, "SELECT count(*) FROM visits WHERE empty") == [(0,)]
        assert scenes(state).count("empty") < 20
        assert scenes(state).count("seen") == 40
        see(LIZARD, 100, 500_000)
        assert "quota is used up" in str(station.faults)
        assert sum(file.stat().st_size for file in state.rglob("*")) <= 50 * 2**20
    pictured = {topic.split("/")[3] for topic, _ in read_messages(state) if "/evidence/" in topic}
    assert len(journalled(state)) == 20
    assert {alert["id"] for alert in journalled(state)} <= pictured


def test_full_frames_stay_on_the_station_and_expire(state):
    with Rig(state) as station:
        station.see(CAT, frame=b"the whole view")
        station.advance(100)
        assert scenes(state) == ["seen"]
        station.advance(6 * 86400)
        assert scenes(state) == ["seen"]
        station.advance(2 * 86400)
        assert scenes(state) == []
    assert b"the whole view" not in [payload for _, payload in read_messages(state)]


def test_a_renamed_station_sends_its_backlog_under_its_new_name(mosquitto, subscriber, state):
    with Rig(state) as station:
        station.see()
    with Rig(state, mosquitto.url, name="south"):
        assert subscriber.wait_for("evidence") == [b"crop"]
    assert {topic.split("/")[1] for topic, _ in subscriber.packets} == {"south"}


def test_a_second_station_on_one_folder_is_refused(state):
    with Rig(state), pytest.raises(StoreError, match="already running"):
        Rig(state)


def test_a_replay_refuses_a_live_journal(state):
    with Rig(state):
        pass
    with pytest.raises(StoreError, match="is a live journal"):
        replay([scripted_sensor()], state=state)


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 2", "newer Trapline"), ("application_id = 7", "not a Trapline journal")],
)
def test_a_newer_or_foreign_journal_is_refused_and_left_alone(state, change, cause):
    with Rig(state):
        pass
    query(state, f"PRAGMA {change}")
    for use in (Rig, lambda folder: list(read_messages(folder))):
        with pytest.raises(StoreError, match=cause):
            use(state)
    assert not list(state.glob("damaged-*"))


def test_reading_a_missing_journal_names_it_and_makes_none(tmp_path):
    with pytest.raises(StoreError, match=r"journal\.db"):
        list(read_messages(tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_flipped_bit_is_never_published_as_a_fact(mosquitto, subscriber, state):
    with Rig(state) as station:
        station.see(sure=0.91)
        station.see(sure=0.92)
    file = state / "journal.db"
    file.write_bytes(file.read_bytes().replace(b'"confidence":0.91', b'"confidence":0.11'))
    with Rig(state, mosquitto.url) as station:
        subscriber.wait_for("evidence")
        assert "damaged" in str(station.faults)
    assert [alert["confidence"] for alert in subscriber.on("alerts")] == [0.92]
