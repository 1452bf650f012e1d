import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapline.model import Graph
from trapline.taxonomy import NOTHING, shipped
from trapline_training.network.graft import Graft
from trapline_training.pictures import imagenet, views
from trapline_training.pictures.extractor import Features
from trapline_training.pictures.head import Head
from trapline_training.pictures.labels import Labels

WIDTH = 8
COBRA, TABBY = 63, 281


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6))
def test_the_graph_computes_what_the_head_was_scored_on(seed):
    rng = np.random.default_rng(seed)
    kinds = np.array([0, 0, 1, 1, 1, 2, 3, 3])
    weights = rng.normal(0, 0.5, (len(kinds) + 1, WIDTH + 1))
    head = Head(rng.normal(size=WIDTH), weights[1:], weights[0], kinds, rng.random(8) / 3, 0.7, 12)
    graft = Graft.alone(WIDTH)
    classifier = rng.normal(0, 2, (imagenet.CLASSES, WIDTH)), np.zeros(imagenet.CLASSES)
    backbone = graft.finish(0, graft.softmax(graft.compact_dense(0, *classifier)))
    embedding = rng.normal(size=WIDTH)
    expected = head.predict(Features(*(row[None] for row in Graph(backbone)(embedding))))[0]
    assert Graph(head.onto(backbone))(embedding)[0] == pytest.approx(expected, abs=1e-4)
    assert expected.sum() == pytest.approx(1)


def labels_of(**classes):
    seen = np.eye(imagenet.CLASSES)[list(classes.values())]
    return Labels.of(list(classes), seen, shipped())


def test_every_model_has_the_catch_alls_and_none_twice():
    labels = labels_of(empty=0, snake=COBRA, cat=TABBY)
    names = [label.name for label in labels.labels]
    assert {"unfamiliar", "other lizard"} <= set(names)
    assert not {"nothing", "other snake"} & set(names)
    assert names[labels.index[NOTHING]] == "empty"


def test_a_snake_that_the_taxonomy_lacks_still_falls_under_the_snakes():
    culebra, gato = labels_of(culebra=COBRA, gato=TABBY).labels[:2]
    assert [taxon.name for taxon in culebra.lineage[-2:]] == ["Serpentes", "culebra"]
    assert len(gato.lineage) == 1


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 7))
def test_a_photo_of_any_shape_gives_views_of_the_model_s_size(height, width, number):
    photo = np.full((height, width, 3), 90, np.uint8)
    for view in (views.view, views.background_view):
        made = view(photo, number, 96, np.random.default_rng(number))
        assert (made.shape, made.dtype) == ((96, 96, 3), np.uint8)
