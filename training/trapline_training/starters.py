"""Builds a starter model from the downloaded backbone and the project's own trained parts."""

import hashlib
import importlib
import logging
from pathlib import Path

from trapline.saving import write_whole
from trapline.starters import cache_folder
from trapline.terms import Sense

logger = logging.getLogger(__name__)

_PACKAGES = {Sense.CAMERA: "pictures", Sense.HYDROPHONE: "sound"}


def starter_path(sense: Sense) -> Path:
    """The cached file. Its name follows the trained parts, so an upgrade builds it anew."""
    package = _PACKAGES[sense]
    parts = sorted((Path(__file__).parent / package / "starter_parts").iterdir())
    digest = hashlib.sha256(b"".join(part.read_bytes() for part in parts)).hexdigest()
    path = cache_folder() / "starters" / f"{sense}-{digest[:12]}.tflite"
    if not path.exists():
        logger.info("Building the %s's starter model. This happens once.", sense)
        write_whole(path, importlib.import_module(f"{__package__}.{package}.starter").build())
    return path
