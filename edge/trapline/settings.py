"""Reads a TOML file into a checked value, with faults that name the key."""

import re
import tomllib
from itertools import islice
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from trapline.errors import ConfigError
from trapline.tables import read_text

_READ_CHARACTERS = 300
_SLIPS = {
    r"=[\s\[]*[\u201c-\u201e\u2018\u2019\u00ab]|[\u201c\u201d]\]?\s*$": 'write straight quotes (")',
    r"=\s*[-+]?\d+,\d": "write a decimal point, not a comma",
    r"=\s*[\u2212\u2013]\d": "write the minus sign as a plain hyphen",
    r"=\s*[-+]?[\d.]+\s*(\u00b0|[NSEW]\b)": "write plain degrees, negative for south and west",
    r'"[^"]*\\': "write a path with /, or between single quotes",
    r"\u00a0": "it has a no-break space: type the spaces again",
    r"=\s*(?i:true|false|yes|no)\s*$": "write true or false, in lower case",
    r"=\s*[^\W\d]": "put text between quotes",
    r"^[^=\[]*[,;\t][^=]*$": "this looks like a table: write lines of key = value",
}
"""What word processors, spreadsheets and other countries' habits do to a line, and the remedy."""


class Settings(BaseModel):
    """Something that a person typed: a misspelt key is a fault, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


S = TypeVar("S", bound=Settings)


def read_toml(path: Path, kind: type[S]) -> S:
    text = read_text(path)
    try:
        return kind.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {_explain(error, text)}") from error
    except ValidationError as error:
        raise ConfigError(f"{path}: {describe(error)}") from error


def _explain(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The line itself is not shown, since it may hold a secret."""
    at = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1 if at else -1][:_READ_CHARACTERS]
    advice = (advice for pattern, advice in _SLIPS.items() if re.search(pattern, line))
    return ": ".join([str(error), *islice(advice, 1)])


def describe(error: ValidationError) -> str:
    """Every fault on one line, without the values, which may be secrets."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    )
    return "; ".join(f"{key}: {text}" if key else text for key, text in faults)
