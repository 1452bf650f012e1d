import json
import random
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.wire import KINGSNAKE, NOON, Sender, jpeg
from trapline.messages import MAX_EVIDENCE_BYTES
from trapline_hub.ingest.ledger import Ledger

VISIT = "a" * 16


def test_a_message_is_stored_once_however_often_it_comes(any_store, north):
    packets = [north.detection(), north.evidence(), north.effort()]
    any_store.take(*packets, *packets)
    any_store.take(*packets)
    for table in ("detections", "visits", "evidence", "efforts", "cases", "notices"):
        assert len(any_store.rows(table)) == 1, table


def test_a_receipt_shows_the_gaps_until_they_are_filled_or_dropped(any_store, north):
    first, second, _third, fourth = (north.effort() for _ in range(4))
    [receipt] = any_store.take(first, fourth, north.heartbeat(beat="one"))
    assert (receipt.beat, receipt.stored) == ("one", [(1, 1), (4, 4)])
    [receipt] = any_store.take(second, north.dropped((3, 3)), north.heartbeat())
    assert receipt.stored == [(1, 4)]


def test_a_record_that_was_given_up_on_is_still_stored_when_it_turns_up(store, north):
    late = north.detection()
    store.take(north.dropped((1, 1)))
    store.take(late)
    assert [notice.kind for notice in store.rows("notices")] == ["alert"]


def test_a_rising_verdict_raises_its_visit_and_notifies_once(any_store, north):
    any_store.take(north.detection("Reptilia", "review", visit=VISIT))
    assert not any_store.rows("notices")
    any_store.take(north.detection(visit=VISIT))
    any_store.take(north.detection(visit=VISIT))
    [visit] = any_store.rows("visits")
    assert visit.taxon == KINGSNAKE
    assert [case.taxon for case in any_store.rows("cases") if not case.closed_at] == [KINGSNAKE]
    assert len(any_store.rows("notices")) == 1


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers())
def test_the_order_of_arrival_changes_nothing(open_store, seed):
    north, shuffler = Sender(), random.Random(seed)
    packets = [
        north.detection("Reptilia", "review", visit=VISIT, clock_synced=False),
        north.evidence(jpeg("blue")),
        north.detection(visit=VISIT, clock_synced=False),
        north.evidence(),
        north.effort(),
        north.correction(1, 5, 3 * 86400),
    ] * 2
    shuffler.shuffle(packets)
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder)) as store:
        while packets:
            size = shuffler.randint(1, 4)
            store.take(*packets[:size])
            packets = packets[size:]
        true_time = (NOON + timedelta(days=3)).timestamp()
        [visit], [effort] = store.rows("visits"), store.rows("efforts")
        assert (visit.taxon, visit.time, visit.clock) == (KINGSNAKE, true_time, "corrected")
        assert effort.start == true_time
        assert [piece.visit_id for piece in store.rows("evidence")] == [visit.id] * 2
        [case] = [case for case in store.rows("cases") if not case.closed_at]
        assert (case.id, case.last_time) == (visit.case_id, true_time)
        counted = {(t.day, t.taxon, t.amount) for t in store.rows("tallies") if t.amount}
        assert counted == {(true_time // 86400, KINGSNAKE, 1), (true_time // 86400, "", 3600)}
        assert len(store.rows("notices")) == 1


def test_a_correction_moves_only_its_own_records(any_store, north):
    any_store.take(*(north.detection(clock_synced=False) for _ in range(2)))
    any_store.take(north.correction(2, 2, 60))
    visits = sorted(any_store.rows("visits"), key=lambda visit: visit.seq)
    moved = [(visit.time - NOON.timestamp(), visit.clock) for visit in visits]
    assert moved == [(0, "unsure"), (60, "corrected")]


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 60), st.integers(0, 4))))
def test_a_ledger_holds_exactly_what_was_added_in_the_fewest_runs(runs):
    ledger = Ledger()
    for first, more in runs:
        ledger.add([(first, first + more)])
    added = {first + step for first, more in runs for step in range(more + 1)}
    assert {seq for seq in range(70) if ledger.holds(seq)} == added
    assert len(ledger.stored) == sum(seq - 1 not in added for seq in added)


