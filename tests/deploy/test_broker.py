"""The shipped Mosquitto configuration and its script, on a real Mosquitto."""

import signal
from contextlib import closing

import pytest

from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.needs import program
from tests.support.stations import Rig, Subscriber, journalled
from trapline import link, live
from trapline.broker import Broker, Session
from trapline.errors import BrokerError
from trapline.journal import Stage
from trapline_hub.ingest.worker import Worker
from trapline_hub.store.database import Database


class Network:
    def __init__(self, prefix, folder):
        program("mosquitto_passwd")
        self._prefix, self.files = prefix, prefix.root / "etc/mosquitto/trapline"
        self.script("setup", "127.0.0.1")
        self.passwords = {name: self.script("enrol", name) for name in ("north", "south", "hub")}
        shipped = (prefix.root / "etc/mosquitto/conf.d/trapline.conf").read_text()
        settings = shipped.replace("listener 8883", "").replace(" /etc/", f" {prefix.root}/etc/")
        self.mosquitto = Mosquitto(folder, f"{settings}persistence_location {folder}/")

    def script(self, *arguments):
        result = self._prefix.run("broker.sh", *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def reload(self):
        self.mosquitto.process.send_signal(signal.SIGHUP)

    def login(self, name, password=None, **options):
        password = self.passwords[name] if password is None else password
        url = f"mqtts://{name}:{password}@127.0.0.1:{self.mosquitto.port}"
        return Broker.at(url, **{"ca_file": self.files / "ca.crt"} | options)


@pytest.fixture
def network(prefix, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "LAST_RETRY_S", 0.05)
    monkeypatch.setattr(live, "GOODBYE_PATIENCE_S", 0)
    made = Network(prefix, tmp_path)
    with made.mosquitto:
        yield made


@pytest.mark.parametrize("shared", [False, True])
def test_an_enrolled_station_reaches_the_hub_over_tls_and_gets_its_receipt(
    network, tmp_path, shared
):
    with (
        Database(tmp_path / "hub") as database,
        Worker(database, network.login("hub"), shared=shared),
        Rig(tmp_path / "state", network.login("north")) as station,
    ):
        station.see()
        station.wait_until_confirmed()
        assert station.count(Stage.CONFIRMED) == 2
    assert network.passwords["north"] not in (network.files / "passwords").read_text()


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"name": "north", "password": "guess"}, "refuses the login 'north': check the user name"),
        ({"name": "north", "password": ""}, "it has no password, so set TRAPLINE_BROKER_PASSWORD"),
        ({"name": "north", "ca_file": None}, "is not trusted"),
        ({"name": "south"}, "denies publishing to trapline/north/alerts (Not authorized)"),
    ],
)
def test_a_refusal_shows_its_cause_and_the_alert_is_kept_until_it_is_mended(
    network, tmp_path, caplog, wrong, cause
):
    state = tmp_path / "state"
    with Subscriber(network.login("hub")) as subscriber:
        with Rig(state, network.login(**wrong)) as station:
            station.see()
            wait_until(lambda: any(cause in fault for fault in station.faults))
        assert cause in caplog.text
        assert subscriber.packets == []
        with Rig(state, network.login("north")):
            assert subscriber.wait_for("alerts") == journalled(state)


def test_a_denied_alert_leaves_by_itself_once_the_acl_allows_it(network, tmp_path):
    with Rig(tmp_path / "state", network.login("south")) as station:
        station.see()
        wait_until(lambda: "ACL" in str(station.faults))
        with (network.files / "acl").open("a") as acl:
            acl.write("\nuser south\ntopic readwrite trapline/north/#\n")
        network.reload()
        wait_until(lambda: station.advance(30) and not station.count(Stage.DUE))
        wait_until(lambda: not station.faults)


def test_a_station_hears_its_own_receipts_and_nothing_of_another(network, tmp_path):
    with (
        Subscriber(network.login("south")) as south,
        Subscriber(network.login("hub")) as hub,
        Rig(tmp_path / "state", network.login("north")) as station,
    ):
        station.see()
        hub.wait_for("evidence")
        for name in ("north", "south"):
            hub.link.client.publish(f"trapline/{name}/receipts", "{}", 1)
        south.wait_for("receipts")
    assert [topic for topic, _ in south.packets] == ["trapline/south/receipts"]


def test_revoking_a_station_throws_it_out_and_leaves_the_others(network):
    with closing(network.login("north").connect(Session("north"))) as connection:
        network.script("revoke", "north")
        network.reload()
        assert connection.lost.wait(60)
    with pytest.raises(BrokerError, match="refuses the login"):
        network.login("north").connect(Session("north"))
    network.login("south").connect(Session("south")).close()


def test_setting_up_again_keeps_the_authority_and_the_logins(network):
    def kept():
        return [(network.files / name).read_bytes() for name in ("ca.crt", "passwords")]

    before = kept()
    network.script("setup", "broker.example.org")
    assert kept() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("enrol", "north"), "has a login already"),
        (("enrol", "la mina/2"), "no station name"),
        (("revoke", "east"), "has no login"),
        (("setup", "two words"), "no host name"),
        (("enrol",), "usage"),
    ],
)
def test_a_mistake_at_the_script_is_named(network, prefix, arguments, cause):
    result = prefix.run("broker.sh", *arguments)
    assert (result.returncode, cause in result.stderr) == (1, True)
