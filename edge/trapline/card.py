"""The model card, and how it travels inside a `.tflite` file.

TFLite's convention for associated files is a zip archive appended to the graph. Every runtime
ignores it, and `unzip -p model.tflite card.json` shows it.
"""

import hashlib
import io
import zipfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from trapline.errors import ModelError
from trapline.settings import describe
from trapline.taxonomy import Lineage
from trapline.terms import Sense

_CARD_NAME = "card.json"
_TFLITE_MAGIC = b"TFL3"


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Label(_Part):
    name: str
    lineage: Lineage = Field(min_length=1)
    examples: int = 0
    """How many files taught it. Zero for a label that comes with the recipe."""


class Thresholds(_Part):
    alert: float
    """The probability from which one sighting suffices."""
    pooled: float
    """The mean probability from which several sightings of one visit suffice."""
    review: float
    """The probability from which a possible alert is worth a person's look."""
    naming_share: float = 0.55
    """Where a rule fires, a taxon is named if it holds this much of the rule's probability."""
    min_sightings: int = 1
    """How many sightings a visit needs before it may alert."""
    by_taxon: dict[str, "Thresholds"] = {}
    """Others for a taxon and all under it, where the model errs more or less often."""

    def of(self, lineage: Lineage) -> "Thresholds":
        named = (self.by_taxon.get(taxon.name) for taxon in reversed(lineage))
        return next(filter(None, named), self)


class Card(_Part):
    version: Literal[1] = 1
    name: str = Field(max_length=48)
    sense: Sense
    backbone: str
    labels: tuple[Label, ...] = Field(min_length=1)
    """In the order of the graph's first output."""
    preprocessing: dict[str, JsonValue]
    thresholds: Thresholds
    scores: dict[str, JsonValue] = {}
    data: dict[str, JsonValue] = {}
    licence: str = "unstated"
    notes: tuple[str, ...] = ()


def pack(graph: bytes, card: Card) -> bytes:
    """The bytes of a model file. The archive's comment is a digest of the graph and the card."""
    text = card.model_dump_json(indent=1).encode()
    file = io.BytesIO(graph)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_CARD_NAME), text)
        archive.comment = hashlib.sha256(graph + text).hexdigest().encode()
    return file.getvalue()


def unpack(path: Path) -> tuple[Card, str]:
    """The card and the digest of a model file, which must be whole."""
    try:
        with path.open("rb") as file:
            if file.read(8)[4:] != _TFLITE_MAGIC:
                raise ModelError(f"{path} is not a TFLite model")
            with zipfile.ZipFile(file) as archive:
                text, stated = archive.read(_CARD_NAME), archive.comment
                graph_bytes = archive.getinfo(_CARD_NAME).header_offset
            file.seek(0)
            digest = hashlib.sha256()
            while chunk := file.read(min(2**20, graph_bytes - file.tell())):
                digest.update(chunk)
            digest.update(text)
        if digest.hexdigest().encode() != stated:
            raise ModelError(f"{path} is damaged: copy it again")
        return Card.model_validate_json(text), digest.hexdigest()
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, KeyError) as error:
        raise ModelError(
            f"{path} has no Trapline model card: it is cut off, or `trapline train` did not make it"
        ) from error
    except ValidationError as error:
        raise ModelError(f"{path} has a card of another version: {describe(error)}") from error
