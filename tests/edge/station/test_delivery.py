import gc
import os
import shutil

import psutil
import pytest

from benchmarks import faults, ninety_days
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.stations import (
    JPEG,
    LIZARD,
    Cable,
    Rig,
    SetClock,
    Subscriber,
    hub,
    journalled,
    stored,
)
from trapline.errors import BrokerError
from trapline.journal import Stage
from trapline.messages import Receipt

ALERTS = "SELECT seq FROM detections WHERE level = 'alert' ORDER BY seq"


def test_an_alert_made_without_a_broker_arrives_after_a_reboot(tmp_path, state):
    broker = Mosquitto(tmp_path)
    with Rig(state, broker.url) as station:
        station.see()
        wait_until(lambda: "cannot reach" in str(station.faults))
    with broker, Subscriber(broker.url) as subscriber, Rig(state, broker.url):
        assert subscriber.wait_for("alerts") == journalled(state)


def test_waiting_for_an_absent_broker_ends_with_the_count_and_the_cause(tmp_path, state):
    with Rig(state, Mosquitto(tmp_path).url) as station:
        station.see()
        wait_until(lambda: station.faults)
        with pytest.raises(BrokerError, match="2 messages are unsent: cannot reach"):
            station.uplink.flush(0.1)


def test_a_hundred_link_cuts_leave_capture_going_and_threads_and_files_flat(
    mosquitto, subscriber, state
):
    me, samples = psutil.Process(), []
    with Cable(mosquitto.port) as cable, Rig(state, cable.url) as station:
        for cut in range(1, 101):
            cable.cut()
            station.see()
            station.wait_until_published()
            if cut in (10, 100):
                gc.collect()
                samples.append((me.num_threads(), me.num_fds(), me.memory_info().rss / 2**20))
        wait_until(lambda: len({alert["id"] for alert in subscriber.on("alerts")}) == 100)
    threads, files, memory_mb = (late - early for early, late in zip(*samples, strict=True))
    assert threads <= 1
    assert files <= 3
    assert memory_mb < 8


def test_two_alerts_in_one_second_each_lead_to_their_own_picture(mosquitto, subscriber, state):
    with Rig(state, mosquitto.url) as station:
        station.see(picture=b"first")
        station.see(picture=b"second")
        subscriber.wait_for("evidence", 2)
    first, second = subscriber.on("alerts")
    pictures = {t.split("/")[3]: data for t, data in subscriber.packets if "/evidence/" in t}
    assert first["time"] == second["time"]
    assert pictures == {first["id"]: JPEG + b"first", second["id"]: JPEG + b"second"}


def test_a_backlog_leaves_alerts_first_then_their_pictures_then_logs(mosquitto, subscriber, state):
    with Rig(state) as station:
        station.see(LIZARD, picture=b"lizard")
        station.see(picture=b"snake")
        station.see(picture=b"snake")
    with Rig(state, mosquitto.url):
        assert subscriber.wait_for("evidence", 3) == [b"snake", b"snake", b"lizard"]
    channels = [topic.split("/")[2] for topic, _ in subscriber.packets if "status" not in topic]
    assert channels[:5] == ["alerts", "alerts", "evidence", "evidence", "logs"]


def test_without_a_hub_nothing_is_sent_twice_across_heartbeats_and_restarts(
    mosquitto, subscriber, state
):
    for _ in range(2):
        with Rig(state, mosquitto.url) as station:
            station.see()
            station.wait_until_published()
            for _ in range(3):
                beats = len(subscriber.on("status"))
                station.advance(400)
                subscriber.wait_for("status", beats + 1)
    assert subscriber.on("alerts") == journalled(state)
    assert len(subscriber.on("alerts")) == 2


@pytest.mark.parametrize("query", ["", "?mqtt=3.1.1"])
def test_what_the_broker_took_and_lost_reaches_a_hub_that_comes_later(
    mosquitto, tmp_path, state, query
):
    with Rig(state, mosquitto.url + query) as station:
        station.see()
        station.wait_until_published()
        assert station.count(Stage.CONFIRMED) == 0
        with hub(tmp_path / "hub", mosquitto.url + query):
            station.wait_until_confirmed()
    assert stored(tmp_path / "hub", ALERTS) == [(1,)]
    assert stored(tmp_path / "hub", "SELECT data FROM evidence") == [(JPEG + b"crop",)]


def test_a_hub_that_lost_its_database_is_refilled(mosquitto, tmp_path, state):
    with Rig(state, mosquitto.url) as station:
        station.see()
        with hub(tmp_path / "hub", mosquitto.url):
            station.wait_until_confirmed()
        with hub(tmp_path / "restored", mosquitto.url):
            wait_until(lambda: stored(tmp_path / "restored", ALERTS))


