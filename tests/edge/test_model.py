import zipfile

import numpy as np
import pytest

from tests.support.models import RED
from trapline.errors import ModelError
from trapline.model import Model
from trapline.starters import load_model
from trapline.terms import Sense
from trapline_training.network.graft import Graft


def test_one_file_is_both_a_graph_and_an_archive_with_its_card(colour_model):
    model = Model(colour_model)
    red = np.full(model.input_shape, (200, 0, 0), np.uint8)
    assert model.card.labels[model.score(red).probabilities.argmax()].name == RED
    assert RED.encode() in zipfile.ZipFile(colour_model).read("card.json")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: b"", "not a TFLite model"),
        (lambda whole: b"\xff\xd8\xff\xe0 a photo", "not a TFLite model"),
        (lambda whole: whole[:-400], "no Trapline model card"),
        (lambda whole: whole[:99] + bytes([whole[99] ^ 1]) + whole[100:], "damaged"),
        (lambda whole: Graft.alone(4).finish(0), "no Trapline model card"),
    ],
)
def test_a_foreign_or_damaged_file_is_refused_with_the_cause(colour_model, tmp_path, spoil, cause):
    path = tmp_path / "model.tflite"
    path.write_bytes(spoil(colour_model.read_bytes()))
    with pytest.raises(ModelError, match=cause):
        Model(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.tflite: No such file"):
        Model(tmp_path / "gone.tflite")


def test_a_camera_s_model_is_refused_for_sound(colour_model):
    with pytest.raises(ModelError, match="for a camera, not for a hydrophone"):
        load_model(colour_model, Sense.HYDROPHONE)
