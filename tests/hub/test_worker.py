import shutil
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.command import TRAPLINE
from tests.support.mosquitto import wait_until
from tests.support.wire import Caller, Sender
from trapline.broker import Broker
from trapline_hub import activity
from trapline_hub.ingest.worker import Worker


@pytest.fixture
def caller(mosquitto):
    with Caller(mosquitto.url) as caller:
        yield caller


@pytest.mark.parametrize("protocol", ["", "?mqtt=3.1.1"])
def test_what_comes_while_the_hub_is_off_waits_at_the_broker(
    store, mosquitto, caller, north, protocol
):
    broker = Broker.at(mosquitto.url + protocol)
    with Worker(store, broker):
        assert caller.receipt(north).stored == []
    caller.send(north.detection(), north.evidence())
    with Worker(store, broker):
        assert caller.receipt(north).stored == [(1, 2)]


def test_after_a_restore_from_backup_the_receipt_shows_the_gap(
    open_store, tmp_path, mosquitto, caller, north
):
    def serve(folder, *packets):
        with open_store(folder) as store, Worker(store, Broker.at(mosquitto.url)):
            caller.receipt(north)
            caller.send(*packets)
            return caller.receipt(north).stored

    serve(tmp_path / "hub", north.detection())
    shutil.copytree(tmp_path / "hub", tmp_path / "backup")
    later = north.detection()
    assert serve(tmp_path / "hub", later) == [(1, 2)]
    assert serve(tmp_path / "backup") == [(1, 1)]
    assert serve(tmp_path / "backup", later) == [(1, 2)]


def test_a_message_that_defeats_the_store_costs_no_other(
    store, mosquitto, caller, north, monkeypatch
):
    monkeypatch.setattr(activity.Tally, "effort", lambda *_: 1 / 0)
    with Worker(store, Broker.at(mosquitto.url)):
        caller.receipt(north)
        caller.send(north.detection(), north.effort(), north.detection())
        assert caller.receipt(north).stored == [(1, 1), (3, 3)]
    assert "could not be stored" in store.rows("set_aside")[0].reason


def test_a_huge_message_never_reaches_the_hub_and_holds_up_no_other(
    store, mosquitto, caller, north
):
    with Worker(store, Broker.at(mosquitto.url)):
        caller.receipt(north)
        large, huge = (("trapline/north/alerts", bytes(size)) for size in (2**20, 2**25))
        caller.send(huge, large, north.detection())
        assert caller.receipt(north).stored == [(1, 1)]
    assert [row.size for row in store.rows("set_aside")] == [2**20]


def test_messages_wait_while_the_database_is_down(
    open_store, tmp_path, postgres, mosquitto, caller, north
):
    with (
        open_store(tmp_path, postgres.new_database()) as store,
        Worker(store, Broker.at(mosquitto.url)) as worker,
    ):
        caller.receipt(north)
        postgres.stop()
        try:
            caller.send(north.detection())
            wait_until(lambda: worker.store_fault)
        finally:
            postgres.start()
        assert caller.receipt(north).stored == [(1, 1)]


def test_killing_one_of_two_workers_loses_nothing_and_stores_nothing_twice(
    open_store, tmp_path, postgres, mosquitto, caller
):
    url = postgres.new_database()
    senders = [Sender(f"s{number}") for number in range(10)]
    journals = {s: [p for _ in range(30) for p in (s.detection(), s.evidence())] for s in senders}
    command = [*TRAPLINE, "ingest", "--broker", mosquitto.url, "--data", tmp_path, "--shared"]
    with ExitStack() as stack:
        workers = []
        for _ in range(2):
            process = subprocess.Popen([*command, "--database", url], stderr=subprocess.PIPE)
            workers.append(stack.enter_context(process))
            stack.callback(process.kill)
        for worker in workers:
            assert b"storing" in worker.stderr.readline()
        store = stack.enter_context(open_store(tmp_path, url))
        packets = [packet for turn in zip(*journals.values(), strict=True) for packet in turn]
        caller.send(*packets[:400])
        wait_until(lambda: store.rows("detections"))
        workers[0].kill()
        caller.send(*packets[400:])
        for sender, journal in journals.items():
            caller.refill(sender, journal)
        visits = store.rows("visits")
        assert len(visits) == len(store.rows("detections")) == 300
        assert sorted(e.visit_id for e in store.rows("evidence")) == [v.id for v in visits]
        assert len(store.rows("cases")) == len(store.rows("notices")) == len(senders)
        assert sum(tally.amount for tally in store.rows("tallies") if not tally.station) == 300
