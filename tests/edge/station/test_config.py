import re
from pathlib import Path

import pytest

from tests.support.needs import ROOT
from trapline.broker import PASSWORD_VARIABLE, Broker
from trapline.config import CameraTable, Config, HydrophoneTable, PositionSettings
from trapline.errors import ConfigError, TraplineError
from trapline.profile import Budget
from trapline.triggers import PinSettings
from trapline.watchlist import Rule

LEAST = 'name = "north"\n[position]\nlatitude = 27.9\nlongitude = -15.6\n[camera]\n'


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "station.toml").write_bytes(text.encode())
        return Config.from_file(tmp_path / "station.toml")

    return from_text


def test_relative_paths_start_at_the_files_folder(load, tmp_path):
    config = load(
        f'{LEAST}model = "m.tflite"\nwatch_list = "lists/mine.toml"\n[hydrophone]\n'
        '[broker]\nurl = "mqtts://example.org"\nca_file = "/etc/ca.crt"\npassword_file = "secret"'
    )
    assert (config.state, config.camera.model) == (tmp_path / "state", tmp_path / "m.tflite")
    assert config.camera.watch_list == str(tmp_path / "lists/mine.toml")
    assert config.hydrophone.watch_list == "canary-marine"
    assert config.broker.password_file == tmp_path / "secret"
    assert config.broker.ca_file == Path("/etc/ca.crt")


def test_a_file_from_a_windows_editor_reads_the_same(load):
    assert load("\ufeff" + LEAST.replace("\n", "\r\n")) == load(LEAST)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LEAST.replace("latitude = 27.9\n", ""), "position.latitude: Field required"),
        (LEAST.replace("27.9", "127.9"), "position.latitude"),
        (LEAST.replace("27.9", "27,9"), "line 3, column 14): write a decimal point"),
        (LEAST.replace("-15.6", "\u221215.6"), "plain hyphen"),
        (LEAST.replace("-15.6", "15.6\u00b0 W"), "negative for south and west"),
        (LEAST.replace('"north"', "\u201cnorth\u201d"), "straight quotes"),
        (LEAST.replace('"north"', "north"), "put text between quotes"),
        (LEAST.replace("name =", "name\u00a0="), "no-break space"),
        (f"{LEAST}sleep = True", "in lower case"),
        (f'{LEAST}model = "C:\\Users\\ana\\camera.tflite"', "write a path with /"),
        ("taxon;status\nSerpentes;invasive\n", "looks like a table"),
        (LEAST.replace("north", "La Mina/2"), "name: use up to 48 plain letters"),
        (LEAST.replace("[camera]", ""), "needs a [camera] or a [hydrophone]"),
        (f"version = 2\nnew_key = 1\n{LEAST}", "newer Trapline"),
        (f'timezone = "Canarias"\n{LEAST}', "timezone: no time zone"),
        (f"{LEAST}fsp = 5", "camera.fsp"),
        (f'{LEAST}active_hours = ["7 to 9"]', "07:00-21:30"),
        (f"{LEAST}pins = [{{pin = 4}}]\n[hydrophone]\npins = [{{pin = 4}}]", "GPIO 4 is given"),
        (f'{LEAST}[broker]\nurl = "http://me:hunter2@example.org"', "broker.url: write it as"),
        (f'{LEAST}[broker]\nurl = "mqtt://me:hunter2@example.org:port"', "broker.url"),
    ],
)
def test_a_mistake_is_named_on_one_line_without_secrets(load, text, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)) as caught:
        load(text)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "allowed", "refused"),
    [
        ("mqtt://me@example.org", False, True),
        ("mqtt://me@localhost.example.org", False, True),
        ("mqtt://me@example.org", True, False),
        ("mqtts://me@example.org", False, False),
        ("mqtt://me@localhost", False, False),
        ("mqtt://me@[::1]", False, False),
    ],
)
def test_a_password_goes_in_clear_only_on_loopback_or_on_request(
    monkeypatch, url, allowed, refused
):
    monkeypatch.setenv(PASSWORD_VARIABLE, "hunter2")
    try:
        Broker.at(url, allow_cleartext_password=allowed).verify_settings()
    except ConfigError as error:
        assert refused
        assert "in clear" in str(error)
    else:
        assert not refused


def test_a_systemd_credential_stands_in_for_a_file_that_the_service_may_not_read(
    tmp_path, monkeypatch
):
    broker = Broker.at("mqtt://me@example.org", password_file=tmp_path / "out of reach")
    with pytest.raises(TraplineError, match="cannot read"):
        broker.verify_settings()
    (tmp_path / "broker-password").write_text("hunter2\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    with pytest.raises(ConfigError, match="in clear"):
        broker.verify_settings()


def test_every_key_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    tables = (Config, PositionSettings, Broker, Budget, CameraTable, HydrophoneTable)
    fields = [
        field for table in (*tables, PinSettings, Rule) for field in table.model_fields.items()
    ]
    keys = {field.alias or name for name, field in fields}
    assert {key for key in keys if f"`{key}`" not in page and f"`[{key}]`" not in page} == set()
