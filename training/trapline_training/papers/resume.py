"""Keeps each finished step of a comparison, so that an interrupted one goes on where it stopped."""

import json
from collections.abc import Callable
from typing import Any

from trapline.saving import write_whole
from trapline.starters import cache_folder
from trapline_training.cache import digest

_VERSION = 1


def remembered(compute: Callable[[], Any], *key: object) -> Any:
    """`compute` gives plain JSON values, and `key` is all that they depend on."""
    path = cache_folder() / "comparisons" / f"{digest(_VERSION, *key)}.json"
    if not path.exists():
        write_whole(path, json.dumps(compute()).encode())
    return json.loads(path.read_bytes())
