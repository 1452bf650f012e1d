"""Runs the `trapline` command as a user does."""

import json
import subprocess
import sys

TRAPLINE = [sys.executable, "-m", "trapline"]


def trapline(*arguments, **options):
    command = [*TRAPLINE, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def rows(*arguments, **options):
    """The JSON Lines of a command that must succeed."""
    result = trapline(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
