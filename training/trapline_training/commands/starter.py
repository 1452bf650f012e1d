import logging
from pathlib import Path
from typing import Annotated

import typer

from trapline.saving import write_whole
from trapline.terms import Sense
from trapline_training.starters import starter_path

logger = logging.getLogger(__name__)


def starter(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    sense: Annotated[Sense, typer.Argument(help="Reptiles, or marine mammals.")] = Sense.CAMERA,
) -> None:
    """Save a starter model as a file, to copy to a station."""
    write_whole(output, starter_path(sense).read_bytes())
    logger.info("Wrote %s (%.1f MB)", output, output.stat().st_size / 1e6)
