"""B3's graph on random weights, as Trapline and the plain build export it."""

from pathlib import Path

import numpy as np

from tests.support.weights import write_random_b3
from trapline.card import Card, pack
from trapline.saving import write_whole
from trapline.starters import cache_folder
from trapline.taxonomy import NOTHING, shipped
from trapline.terms import Sense
from trapline_training.network import backbones
from trapline_training.network.convert import to_tflite
from trapline_training.pictures import imagenet, thresholds
from trapline_training.pictures.extractor import REVISION, Extractor
from trapline_training.pictures.head import Head
from trapline_training.pictures.labels import Labels

_FOLDER = cache_folder() / "benchmarks"
_SPECIES = ["Gallotia stehlini", "Chalcides sexlineatus", "Lampropeltis californiae", "Python"]


def _pretrained() -> backbones.Pretrained:
    weights = _FOLDER / "random-b3.safetensors"
    if not weights.exists():
        write_random_b3(weights)
    return backbones.find(backbones.DEFAULT_BACKBONE, str(weights))


def trapline_b3(size: int) -> Path:
    """Its head does all of a real one's work, and always answers "nothing"."""
    path = _FOLDER / f"trapline-b3-{size}-{REVISION}.tflite"
    if not path.exists():
        extractor = Extractor.from_pretrained(_pretrained(), size, quantize=True)
        labels = Labels.of(_SPECIES, np.zeros((len(_SPECIES), imagenet.CLASSES)), shipped())
        width = extractor.prototypes.shape[1]
        weights = np.zeros((len(labels.labels), width + 1))
        weights[labels.index[NOTHING], -1] = 3
        head = Head(
            np.zeros(width), weights, np.zeros(width + 1), labels.kinds, np.zeros(len(weights))
        )
        card = Card(
            name="random-b3",
            sense=Sense.CAMERA,
            backbone=backbones.DEFAULT_BACKBONE,
            labels=labels.labels,
            preprocessing={"size_px": size},
            thresholds=thresholds.UNTRIED,
        )
        write_whole(path, pack(head.onto(extractor.graph), card))
    return path


def plain_b3() -> Path:
    """The paper's network at 200 px, in float32."""
    path = _FOLDER / "plain-b3.tflite"
    if not path.exists():
        import keras

        layers = keras.layers
        head = [layers.GlobalAveragePooling2D(), layers.Dropout(0.2), layers.Dense(4, "softmax")]
        model = keras.Sequential([keras.Input((200, 200, 3)), _pretrained().build(200, 200), *head])
        write_whole(path, to_tflite(lambda pixels: model(pixels, training=False), (200, 200, 3)))
    return path
