from datetime import UTC, datetime, timedelta

import pytest

from tests.support.mosquitto import Mosquitto, free_port
from tests.support.stations import LIZARD, NOTHING, SNAKE, journalled, scripted_sensor, sighting
from trapline.broker import Broker
from trapline.errors import BrokerError, ConfigError
from trapline.replay import replay
from trapline.sensing import EndOfReplay, Observation

TAKEN = datetime(2019, 5, 1, 12, tzinfo=UTC)


class Recording:
    """Each label is a scene of three frames, a second apart."""

    def __init__(self, *labels):
        self._frames = [
            Observation(time, (sighting(label, time),), new_scene=second == 0)
            for hour, label in enumerate(labels)
            for second in range(3)
            for time in [TAKEN + timedelta(hours=hour, seconds=second)]
        ]

    def open(self):
        pass

    close = open

    def read(self):
        if not self._frames:
            raise EndOfReplay
        return self._frames.pop(0)

    def examine(self, frame):
        return frame


def test_a_replay_keeps_the_time_of_capture_and_ends_once_the_broker_has_it_all(
    mosquitto, subscriber, state
):
    visits = []
    replay(
        [scripted_sensor(source=Recording(SNAKE, NOTHING, LIZARD))],
        broker=Broker.at(mosquitto.url),
        state=state,
        on_visit=lambda _sense, visit: visits.append(visit),
    )
    assert [visit.verdict.label for visit in visits if visit.closed] == [SNAKE, NOTHING, LIZARD]
    logs = subscriber.wait_for("logs", 4)
    (alert,) = subscriber.on("alerts")
    assert (datetime.fromisoformat(alert["time"]), alert["origin"]) == (TAKEN, "replay")
    assert [log["working_s"] for log in logs if log["kind"] == "effort"] == [2, 2, 2]


def test_a_second_replay_into_one_folder_starts_afresh(state):
    for _ in range(2):
        replay([scripted_sensor(source=Recording(SNAKE))], state=state)
    assert len(journalled(state)) == 2


def test_a_replay_fails_with_the_cause_when_its_alerts_cannot_arrive(tmp_path):
    def play(url, **options):
        replay([scripted_sensor(source=Recording(SNAKE), **options)], broker=Broker.at(url))

    with pytest.raises(BrokerError, match="cannot reach"):
        play(f"mqtt://127.0.0.1:{free_port()}")
    (tmp_path / "acl").write_text("topic read #\n")
    with Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/acl") as broker:
        with pytest.raises(BrokerError, match="denies publishing to trapline/replay/alerts"):
            play(broker.url)
        with pytest.raises(ConfigError, match="nothing could ever alert"):
            play(broker.url, labels=[LIZARD, NOTHING])
