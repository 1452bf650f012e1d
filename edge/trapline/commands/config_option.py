"""The option that names a station's configuration."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[Path, typer.Option("--config", "-c", help="The station's TOML file.")]
DEFAULT_CONFIG = Path("station.toml")
