"""A station's configuration file."""

from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from trapline.camera.settings import CameraSettings
from trapline.errors import ConfigError
from trapline.hours import HoursSetting
from trapline.hydrophone.settings import HydrophoneSettings
from trapline.messages import Position
from trapline.profile import Profile
from trapline.settings import read_toml
from trapline.terms import Sense
from trapline.times import zone_of

VERSION = 1

M = TypeVar("M", bound=BaseModel)


class PositionSettings(Position):
    model_config = ConfigDict(extra="forbid")


class CameraTable(CameraSettings):
    active_hours: tuple[HoursSetting, ...] = ()


class HydrophoneTable(HydrophoneSettings):
    active_hours: tuple[HoursSetting, ...] = ()


class Config(Profile):
    version: Literal[1] = 1
    position: PositionSettings
    timezone: str | None = None
    camera: CameraTable | None = None
    hydrophone: HydrophoneTable | None = None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Paths become absolute here, because importing lgpio may change the working folder."""
        return _anchored(read_toml(path, cls), path.absolute().parent)

    @property
    def senses(self) -> dict[Sense, CameraTable | HydrophoneTable]:
        tables = {Sense.CAMERA: self.camera, Sense.HYDROPHONE: self.hydrophone}
        return {sense: table for sense, table in tables.items() if table}

    @model_validator(mode="before")
    @classmethod
    def _is_not_newer(cls, table: Any) -> Any:
        """Comes first, since a newer file's other keys would only be called unknown."""
        if isinstance(version := table.get("version"), int) and version > VERSION:
            raise ValueError(f"version {version} is for a newer Trapline: upgrade this one")
        return table

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str | None) -> str | None:
        try:
            zone_of(name)
        except ConfigError as error:
            raise ValueError(str(error)) from error
        return name

    @model_validator(mode="after")
    def _can_sense(self) -> Self:
        if not self.senses:
            raise ValueError("a station needs a [camera] or a [hydrophone] table")
        pins = [pin.pin for table in self.senses.values() for pin in table.pins]
        if shared := next((pin for pin in pins if pins.count(pin) > 1), None):
            raise ValueError(
                f"GPIO {shared} is given to both senses: leave it to the camera, "
                "and set the hydrophone's save_around_s"
            )
        return self


def _anchored(table: M, folder: Path) -> M:
    changes: dict[str, object] = {}
    for key, value in table:
        if isinstance(value, Path):
            changes[key] = folder / value.expanduser()
        elif isinstance(value, BaseModel):
            changes[key] = _anchored(value, folder)
        elif key == "watch_list" and (Path(value).suffix or (folder / value).is_file()):
            changes[key] = str(folder / Path(value).expanduser())
    return table.model_copy(update=changes)
