"""Retrains the reptile starter's committed parts: python -m trapline_training.pictures.retrain DATA

DATA holds the folders reptiles, others, snakes14 and trap.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from trapline.taxonomy import NOTHING
from trapline_training.dataset import Dataset, Example
from trapline_training.evaluation import Bench
from trapline_training.export import finished_card
from trapline_training.loading import load_dataset
from trapline_training.network.backbones import SMALL_BACKBONE
from trapline_training.pictures.learner import PictureLearner
from trapline_training.pictures.starter import save_parts
from trapline_training.recipe import RecipeOptions

OPTIONS = RecipeOptions(SMALL_BACKBONE, views=5)
FRAMES_PER_CAMERA = 40
LICENCE = (
    "Backbone: Apache-2.0 (timm). The head was fitted to public photos, most of which state no "
    "licence; it holds none of them."
)
NOTES = (
    "A starter, on EfficientNetV2-B0. Its families stand in for the Canary species, of which no "
    "usable photos were at hand. Train on your own photos before relying on it.",
    "Each class has its own look, and some labels are model-labelled, so the scores flatter.",
)


def empty_frames(data: Path) -> list[Example]:
    """Evenly through each camera's frames, so that no one view stands for all that is empty."""
    cameras: dict[str, list[Example]] = {}
    for example in load_dataset([data / "trap" / "manifest.csv"]).examples:
        if example.label == "empty":
            frame = replace(example, label=NOTHING, other=True)
            cameras.setdefault(example.columns["site"], []).append(frame)
    return [
        frame
        for frames in cameras.values()
        for frame in frames[:: -(-len(frames) // FRAMES_PER_CAMERA)]
    ]


def starter_dataset(data: Path) -> Dataset:
    photos = load_dataset([data / "reptiles"], [data / "others"])
    snakes = load_dataset([data / "snakes14"]).examples
    strangers = [replace(snake, label="other snake", other=True) for snake in snakes]
    return replace(photos, examples=(*photos.examples, *strangers, *empty_frames(data)))


def main(data: Path) -> None:
    dataset = starter_dataset(data)
    learner, bench = PictureLearner(dataset, OPTIONS), Bench(dataset)
    evaluation = bench.try_recipe("reptile-starter", learner, bench.plan(None))
    fitted = learner.fit(np.arange(len(dataset.examples)), bench.groups.numbers)
    card = finished_card("reptile-starter", fitted.card, evaluation, LICENCE)
    save_parts(fitted.head, card.model_copy(update={"notes": (*card.notes, *NOTES)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
