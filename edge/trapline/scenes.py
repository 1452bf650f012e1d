"""Full frames, which never leave the station, as files that expire."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from weakref import WeakSet

from trapline.sensing import Sighting

MIN_FREE_BYTES = 100 * 2**20
"""Scenes leave this much of the disk to the journal and the system."""
EMPTY_SCENE_EVERY = timedelta(hours=1)
"""Wind opens visits all day. A few of its frames are enough to train on, and spare the card."""
_STAMP = "%Y%m%dT%H%M%S%z"

log = logging.getLogger(__name__)


class Scenes:
    def __init__(self, folder: Path, keep: timedelta) -> None:
        self._keep = keep
        self.empty, self.others = folder / "empty", folder / "seen"
        self.size_bytes = self._measure()
        self._last_empty: datetime | None = None
        self._saved: WeakSet[Sighting] = WeakSet()

    def save(self, sighting: Sighting, name: str, now: datetime, *, empty: bool = False) -> None:
        """A scene that cannot be written is no reason to stop."""
        if not self._keep or sighting in self._saved:
            return
        if empty:
            if self._last_empty and abs(now - self._last_empty) < EMPTY_SCENE_EVERY:
                return
            self._last_empty = now
        self._saved.add(sighting)
        folder = self.empty if empty else self.others
        try:
            for scene in sighting.scene():
                folder.mkdir(parents=True, exist_ok=True)
                if shutil.disk_usage(folder).free > MIN_FREE_BYTES:
                    file = folder / f"{now:{_STAMP}}_{name}.{scene.extension}"
                    self.size_bytes += file.write_bytes(scene.data)
        except OSError as error:
            log.warning("cannot keep a full frame in %s: %s", folder, error.strerror)

    def expire(self, now: datetime) -> None:
        """Also measures again, since users delete files."""
        for file in self._files(self.empty, self.others):
            if abs(now - datetime.fromisoformat(file.name.split("_")[0])) > self._keep:
                self._delete(file)
        self.size_bytes = self._measure()

    def free(self, folder: Path, wanted_bytes: int) -> None:
        """Deletes the oldest in one of the two folders."""
        goal = self.size_bytes - wanted_bytes
        for file in self._files(folder):
            if self.size_bytes <= goal:
                break
            self._delete(file)

    def _delete(self, file: Path) -> None:
        with suppress(OSError):  # A card that has turned read-only is reported by the journal.
            size = file.stat().st_size
            file.unlink()
            self.size_bytes -= size

    def _measure(self) -> int:
        return sum(file.stat().st_size for file in self._files(self.empty, self.others))

    @staticmethod
    def _files(*folders: Path) -> Iterator[Path]:
        for folder in folders:
            yield from sorted(folder.glob(f"{'[0-9]' * 8}T{'[0-9]' * 6}[+-]{'[0-9]' * 4}_*"))
