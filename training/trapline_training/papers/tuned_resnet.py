"""The acoustic paper's ResNet-50, fine-tuned as far as a CPU allows.

The paper trains the whole network. Here all but the last convolution is frozen and its activations
are cached, and that convolution (a million weights) is trained together with the classifier.
"""

import threading
from pathlib import Path

import numpy as np
from safetensors import safe_open
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from trapline.camera.crops import resized
from trapline.model import Graph
from trapline_training.cache import cached_graph, cached_vectors, digest
from trapline_training.dataset import Dataset, Example
from trapline_training.network import backbones, resnet
from trapline_training.network.convert import to_tflite
from trapline_training.papers.fitting import Adam, Unexported, batches, closed_set, logit_gradient
from trapline_training.papers.spectrograms import clip_keys, spectrogram
from trapline_training.recipe import RecipeOptions

SIZE_PX = 224
EPOCHS = 6
LEARNING_RATE = 1e-4
CELLS_PER_STEP = 8
"""Of a clip's 49 cells. Their mean stands in for the pooling, at a sixth of the cost."""

_BLOCK, _BLOCK_BEFORE = "layer4.2", "layer4.1"
_CELLS, _INNER_WIDTH = 49, 512


class TunedResNetLearner:
    def __init__(self, dataset: Dataset, options: RecipeOptions) -> None:
        self._dataset, self._seed = dataset, options.seed
        pretrained = backbones.find(backbones.TIMM_RESNET, options.weights)
        key = digest("before the last convolution", pretrained.key)
        frozen, mine = cached_graph(key, lambda: _frozen_part(pretrained)), threading.local()

        def activations(example: Example) -> np.ndarray:
            if not hasattr(mine, "graph"):
                mine.graph = Graph(frozen)
            grey = resized(spectrogram(example), SIZE_PX, SIZE_PX)
            return np.asarray(mine.graph(np.dstack([grey] * 3))[0]).ravel()

        vectors = cached_vectors(
            clip_keys(dataset, key), dataset.examples, activations, task="Running ResNet-50"
        )
        self._cells = [vector.reshape(_CELLS, -1) for vector in vectors]
        self._kernel, self._shift = _last_convolution(Path(str(pretrained.file)))
        self._untuned = self._pooled(np.arange(len(vectors)), self._kernel, self._shift)

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> Unexported:
        card, classes = closed_set(self._dataset, indices, backbones.TIMM_RESNET)
        mean = self._untuned[indices].mean(axis=0)
        scale = 1 / float(self._untuned[indices].std())
        weights, bias = _probe((self._untuned[indices] - mean) * scale, classes)
        kernel, shift = self._kernel.copy(), self._shift.copy()
        adam = Adam([kernel, shift, weights, bias], LEARNING_RATE)
        rng = np.random.default_rng(self._seed)
        for batch in (batch for _ in range(EPOCHS) for batch in batches(len(indices), rng)):
            cells = np.concatenate(
                [self._cells[i][rng.permutation(_CELLS)[:CELLS_PER_STEP]] for i in indices[batch]]
            )
            active = _block_output(cells, kernel, shift)
            features = (active.reshape(len(batch), CELLS_PER_STEP, -1).mean(axis=1) - mean) * scale
            at_logits = logit_gradient(features @ weights + bias, classes[batch])
            at_pooling = at_logits @ weights.T * (scale / CELLS_PER_STEP)
            at_cells = at_pooling.repeat(CELLS_PER_STEP, axis=0) * (active > 0)
            adam.step(
                [
                    cells[:, :_INNER_WIDTH].T @ at_cells,
                    at_cells.sum(axis=0),
                    features.T @ at_logits,
                    at_logits.sum(axis=0),
                ]
            )

        def predict(chosen: np.ndarray) -> np.ndarray:
            features = (self._pooled(chosen, kernel, shift) - mean) * scale
            return np.asarray(softmax(features @ weights + bias, axis=1))

        return Unexported(card, predict)

    def _pooled(self, indices: np.ndarray, kernel: np.ndarray, shift: np.ndarray) -> np.ndarray:
        return np.stack(
            [_block_output(self._cells[i], kernel, shift).mean(axis=0) for i in indices]
        )


def _block_output(cells: np.ndarray, kernel: np.ndarray, shift: np.ndarray) -> np.ndarray:
    inner, shortcut = cells[:, :_INNER_WIDTH], cells[:, _INNER_WIDTH:]
    return np.asarray(np.maximum(inner @ kernel + shift + shortcut, 0))


def _probe(features: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A classifier for the untuned network, from which a few epochs suffice."""
    probe = LogisticRegression(max_iter=500).fit(features, classes)
    weights, bias = probe.coef_, probe.intercept_
    if len(weights) == 1:  # Two classes come as one log-odds.
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return weights.T.astype(np.float32), bias.astype(np.float32)


def _frozen_part(pretrained: backbones.Pretrained) -> bytes:
    """Gives, for each cell, the last convolution's input and then the block's shortcut."""
    import keras

    whole = pretrained.build(SIZE_PX, SIZE_PX)
    inner = whole.get_layer(f"{_BLOCK}.conv3").input
    shortcut = whole.get_layer(f"{_BLOCK_BEFORE}.out").output
    frozen = keras.Model(whole.input, keras.layers.Concatenate()([inner, shortcut]))
    return to_tflite(frozen, (SIZE_PX, SIZE_PX, 3))


def _last_convolution(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """Its kernel and its shift, with the batch normalization folded in."""
    with safe_open(file, "numpy") as tensors:
        kernel = tensors.get_tensor(f"{_BLOCK}.conv3.weight")[:, :, 0, 0].T
        gain, shift, mean, variance = (
            tensors.get_tensor(f"{_BLOCK}.bn3.{name}") for name in resnet.TENSORS
        )
    gain = gain / np.sqrt(variance + resnet.NORM_EPSILON)
    return np.ascontiguousarray(kernel * gain), shift - mean * gain
