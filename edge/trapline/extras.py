"""Reaches code whose libraries come with an optional extra."""

import importlib
import re
from importlib import metadata
from typing import Any

from trapline.errors import ConfigError


def load(target: str, *, extra: str = "", needed_by: str) -> Any:
    """The object at `module:name`, or a fault that says what to install."""
    if extra and not _installed(extra):
        raise ConfigError(
            f"{needed_by} needs the [{extra}] extra: "
            f"in Trapline's folder, run pip install '.[{extra}]'"
        )
    module, name = target.split(":")
    return getattr(importlib.import_module(module), name)


def _installed(extra: str) -> bool:
    wanted = re.compile(rf"([\w.-]+).*extra == ['\"]{extra}['\"]")
    matches = map(wanted.match, metadata.requires("trapline") or ())
    return all(any(metadata.distributions(name=match[1])) for match in matches if match)