def test_a_receipt_even_a_late_one_recalls_only_what_went_before_its_heartbeat(
    mosquitto, subscriber, state
):
    def answer(beat, stored):
        receipt = Receipt(station="north", journal=alert["journal"], beat=beat, stored=stored)
        subscriber.link.client.publish("trapline/north/receipts", receipt.encode(), 1)

    with Rig(state, mosquitto.url) as station:
        before = subscriber.wait_for("status")[0]["beat"]
        station.see()
        (alert,) = subscriber.wait_for("alerts")
        station.wait_until_published()
        subscriber.link.client.publish("trapline/north/receipts", b"not a receipt", 1)
        answer(before, [])
        answer("unknown", [(2, 2)])
        wait_until(lambda: station.count(Stage.CONFIRMED))
        assert station.count(Stage.DUE) == 0
        assert len(subscriber.on("alerts")) == 1
        station.advance(10)
        after = subscriber.wait_for("status", 2)[-1]["beat"]
        station.advance(300)
        subscriber.wait_for("status", 3)
        answer(after, [(2, 2)])
        assert subscriber.wait_for("alerts", 2) == [alert, alert]


def test_numbers_that_the_quota_took_are_given_up_so_that_receipts_stay_small(
    mosquitto, subscriber, tmp_path, state
):
    with Rig(state, budget={"disk_mb": 10}) as station:
        for _ in range(20):
            station.see(LIZARD, picture=os.urandom(500_000), scene=list)
    with hub(tmp_path / "hub", mosquitto.url), Rig(state, mosquitto.url) as station:
        station.wait_until_confirmed()

        def is_whole():
            station.advance(300)
            return [len(receipt["stored"]) for receipt in subscriber.on("receipts")][-1:] == [1]

        wait_until(is_whole)
    assert any(message["kind"] == "dropped" for message in subscriber.on("logs"))


def test_a_card_restored_from_an_older_image_loses_no_alert_to_a_reused_number(
    mosquitto, tmp_path, state
):
    with Rig(state):
        pass
    shutil.copytree(state, tmp_path / "image")
    with hub(tmp_path / "hub", mosquitto.url):
        with Rig(state, mosquitto.url) as station:
            for _ in range(3):
                station.see()
            station.wait_until_confirmed()
        with Rig(tmp_path / "image") as station:
            station.see()
        with Rig(tmp_path / "image", mosquitto.url) as station:
            station.wait_until_confirmed()
    assert stored(tmp_path / "hub", "SELECT count(*) FROM visits") == [(4,)]


def test_the_upload_cap_spares_alerts_outlasts_a_restart_and_lifts_the_next_day(
    mosquitto, subscriber, state
):
    budget, picture = {"upload_mb_per_day": 0.1}, bytes(60_000)
    for alerts in (1, 2):
        with Rig(state, mosquitto.url, budget=budget) as station:
            station.see(picture=picture)
            subscriber.wait_for("alerts", alerts)
            wait_until(lambda: station.count(Stage.DUE) < alerts)  # noqa: B023
    with Rig(state, mosquitto.url, budget=budget) as station:
        wait_until(lambda: "upload cap" in str(station.faults))
        assert len(subscriber.on("evidence")) == 1
        station.advance(86400)
        subscriber.wait_for("evidence", 2)


def test_the_status_is_retained_and_tells_a_goodbye_from_a_lost_link(mosquitto, state):
    with Cable(mosquitto.port) as cable, Rig(state, cable.url, clock=SetClock(synced=False)):
        with Subscriber(mosquitto.url) as first:
            first.wait_for("status")
        with Subscriber(mosquitto.url) as late:
            (heartbeat,) = late.wait_for("status")
            cable.cut()
            _, will, _ = late.wait_for("status", 3)
    with Subscriber(mosquitto.url) as after:
        (goodbye,) = after.wait_for("status")
    assert heartbeat["sensors"][0]["model"] == "test@00000000"
    assert (heartbeat["clock_synced"], heartbeat["backlog"]) == (False, 0)
    assert heartbeat["disk_free_mb"] > 0
    assert (will["kind"], will["planned"], goodbye["planned"]) == ("offline", False, True)


def test_no_alert_is_lost_or_stored_twice_across_kills_and_cuts(tmp_path):
    outcome = faults.survive(tmp_path, alerts=400, kills=10, cuts=5, broker_kills=2)
    assert outcome["alerts journalled"] >= 400
    assert (outcome["lost"], outcome["pictures lost"], outcome["stored twice"]) == (0, 0, 0)


@pytest.mark.parametrize("with_hub", [True, False])
def test_days_on_end_leave_resources_flat_and_the_disk_within_its_quota(tmp_path, with_hub):
    days = ninety_days.live(tmp_path, 4, with_hub=with_hub, quota_mb=10)
    assert 5 < max(day["peak disk MB"] for day in days) <= 10
    assert days[-1]["threads"] <= days[1]["threads"] + 1
    assert days[-1]["open files"] <= days[1]["open files"] + 3
    assert days[-1]["memory MB"] < days[1]["memory MB"] + 5
    assert (days[-1]["confirmed"] > 0) == with_hub
