"""Shows long work on standard error: a bar at a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

logger = logging.getLogger(__name__)

T = TypeVar("T")

_LINE_EVERY_S = 30


def tracked(items: Sequence[T], task: str) -> Iterator[T]:
    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, task, console=console, transient=True)
        return
    said = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - said > _LINE_EVERY_S:
            logger.info("%s: %d of %d", task, done, len(items))
            said = time.monotonic()
        yield item
