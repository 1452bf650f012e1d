import subprocess
import sys

import pytest

from tests.support.command import trapline
from trapline import extras
from trapline.cli import COMMANDS
from trapline.errors import ConfigError


def test_help_lists_every_command_without_importing_a_library():
    command = [sys.executable, "-X", "importtime", "-m", "trapline", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f"    {name} " in result.stdout for name in COMMANDS)
    assert not any(f" {library}\n" in result.stderr for library in ("numpy", "typer", "pydantic"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_itself(name):
    result = trapline(name, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"Usage: trapline {name}")


def test_a_command_starts_no_pool_for_linear_algebra(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    threads = (
        "import atexit, os; atexit.register(lambda: print(len(os.listdir('/proc/self/task'))))"
    )
    program = f"{threads}; from trapline.cli import main; main()"
    printed = subprocess.check_output([sys.executable, "-c", program, "run", "--help"], text=True)
    assert printed.split()[-1] == "1"


def test_an_unknown_command_fails_with_the_choices():
    result = trapline("clasify")
    assert result.returncode == 2
    assert "classify" in result.stderr


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(extras.metadata, "requires", lambda _: ["absent-thing; extra == 'hub'"])
    with pytest.raises(ConfigError, match=r"pip install '\.\[hub\]'"):
        extras.load("trapline_hub:x", extra="hub", needed_by="this")
