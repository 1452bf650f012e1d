import csv
import shutil
import socket
import ssl
import subprocess

import httpx
import pytest
import trustme

from tests.support.collections import TINTS, write_picture
from tests.support.command import rows, trapline
from tests.support.hubs import running_hub
from tests.support.models import RED
from tests.support.mosquitto import wait_until
from tests.support.needs import ROOT, program
from tests.support.wire import Caller
from trapline.broker import Broker
from trapline.errors import ConfigError
from trapline_hub.service import Hub
from trapline_hub.settings import HubSettings

UNIT = ROOT / "deploy" / "trapline-hub.service"


def fault_of(*arguments, **options):
    result = trapline(*arguments, **options)
    assert result.returncode == 1, result.stderr
    [line] = result.stderr.splitlines()
    return line


def test_the_hub_notifies_serves_and_stops_cleanly(tmp_path, mosquitto, webhook, north):
    with (
        running_hub(tmp_path / "hub", mosquitto.url, "--notify", webhook.url) as hub,
        Caller(mosquitto.url) as caller,
    ):
        caller.send(north.detection(), north.evidence())
        [notice] = wait_until(lambda: webhook.received)
        link = notice["message"].splitlines()[-1]
        assert link.startswith(hub.url)
        assert "California kingsnake" in httpx.get(link).text
        with httpx.stream("GET", f"{hub.url}/events", timeout=60) as feed:
            assert next(feed.iter_lines()).startswith("data: ")
            hub.terminate()
            assert hub.wait() == 0
        assert "Traceback" not in hub.stderr.read()


def test_the_journal_of_a_station_that_was_never_online_is_imported_once(tmp_path, colour_model):
    photo = write_picture(tmp_path / "card" / "1.jpg", TINTS[RED])
    rows("simulate", photo, "-m", colour_model, "--state", tmp_path / "state")
    hub = ("--data", tmp_path / "hub")
    assert "New visits: 1" in trapline("collect", tmp_path / "state", *hub).stdout
    assert "New visits: 0" in trapline("collect", tmp_path / "state", *hub).stdout
    trapline("export", *hub, "--format", "csv", "-o", tmp_path / "out.csv", "--origin", "replay")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["label"], row["level"]) == (RED, "alert")


def test_accounts_are_added_and_keep_their_role_with_a_new_password(tmp_path):
    account = ("account", "Ana", "--data", tmp_path)
    assert trapline(*account, "--role", "viewer", input="a long password\n").returncode == 0
    assert trapline(*account, input="another password\n").stdout == "ana\tviewer\n"
    assert "at least 10" in fault_of(*account, input="short\n")


def test_an_export_from_the_wrong_folder_says_so_and_creates_nothing(tmp_path):
    export = ("export", "--data", tmp_path / "typo", "--format", "csv", "-o", tmp_path / "out.csv")
    assert "holds no hub's data" in fault_of(*export)
    assert not list(tmp_path.iterdir())


def test_another_address_than_loopback_needs_an_account(tmp_path, mosquitto):
    with pytest.raises(ConfigError, match="needs an account"):
        Hub(tmp_path, Broker.at(mosquitto.url), host="0.0.0.0").__enter__()


def test_a_port_that_is_taken_is_named(tmp_path, mosquitto):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(ConfigError, match="in use"),
    ):
        Hub(tmp_path, Broker.at(mosquitto.url), port=taken.getsockname()[1]).__enter__()


def test_the_console_is_up_while_the_broker_is_down_and_speaks_tls(tmp_path, mosquitto):
    mosquitto.kill()
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "hub.pem")
    (tmp_path / "hub.toml").write_text('certificate = "hub.pem"\nprivate_key = "hub.pem"\n')
    with Hub(tmp_path, Broker.at(mosquitto.url)) as hub:
        assert hub.url.startswith("https://")
        wait_until(lambda: "cannot reach" in httpx.get(hub.url, verify=trust).text)


def test_one_target_may_be_written_without_brackets_by_a_windows_editor(tmp_path):
    (tmp_path / "hub.toml").write_text('notify = "json://127.0.0.1"\r\n', encoding="utf-8-sig")
    assert HubSettings.load(tmp_path).notify == ("json://127.0.0.1",)


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "hub.toml").write_text('notfy = ["json://127.0.0.1"]')
    with pytest.raises(ConfigError, match="notfy"):
        HubSettings.load(tmp_path)


def test_the_unit_is_valid_and_rated_3_or_lower(tmp_path):
    unit, analyse = tmp_path / UNIT.name, program("systemd-analyze")
    unit.write_text(
        UNIT.read_text().replace("/opt/trapline/venv/bin/trapline", shutil.which("env"))
    )
    for check in (["verify", "--man=no"], ["security", "--offline=true", "--threshold=30"]):
        result = subprocess.run([analyse, *check, unit], capture_output=True, check=False)
        assert (result.returncode, result.stderr) == (0, b"")
