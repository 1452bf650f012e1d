"""Reads a TOML file into a checked value, with faults that name the key."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from trapline.errors import ConfigError
from trapline.tables import read_text


class Settings(BaseModel):
    """Something that a person typed: a misspelt key is a fault, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


S = TypeVar("S", bound=Settings)


def read_toml(path: Path, kind: type[S], context: dict[str, Any] | None = None) -> S:
    try:
        return kind.model_validate(tomllib.loads(read_text(path)), context=context)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe(error)}") from error


def describe(error: ValidationError) -> str:
    """Every fault on one line, without the values, which may be secrets."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    )
    return "; ".join(f"{key}: {text}" if key else text for key, text in faults)
