"""What a watcher keeps between runs: its name at the broker, and the alerts that it has shown."""

import hashlib
import itertools
import os
import secrets
from contextlib import suppress
from pathlib import Path

from trapline.errors import StoreError
from trapline.locks import lock_folder
from trapline.messages import Detection
from trapline.saving import write_whole

REMEMBERED_ALERTS = 20_000


class Bookmark:
    def __init__(self, subscription: str) -> None:
        """Watchers that run side by side get one each, or they would throw each other out."""
        home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        digest = hashlib.sha256(subscription.encode()).hexdigest()[:12]
        for number in itertools.count(1):
            folder = home / "trapline" / f"watch-{digest}-{number}"
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(StoreError):
                self._descriptor = lock_folder(folder)
                break
        self._file = folder / "shown"
        saved = self._file.read_text().split() if self._file.exists() else []
        self.client_id, *shown = saved or [f"trapline-watch-{secrets.token_hex(4)}"]
        self._shown = dict.fromkeys(shown)
        self._rewrite()

    def close(self) -> None:
        os.close(self._descriptor)

    def __contains__(self, detection: Detection) -> bool:
        return _key(detection) in self._shown

    def add(self, detection: Detection) -> None:
        self._shown[_key(detection)] = None
        with self._file.open("a") as file:
            print(_key(detection), file=file)
        if len(self._shown) > 2 * REMEMBERED_ALERTS:
            self._rewrite()

    def _rewrite(self) -> None:
        self._shown = dict.fromkeys(list(self._shown)[-REMEMBERED_ALERTS:])
        write_whole(self._file, "\n".join([self.client_id, *self._shown, ""]).encode())


def _key(detection: Detection) -> str:
    """Not the id: a record that was rescued from a damaged journal has a new one."""
    return f"{detection.station}/{detection.visit}/{detection.level}"
