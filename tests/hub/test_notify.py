import base64
from datetime import timedelta

import pytest

from tests.support.wire import NOON, Sender, jpeg
from trapline.errors import ConfigError
from trapline_hub.notify.courier import PostOffice
from trapline_hub.notify.sentry import Sentry
from trapline_hub.settings import HubSettings

CONSOLE = "http://127.0.0.1:8080"
BEAT_S = 300


class Shift:
    """The notifying half of a hub, from one start to the next, on the store's clock."""

    def __init__(self, store, *notify, escalate=()):
        settings = HubSettings(notify=notify, escalate=escalate)
        self.store, self.sentry = store, Sentry(30 * 60)
        self.post = PostOffice(store, settings, CONSOLE, lambda: store.now)
        with store.writing() as db:
            self.post.readdress(db)
        self.wait(0)

    def wait(self, seconds, fault=None):
        self.store.now += seconds
        with self.store.writing() as db:
            self.sentry.patrol(db, fault, self.store.now)
            self.post.address(db, self.store.now)
        for courier in self.post.couriers:
            courier.deliver()


@pytest.fixture
def shift(store, webhook):
    return Shift(store, webhook.url)


def test_an_alert_waits_for_its_picture_and_links_to_its_case(any_store, webhook, north):
    shift = Shift(any_store, webhook.url)
    any_store.take(north.heartbeat(title="The ravine"), north.detection())
    shift.wait(1)
    assert not webhook.received
    any_store.take(north.evidence(jpeg("blue")))
    shift.wait(1)
    shift.wait(60)
    [notice] = webhook.received
    assert notice["title"] == "Alert: California kingsnake at The ravine"
    assert notice["message"].endswith(f"{CONSOLE}/cases/{any_store.rows('cases')[0].id}")
    assert base64.b64decode(notice["attachments"][0]["base64"]) == jpeg("blue")


def test_an_alert_goes_without_a_picture_that_does_not_come(store, shift, webhook, north):
    store.take(north.detection(time=NOON - timedelta(days=3)))
    shift.wait(10)
    [notice] = webhook.received
    assert "3 days ago" in notice["message"]


def test_a_failed_notification_shows_its_cause_and_survives_a_restart(store, shift, webhook, north):
    webhook.accepts = lambda notice: False
    store.take(north.detection(), north.evidence())
    shift.wait(0)
    assert "500" in store.rows("deliveries")[0].error
    webhook.accepts = lambda notice: True
    Shift(store, webhook.url).wait(60)
    Shift(store, webhook.url).wait(60)
    assert len(webhook.received) == 1


def test_what_failed_at_a_mistyped_target_goes_to_the_mended_one(store, webhook, north):
    webhook.accepts = lambda notice: False
    store.take(north.detection(), north.evidence())
    Shift(store, f"{webhook.url}/wrong")
    webhook.accepts = lambda notice: True
    Shift(store, f"{webhook.url}/right")
    assert [notice["path"] for notice in webhook.received] == ["/right"]


def test_a_target_that_refuses_pictures_still_gets_the_words(store, shift, webhook, north):
    webhook.accepts = lambda notice: not notice["attachments"]
    store.take(north.detection(), north.evidence())
    for _ in range(3):
        shift.wait(60)
    assert len(webhook.received) == 1


def test_an_unanswered_alert_escalates_once_also_across_a_restart(any_store, webhook, north):
    targets = {"escalate": (f"{webhook.url}/chief",)}
    any_store.take(north.detection(), north.evidence())
    Shift(any_store, f"{webhook.url}/duty", **targets).wait(29 * 60)
    assert [notice["path"] for notice in webhook.received] == ["/duty"]
    shift = Shift(any_store, f"{webhook.url}/duty", **targets)
    shift.wait(60)
    shift.wait(3600)
    escalated = [n["path"] for n in webhook.received if n["title"].startswith("Still unanswered")]
    assert escalated == ["/duty", "/chief"]


def test_an_acknowledged_alert_does_not_escalate(store, shift, webhook, north):
    store.take(north.detection(), north.evidence())
    with store.desk() as desk:
        desk.acknowledge(store.rows("cases")[0].id)
    shift.wait(3600)
    assert len(webhook.received) == 1


@pytest.mark.parametrize("origin", ["replay", "test"])
def test_what_is_not_live_is_marked_and_never_escalates(store, shift, webhook, origin):
    sender = Sender(origin=origin)
    store.take(sender.heartbeat(), sender.detection())
    shift.wait(86400)
    assert webhook.titles == [f"[{origin}] Alert: California kingsnake at north"]


def test_a_station_that_stops_for_three_heartbeats_warns_once_and_once_on_its_return(
    any_store, webhook, north
):
    shift = Shift(any_store, webhook.url)
    any_store.take(north.heartbeat(), north.offline())
    shift.wait(3 * BEAT_S - 1)
    assert not webhook.received
    shift.wait(2)
    shift = Shift(any_store, webhook.url)
    shift.wait(86400)
    assert webhook.titles == ["north is silent"]
    shift.wait(1)
    for _ in range(3):
        any_store.take(north.heartbeat())
        shift.wait(BEAT_S)
    assert webhook.titles == ["north is silent", "north is back"]


def test_a_broker_outage_raises_one_warning_in_all(store, shift, webhook):
    senders = [Sender(f"s{number}") for number in range(5)]
    store.take(*(sender.heartbeat() for sender in senders))
    for _ in range(20):
        shift.wait(BEAT_S, fault="cannot reach the broker")
    for sender in senders:
        shift.wait(BEAT_S / 5)
        store.take(sender.heartbeat())
    shift.wait(BEAT_S)
    assert webhook.titles == ["The hub cannot hear the broker", "The broker is back"]


def test_stations_that_one_outage_cuts_off_are_reported_together(store, shift, webhook):
    senders = [Sender(f"s{number}") for number in range(5)]
    for turn in (*senders, *[None] * 30, *senders, *senders):
        store.take(*[turn.heartbeat()] if turn else [])
        shift.wait(BEAT_S / 5)
    assert webhook.titles == ["5 stations are silent", "5 stations are back"]


def test_a_retired_station_may_be_silent(store, shift, webhook, north):
    store.take(north.heartbeat())
    with store.desk() as desk:
        desk.retire("north")
    shift.wait(86400)
    assert not webhook.received


def test_a_sensor_fault_is_told_when_it_lasts_and_then_rests(store, shift, webhook, north):
    covered = [{"sense": "camera", "state": "fault", "fault": "the view is covered", "model": "m"}]
    for beat in range(30):
        store.take(north.heartbeat(sensors=covered))
        shift.wait(BEAT_S)
        assert len(webhook.received) == (beat >= 12)
    assert "the view is covered" in webhook.received[0]["message"]


@pytest.mark.parametrize(("reads", "safe"), [("html", "&lt;b&gt;"), ("markdown", r"\[x\]\(y\)")])
def test_markup_from_a_station_stays_text(store, webhook, north, reads, safe):
    store.take(north.detection("<b>[x](y)", scientific_name=None), north.evidence())
    Shift(store, f"{webhook.url}?format={reads}")
    [notice] = webhook.received
    assert safe in notice["message"]
    assert "<b>" not in notice["message"]


def test_a_bad_target_is_refused_without_showing_its_secret(store):
    with pytest.raises(ConfigError, match="nosuch://") as fault:
        Shift(store, "nosuch://hunter2@127.0.0.1")
    assert "hunter2" not in str(fault.value)
