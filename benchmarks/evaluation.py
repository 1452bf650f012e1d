"""A five-fold evaluation against the paper's Keras loop, first and after adding ten photos.

    python -m benchmarks.evaluation [--threads 1] [--backbone NAME] [--per-class 40]

Both sides get the same photos, backbone and cores. Trapline's times are whole `trapline evaluate`
commands, the first from an empty cache. The Keras loop would take most of an hour, so its time is
an estimate: a few real epochs of one fold, scaled by the epochs that early stopping takes in each
fold of `--recipe paper` with B0's weights. A backbone whose weights are not on this computer runs
on random ones, which take as long.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from trapline.errors import ModelError
from trapline_training.evaluation import Bench
from trapline_training.loading import load_dataset
from trapline_training.network import backbones
from trapline_training.papers import reptile
from trapline_training.papers.bases import PAPER_SIZE_PX
from trapline_training.papers.fitting import BATCH, closed_set
from trapline_training.recipe import RecipeOptions

REPTILES = Path(__file__).parents[2] / "shared" / "data" / "reptiles"
CLASSES = ("Chamaeleonidae", "Lacertidae", "Lampropeltis_californiae", "Python")
ADDED_PHOTOS = 10
TIMED_EPOCHS = 2


def copy_photos(folder: Path, name: str, start: int, stop: int) -> None:
    (folder / name).mkdir(parents=True, exist_ok=True)
    for photo in sorted((REPTILES / name).glob("*.jpg"))[start:stop]:
        shutil.copy(photo, folder / name)


def epochs_taken(bench: Bench) -> list[int]:
    learner = reptile.ReptileLearner(bench.dataset, RecipeOptions(backbones.SMALL_BACKBONE))
    splits = bench.plan(None).splits
    return [learner.fit(split.train, bench.groups.numbers).head.epochs for split in splits]


def weights_file(name: str, folder: Path) -> tuple[Path, str]:
    try:
        return Path(str(backbones.find(name, offline=True).file)), "ImageNet"
    except ModelError:
        file = folder / "random.weights.h5"
        backbones.named(name).construct(PAPER_SIZE_PX, PAPER_SIZE_PX, top=True).save_weights(file)
        return file, "random"


def keras_seconds(bench: Bench, name: str, weights: Path, epochs: list[int]) -> float:
    """It leaves out importing TensorFlow and reading the photos, which favours Keras."""
    import keras

    dataset, split = bench.dataset, bench.plan(None).splits[0]
    pictures = np.stack([reptile.picture(example.path) for example in dataset.examples])
    card, classes = closed_set(dataset, split.train, name)
    x, held_out = pictures[split.train], reptile.validation_part(classes, 0)
    start, ends = time.perf_counter(), []
    base = backbones.find(name, str(weights)).build(PAPER_SIZE_PX, PAPER_SIZE_PX)
    base.trainable = False
    pixels = keras.Input(base.input_shape[1:])
    pooled = keras.layers.GlobalAveragePooling2D()(base(pixels, training=False))
    dropped = keras.layers.Dropout(reptile.DROPOUT)(pooled)
    model = keras.Model(pixels, keras.layers.Dense(len(card.labels), "softmax")(dropped))
    model.compile("adam", "sparse_categorical_crossentropy")
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(
        x[~held_out],
        classes[~held_out],
        batch_size=BATCH,
        epochs=1 + TIMED_EPOCHS,
        validation_data=(x[held_out], classes[held_out]),
        callbacks=[clock],
        verbose=0,
    )
    model.predict(pictures[split.test], verbose=0)
    epoch_s = float(min(np.diff(ends)))
    overhead_s = time.perf_counter() - ends[-1] + ends[0] - start - epoch_s
    return sum(overhead_s + count * epoch_s for count in epochs)


def trapline_seconds(photos: Path, recipe: str, name: str, weights: Path) -> float:
    command = [sys.executable, "-m", "trapline", "evaluate", str(photos), "--json"]
    command += ["--recipe", recipe, "--backbone", name, "--weights", str(weights)]
    cache = {"XDG_CACHE_HOME": str(photos.parent / f"cache-{recipe}")}
    start = time.perf_counter()
    subprocess.run(
        command, cwd=photos.parent, env=os.environ | cache, check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--backbone", default=backbones.DEFAULT_BACKBONE)
    parser.add_argument("--per-class", type=int, default=40)
    parser.add_argument("--recipe", action="append", choices=("paper", "default"))
    options = parser.parse_args()
    if not REPTILES.is_dir():
        sys.exit("skipped: the field data is not beside the checkout, in ../shared")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    name, recipes = options.backbone, options.recipe or ("paper", "default")
    with tempfile.TemporaryDirectory() as scratch:
        photos = Path(scratch, "photos")
        for label in CLASSES:
            copy_photos(photos, label, 0, options.per_class)
        bench = Bench(load_dataset([photos]))
        epochs = epochs_taken(bench)
        weights, kind = weights_file(name, Path(scratch))
        loop_s = keras_seconds(bench, name, weights, epochs)
        first = [trapline_seconds(photos, recipe, name, weights) for recipe in recipes]
        copy_photos(photos, CLASSES[0], options.per_class, options.per_class + ADDED_PHOTOS)
        repeat = [trapline_seconds(photos, recipe, name, weights) for recipe in recipes]
    count = len(bench.dataset.examples)
    print(f"{name}, {kind} weights, {count} photos, {options.threads} threads")
    print(f"The Keras loop: an estimated {loop_s:.0f} s for {epochs} epochs, first or repeated\n")
    print("| Recipe | First | Times as fast | After adding ten photos | Times as fast |")
    print("|---|---|---|---|---|")
    for recipe, *seconds in zip(recipes, first, repeat, strict=True):
        print(f"| {recipe} |", " | ".join(f"{s:.1f} s | {loop_s / s:.0f}" for s in seconds), "|")


if __name__ == "__main__":
    main()
