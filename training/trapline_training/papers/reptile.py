"""The reptile paper's recipe: a frozen base, average pooling, dropout and a softmax.

The base never changes and no picture is augmented, so each is embedded once, and Keras's training
loop is carried out on the embeddings.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import softmax

from trapline.camera.crops import WHOLE, cut
from trapline.camera.images import read_image
from trapline.card import Card
from trapline.errors import ConfigError
from trapline.model import SharedGraph
from trapline_training.cache import cached_vectors, digest
from trapline_training.dataset import Dataset
from trapline_training.folds import deal
from trapline_training.network import backbones
from trapline_training.network.graft import Graft
from trapline_training.papers.bases import PAPER_SIZE_PX, base_graph
from trapline_training.papers.fitting import Adam, batches, closed_set, logit_gradient
from trapline_training.recipe import RecipeOptions

DROPOUT = 0.2
MAX_EPOCHS = 100
PATIENCE_EPOCHS = 20
VALIDATION_PARTS = 5
"""One part in five of the training set decides when to stop. The paper gives no share."""


@dataclass(frozen=True)
class Head:
    weights: np.ndarray
    """One column for each class."""
    bias: np.ndarray
    epochs: int


@dataclass(frozen=True)
class FittedHead:
    card: Card
    head: Head
    base: bytes
    embeddings: np.ndarray

    def predict(self, indices: np.ndarray) -> np.ndarray:
        logits = self.embeddings[indices] @ self.head.weights + self.head.bias
        return np.asarray(softmax(logits, axis=1))

    def graph(self) -> bytes:
        graft = Graft.onto(self.base)
        logits = graft.dense(graft.outputs[0], self.head.weights.T, self.head.bias)
        return graft.finish(graft.softmax(logits))


class ReptileLearner:
    """Always float32, as the paper's model is."""

    def __init__(self, dataset: Dataset, options: RecipeOptions) -> None:
        if options.fine_tune or options.views:
            raise ConfigError("the paper's recipe takes neither --fine-tune nor --views")
        self._dataset, self._seed = dataset, options.seed
        pretrained = backbones.find(options.backbone or backbones.DEFAULT_BACKBONE, options.weights)
        self._backbone, size_px = pretrained.backbone.name, options.size_px or PAPER_SIZE_PX
        self._base, weights_key = base_graph(pretrained, size_px), pretrained.key
        base = SharedGraph(self._base)

        def embed(path: Path) -> np.ndarray:
            return np.asarray(base(picture(path, size_px))[0])

        paths = [example.path for example in dataset.examples]
        keys = [digest("paper embedding", weights_key, size_px, path) for path in paths]
        task = f"Embedding with {self._backbone}"
        self._embeddings = np.stack(cached_vectors(keys, paths, embed, task=task))

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> FittedHead:
        card, classes = closed_set(self._dataset, indices, self._backbone)
        held_out = validation_part(classes, self._seed)
        rng = np.random.default_rng(self._seed)
        head = fit_head(self._embeddings[indices], classes, held_out, rng)
        card = card.model_copy(update={"data": {"epochs": head.epochs}})
        return FittedHead(card, head, self._base, self._embeddings)


def picture(path: Path, size_px: int = PAPER_SIZE_PX) -> np.ndarray:
    return cut(read_image(path, min_side=size_px), WHOLE, size_px)


def validation_part(classes: np.ndarray, seed: int) -> np.ndarray:
    """A mask. It is drawn at random, as in the paper, and takes no class's only example."""
    drawn = deal(classes.tolist(), np.arange(len(classes)), VALIDATION_PARTS, seed) == 0
    return np.asarray(drawn & (np.bincount(classes)[classes] > 1))


def fit_head(
    embeddings: np.ndarray, classes: np.ndarray, held_out: np.ndarray, rng: np.random.Generator
) -> Head:
    """Stops early on the held-out loss, and goes back to the best epoch's weights."""
    x, y = embeddings[~held_out], classes[~held_out]
    watched = held_out if held_out.any() else ~held_out
    shape = (embeddings.shape[1], int(classes.max()) + 1)
    limit = (6 / sum(shape)) ** 0.5
    weights = rng.uniform(-limit, limit, shape).astype(np.float32)
    bias = np.zeros(shape[1], np.float32)
    adam = Adam([weights, bias])
    best, best_loss, best_epoch = (weights, bias), np.inf, 0
    for epoch in range(1, MAX_EPOCHS + 1):
        for batch in batches(len(x), rng):
            kept = rng.random((len(batch), shape[0]), np.float32) >= DROPOUT
            inputs = x[batch] * kept / (1 - DROPOUT)
            gradient = logit_gradient(inputs @ weights + bias, y[batch])
            adam.step([inputs.T @ gradient, gradient.sum(axis=0)])
        probabilities = softmax(embeddings[watched] @ weights + bias, axis=1)
        of_truth = np.take_along_axis(probabilities, classes[watched, np.newaxis], axis=1)
        if (loss := -np.log(np.maximum(of_truth, 1e-7)).mean()) < best_loss:
            best, best_loss, best_epoch = (weights.copy(), bias.copy()), loss, epoch
        elif epoch - best_epoch >= PATIENCE_EPOCHS:
            break
    return Head(*best, epochs=epoch)
