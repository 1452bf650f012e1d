"""Labelled files, as every recipe and every score sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from trapline.taxonomy import Taxonomy
from trapline.terms import Sense


@dataclass(frozen=True)
class Example:
    path: Path
    label: str
    """In one spelling for the whole data set."""
    other: bool = False
    """It came with `--other`: it teaches the model what is not one of its species."""
    span_s: tuple[float, float] | None = None
    """The part of a recording that a Raven table selects."""
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The manifest's row, by lower-case column name."""


@dataclass(frozen=True)
class Dataset:
    name: str
    sense: Sense
    examples: tuple[Example, ...]
    taxonomy: Taxonomy

    @property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples})
