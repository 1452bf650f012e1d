"""Runs `trapline hub` as a user does, on a free port and without map tiles."""

import subprocess
from contextlib import contextmanager

from tests.support.command import TRAPLINE


@contextmanager
def running_hub(folder, broker_url, *options):
    """Gives the process, with the console's address as `url`, once it hears the broker."""
    folder.mkdir(exist_ok=True)
    (folder / "hub.toml").write_text('tiles = ""\n')
    command = [*TRAPLINE, "hub", "--broker", broker_url, "--data", folder, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "storing the messages" not in said or "the console is at " not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            process.url = said.partition("the console is at ")[2].split()[0]
            yield process
        finally:
            process.terminate()
