"""Keeps converted backbones and embeddings, so that each is computed once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from trapline.model import CORES
from trapline.saving import write_whole
from trapline.starters import cache_folder
from trapline_training.progress import tracked

T = TypeVar("T")


def digest(*parts: object) -> str:
    """A key for bytes, files (by their content) and plain values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        else:
            whole.update(
                hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest()
            )
    return whole.hexdigest()[:32]


def cached_graph(key: str, build: Callable[[], bytes]) -> bytes:
    path = cache_folder() / "backbones" / f"{key}.tflite"
    if not path.exists():
        write_whole(path, build())
    return path.read_bytes()


def cached_vectors(
    keys: Sequence[str], items: Sequence[T], compute: Callable[[T], np.ndarray], *, task: str
) -> list[np.ndarray]:
    """Each item's flat float32 vector. Missing ones are computed on all cores, and saved."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    path = cache_folder() / "embeddings.sqlite"
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as store:
        store.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, data BLOB)"
        )
        found = {
            key: data
            for key in keys
            for (data,) in store.execute("SELECT data FROM vectors WHERE key = ?", (key,))
        }
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in found}
        for key, vector in zip(missing, _computed([*missing.values()], compute, task), strict=True):
            found[key] = vector.astype(np.float32).tobytes()
            store.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?)", (key, found[key]))
    return [np.frombuffer(found[key], np.float32) for key in keys]


def _computed(
    items: list[T], compute: Callable[[T], np.ndarray], task: str
) -> Iterator[np.ndarray]:
    with ThreadPoolExecutor(CORES) as pool:
        try:
            yield from tracked(pool.map(compute, items), task, len(items)) if items else ()
        finally:
            pool.shutdown(cancel_futures=True)
