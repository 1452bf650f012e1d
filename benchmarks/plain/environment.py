"""The plain build's own Python: tflite-runtime stops at Python 3.11 and numpy 1."""

import os
import subprocess
import sys
from pathlib import Path

from trapline.starters import cache_folder

FOLDER = Path(__file__).parent


def plain_python() -> Path:
    """TRAPLINE_PLAIN_PYTHON, or else an environment that is made on first use."""
    if chosen := os.environ.get("TRAPLINE_PLAIN_PYTHON"):
        return Path(chosen)
    environment = cache_folder() / "plain"
    python, uv = environment / "bin" / "python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", "3.11", environment], check=True)
    install = ["pip", "install", "--python", python, "-r", FOLDER / "requirements.txt"]
    subprocess.run([*uv, *install], check=True)
    return python
