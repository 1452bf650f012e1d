"""Finds the model to use when the user names none."""

import os
from pathlib import Path

from trapline import extras
from trapline.errors import ModelError
from trapline.model import Model
from trapline.terms import Sense


def cache_folder() -> Path:
    """Holds only what can be made again: starter models, backbones, embeddings."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trapline"


def load_model(path: Path | None, sense: Sense, *, threads: int = 1) -> Model:
    """The named model, or else the starter for that sense, which is built on first use."""
    if path is None:
        build = extras.load(
            "trapline_training.starters:starter_path",
            extra="train",
            needed_by="the starter model (or name a model file with -m)",
        )
        path = build(sense)
    model = Model(path, threads=threads)
    if model.card.sense != sense:
        raise ModelError(f"{path} is a model for a {model.card.sense}, not for a {sense}")
    return model
