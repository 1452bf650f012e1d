"""Shows long work on standard error: a bar at a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Iterable, Iterator
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import track

logger = logging.getLogger(__name__)

T = TypeVar("T")

_LINE_EVERY_S = 30


def tracked(items: Iterable[T], task: str, count: int | None = None) -> Iterator[T]:
    """`count` is for items that do not know their number."""
    console, count = Console(stderr=True), count or length_hint(items)
    if console.is_terminal:
        yield from track(items, task, count, console=console, transient=True)
        return
    said = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - said > _LINE_EVERY_S:
            logger.info("%s: %d of %d", task, done, count)
            said = time.monotonic()
        yield item
