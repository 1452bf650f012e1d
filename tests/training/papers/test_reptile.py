import numpy as np
import pytest

from trapline_training.papers import reptile
from trapline_training.papers.fitting import Adam, logit_gradient
from trapline_training.papers.reptile import fit_head, validation_part


def test_a_step_on_embeddings_is_the_step_that_keras_takes():
    import keras

    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(32, 20)).astype(np.float32), rng.integers(0, 4, 32)
    model = keras.Sequential([keras.Input((20,)), keras.layers.Dense(4, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    weights, bias = model.get_weights()
    adam = Adam([weights, bias])
    for _ in range(30):
        model.train_on_batch(x, y)
        gradient = logit_gradient(x @ weights + bias, y)
        adam.step([x.T @ gradient, gradient.sum(axis=0)])
    for ours, theirs in zip((weights, bias), model.get_weights(), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)


def fitted(*, misleading):
    classes = np.arange(60) % 3
    embeddings, held_out = np.eye(3, dtype=np.float32)[classes], validation_part(classes, 0)
    classes[held_out] = (classes[held_out] + misleading) % 3
    return fit_head(embeddings, classes, held_out, np.random.default_rng(0))


def test_training_runs_100_epochs_while_the_validation_loss_falls():
    assert fitted(misleading=False).epochs == 100


def test_training_stops_20_epochs_after_the_best_and_goes_back_to_it(monkeypatch):
    stopped = fitted(misleading=True)
    monkeypatch.setattr(reptile, "MAX_EPOCHS", 1)
    assert stopped.epochs == 21
    assert np.array_equal(stopped.weights, fitted(misleading=True).weights)


def test_validation_takes_a_fifth_and_never_a_classs_only_example():
    classes = np.array([0] + [1] * 10 + [2] * 10)
    for seed in range(5):
        assert np.bincount(classes[validation_part(classes, seed)]).tolist() == [0, 2, 2]
