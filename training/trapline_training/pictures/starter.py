"""The reptile starter model: EfficientNetV2-B0 from its publisher, and Trapline's own head."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from trapline.card import Card, pack
from trapline_training.network import backbones
from trapline_training.pictures.extractor import Extractor
from trapline_training.pictures.head import Head

_PARTS = Path(__file__).parent / "starter_parts"


def build() -> bytes:
    card = Card.model_validate_json((_PARTS / "card.json").read_bytes())
    size_px = int(str(card.preprocessing["size_px"]))
    extractor = Extractor.from_pretrained(backbones.find(card.backbone), size_px, quantize=True)
    with np.load(_PARTS / "head.npz") as parts:
        return pack(Head(**parts).onto(extractor.graph), card)


def save_parts(head: Head, card: Card) -> None:
    _PARTS.mkdir(exist_ok=True)
    np.savez_compressed(_PARTS / "head.npz", **asdict(head))
    (_PARTS / "card.json").write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
