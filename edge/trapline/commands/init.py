"""`trapline init`"""

import json
import socket
import sys
import tomllib
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from trapline.commands.broker_options import BROKER_HELP, CaFileOption
from trapline.commands.config_option import DEFAULT_CONFIG, ConfigOption
from trapline.config import VERSION, Config
from trapline.errors import ConfigError
from trapline.profile import Budget
from trapline.settings import describe
from trapline.terms import Sense
from trapline.watchlist import DEFAULT_LIST

_ANYWHERE = {"latitude": 0, "longitude": 0}
_Degrees = Annotated[float | None, typer.Option(help="WGS 84, in decimal degrees.")]


def init(
    config: ConfigOption = DEFAULT_CONFIG,
    name: Annotated[str | None, typer.Option(help="Default: the host name.")] = None,
    title: Annotated[str | None, typer.Option(help="What people call the place.")] = None,
    latitude: _Degrees = None,
    longitude: _Degrees = None,
    broker: Annotated[str, typer.Option(metavar="URL", help=BROKER_HELP)] = "mqtt://localhost",
    password_file: Annotated[Path | None, typer.Option(help="Holds the broker password.")] = None,
    ca_file: CaFileOption = None,
    camera: Annotated[bool, typer.Option(help="Whether the station has one.")] = True,
    source: Annotated[str, typer.Option(help="rpicam, /dev/video0 or rtsp://...")] = "rpicam",
    pir: Annotated[int | None, typer.Option(help="A motion sensor's BCM pin.")] = None,
    model: Annotated[Path | None, typer.Option("--model", "-m", help="For the camera.")] = None,
    hydrophone: Annotated[bool, typer.Option(help="Whether the station has one.")] = False,
    sound_model: Annotated[Path | None, typer.Option(help="For the hydrophone.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a station's configuration."""
    if config.exists() and not force:
        raise ConfigError(f"{config} exists already: edit it, or replace it with --force")
    if sys.stdin.isatty():
        latitude = typer.prompt("Latitude", type=float) if latitude is None else latitude
        longitude = typer.prompt("Longitude", type=float) if longitude is None else longitude
    model, sound_model, password_file, ca_file = (
        _seen_from(config, path) for path in (model, sound_model, password_file, ca_file)
    )
    lines = [
        "# A Trapline station. Relative paths start at this file's folder.",
        f"version = {VERSION}",
        _key("name", name or socket.gethostname()),
        _key("title", title, "Barranco de la Mina"),
        _key("timezone", None, "Atlantic/Canary"),
        "\n[position]",
        _key("latitude", latitude, 28.0),
        _key("longitude", longitude, -15.6),
        "\n[broker]",
        _key("url", broker),
        _key("password_file", password_file, "broker-password"),
        _key("ca_file", ca_file, "ca.crt"),
        *(_camera(model, source, pir) if camera else []),
        *(_hydrophone(sound_model) if hydrophone or sound_model else []),
        "\n[budget]",
        *(_key(key, None, default) for key, default in Budget()),
    ]
    text, placed = "\n".join(lines) + "\n", None not in (latitude, longitude)
    _verify(text, placed=placed)
    config.parent.mkdir(parents=True, exist_ok=True)
    # A URL can hold a password. The service reads the file through the folder's group.
    config.touch(0o640)
    config.write_text(text, encoding="utf-8")
    first = "" if placed else "set its latitude and longitude, then "
    print(f"Wrote {config}. Next, {first}run: trapline check -c {config}")


def _camera(model: Path | None, source: str, pir: int | None) -> list[str]:
    pins = f'pins = [{{ pin = {17 if pir is None else pir}, kind = "pir" }}]'
    return [
        *_sense(Sense.CAMERA, model),
        _key("source", source),
        f"# {pins}" if pir is None else pins,
    ]


def _hydrophone(model: Path | None) -> list[str]:
    return [*_sense(Sense.HYDROPHONE, model), _key("device", None, "USB")]


def _sense(sense: Sense, model: Path | None) -> list[str]:
    return [
        f"\n[{sense}]",
        _key("model", model, f"{sense}.tflite"),
        _key("watch_list", DEFAULT_LIST[sense]),
        _key("active_hours", None, ["07:00-21:00"]),
    ]


def _key(key: str, value: object, example: object = None) -> str:
    """JSON's strings, numbers and lists are also TOML's."""
    if value is None:
        return f"# {key} = {json.dumps(example)}"
    return f"{key} = {json.dumps(value, ensure_ascii=False, default=str)}"


def _seen_from(config: Path, path: Path | None) -> Path | None:
    """What lies in the file's own folder is named relatively, so that the folder can move."""
    if path is None:
        return None
    folder, path = config.resolve().parent, path.parent.resolve() / path.name
    return path.relative_to(folder) if path.is_relative_to(folder) else path


def _verify(text: str, *, placed: bool) -> None:
    try:
        table = tomllib.loads(text)
        Config.model_validate(table if placed else table | {"position": _ANYWHERE})
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"an option cannot be written as TOML: {error}") from error
    except ValidationError as error:
        raise ConfigError(describe(error)) from error
