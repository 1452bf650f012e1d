import numpy as np
import pytest
from skimage import data

from trapline.camera.crops import resized
from trapline.errors import ModelError
from trapline_training.network import backbones
from trapline_training.network.backbones import BACKBONES, PAPER_BACKBONES

IMAGENET_CATS = range(281, 286)
PIXELS = np.random.default_rng(0).uniform(0, 255, (1, 32, 32, 3)).astype(np.float32)


def test_the_table_holds_the_papers_31_under_keras_names_too():
    import keras

    assert len(PAPER_BACKBONES) == 31
    for backbone in PAPER_BACKBONES:
        assert backbones.named(backbone.keras_name) is backbone
        family = getattr(keras.applications, backbone.keras_name).__module__
        own_module = family.rpartition(".")[2]
        assert backbone.preprocessing == (None if "efficientnet" in family else own_module)


def test_b3_under_the_papers_head_has_the_papers_parameters():
    base = BACKBONES["efficientnetv2-b3"].construct(200, 200, top=False)
    trainable = (base.output.shape[-1] + 1) * 4
    assert (base.count_params() + trainable, trainable) == (12_936_770, 6_148)


def test_a_keras_file_loads_and_the_input_is_scaled_as_its_network_expects(tmp_path):
    import keras

    plain = keras.applications.VGG16(include_top=False, weights=None, input_shape=(32, 32, 3))
    plain.save_weights(file := tmp_path / "vgg16.weights.h5")
    expected = plain(keras.applications.vgg16.preprocess_input(PIXELS.copy())).numpy()
    built = backbones.find("VGG16", str(file)).build(32, 32)
    assert built(PIXELS).numpy() == pytest.approx(expected, rel=1e-3, abs=1e-5)
    with pytest.raises(ModelError, match="does not hold weights for vgg19"):
        backbones.find("vgg19", str(file)).build(32, 32)


def test_timms_resnet_names_a_cat():
    model = backbones.find(backbones.TIMM_RESNET).build_classifier(224, 224)
    cat = resized(data.chelsea(), 224, 224)[np.newaxis].astype(np.float32)
    assert model(cat).numpy()[0, IMAGENET_CATS].sum() > 0.9


def test_a_failed_keras_download_names_the_ways_forward(monkeypatch):
    from keras.src.utils import file_utils

    def refuse(*arguments, **options):
        raise Exception("URL fetch failure")

    monkeypatch.setattr(file_utils, "get_file", refuse)
    with pytest.raises(ModelError, match=r"could not be downloaded.*--backbone.*--weights FILE"):
        backbones.find("vgg16").build(32, 32)


def test_an_unknown_backbone_lists_the_known():
    with pytest.raises(ModelError, match=r"choose from xception.*efficientnetv2-b3"):
        backbones.find("alexnet")


def test_keras_is_not_asked_for_weights_that_it_lacks():
    with pytest.raises(ModelError, match="Keras has no weights"):
        backbones.find(backbones.TIMM_RESNET, backbones.KERAS_WEIGHTS)
