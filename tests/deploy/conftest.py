import os
import subprocess

import pytest

from tests.support.needs import ROOT

# All that would change the real system. Each only notes that it was called.
NOTED = ("apt-get", "systemctl", "useradd", "userdel", "groupadd", "chown", "getent", "sync")


class Prefix:
    """A folder that the scripts take for the root of a system."""

    def __init__(self, folder):
        self.root, self.mocks, self._log = folder / "root", folder / "mocks", folder / "calls"
        self._log.touch()
        for name in NOTED:
            self.mock(self.mocks / name)
        self.mock(self.mocks / "id", "echo 0")

    def mock(self, path, body=""):
        self.write(path, f'#!/bin/bash\necho "{path.name} $*" >> "{self._log}"\n{body}\n')
        path.chmod(0o755)

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    @property
    def calls(self):
        return self._log.read_text().splitlines()

    def run(self, script, *arguments):
        path = f"{self.mocks}:{os.environ['PATH']}"
        environment = os.environ | {"TRAPLINE_ROOT": str(self.root), "PATH": path}
        command = [ROOT / "deploy" / script, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture
def prefix(tmp_path):
    return Prefix(tmp_path)