def edited(packet, **changes):
    return packet[0], json.dumps(json.loads(packet[1]) | changes).encode()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda p: (p[0], p[1][:-9]), "malformed"),
        (lambda p: (p[0], b"\xff\xfe"), "malformed"),
        (lambda p: edited(p, confidence=7), "confidence"),
        (lambda p: edited(p, version=2), "upgrade the hub"),
        (lambda p: edited(p, padding="x" * 70_000), "too large"),
        (lambda p: edited(p, station="south"), "claims to be from south"),
        (lambda p: edited(p, seq=9), "its id"),
        (lambda p: edited(p, time="9999-12-31T23:00:00Z"), "year 9999"),
        (lambda p: ("trapline/north/logs", p[1]), "belongs on the channel alerts"),
        (lambda p: (f"trapline/north/evidence/{'a' * 12}-1/2.svg", b"<svg/>"), "does not end in"),
        (lambda p: (f"trapline/north/evidence/{'a' * 12}-1/2.jpg", b"<html>"), "not a jpg"),
        (lambda p: ("trapline/north/evidence/x", bytes(MAX_EVIDENCE_BYTES + 1)), "too large"),
    ],
)
def test_an_unfit_message_is_set_aside_with_its_reason_and_not_confirmed(
    store, north, spoil, reason
):
    unfit = spoil(north.detection())
    [receipt] = store.take(unfit, north.effort(), unfit, north.heartbeat())
    [aside] = store.rows("set_aside")
    assert reason in aside.reason
    assert aside.times == 2
    assert receipt.stored == [(2, 2)]
    assert not store.rows("visits")


def test_a_nul_in_a_name_costs_no_alert(any_store, north):
    any_store.take(north.detection(reason="a\0b"), north.heartbeat(title="\0"))
    assert len(any_store.rows("visits")) == 1


def test_two_stations_with_one_name_raise_one_fault_and_lose_nothing(any_store):
    twins = Sender("north"), Sender("north")
    for _ in range(4):
        for twin in twins:
            any_store.take(twin.endemic(), twin.heartbeat())
    assert [n.title for n in any_store.rows("notices")] == ["Two stations call themselves north"]
    assert len(any_store.rows("visits")) == 8


def test_a_cloned_card_that_reuses_numbers_raises_the_fault_and_loses_no_alert(store, north):
    clone = Sender("north")
    clone.journal = north.journal
    store.take(north.endemic())
    store.take(clone.detection())
    assert {notice.kind for notice in store.rows("notices")} == {"alert", "fault"}


def test_a_new_card_or_a_spell_on_a_spare_journal_is_no_fault(store, north):
    for sender in (north, Sender("north"), north, north):
        store.take(sender.heartbeat())
    assert not store.rows("notices")


def test_a_replay_does_not_speak_for_the_live_station_of_its_name(store, north):
    replay = Sender("north", "replay", position=None, title="a folder")
    store.take(north.heartbeat(title="The ravine"))
    assert store.take(replay.heartbeat(), replay.offline(planned=True))
    [station] = store.rows("stations")
    assert (station.title, station.origin, station.offline) == ("The ravine", "live", None)


def test_a_retained_heartbeat_is_answered_but_is_no_sign_of_life(store, north):
    heartbeat = north.heartbeat()
    store.take(heartbeat)
    store.now += 3600
    assert store.take(heartbeat)
    assert store.rows("stations")[0].heard_at == NOON.timestamp()


def test_a_stations_long_history_makes_its_next_messages_no_more_work(store, north):
    def steps():
        """Of SQLite's virtual machine, which do not depend on the computer."""
        counted = []
        with store.reading() as db:  # The pool hands this one connection out again.
            connection = db.connection.driver_connection
        connection.set_progress_handler(lambda: counted.append(1), 10)
        store.take(north.detection(), north.evidence(), north.effort(), north.heartbeat())
        connection.set_progress_handler(None, 0)
        return len(counted)

    store.take(north.detection(), north.evidence())
    at_first = steps()
    store.take(*(packet for _ in range(300) for packet in (north.detection(), north.evidence())))
    assert 0 < steps() < 2 * at_first
