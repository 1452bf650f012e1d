"""The ImageNet backbones, and where their weights come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trapline.errors import ModelError
from trapline_training.cache import digest
from trapline_training.network import resnet
from trapline_training.network.timm_weights import load_timm

DEFAULT_BACKBONE = "efficientnetv2-b3"
SMALL_BACKBONE = "efficientnetv2-b0"
TIMM_RESNET = "resnet50-timm"
KERAS_WEIGHTS = "keras"
"""The value of `--weights` that takes Keras's own ImageNet download."""

_HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    name: str
    keras_name: str | None
    """Its constructor in `keras.applications`. None for timm's ResNet, which Keras lacks."""
    preprocessing: str | None = None
    """The module of `keras.applications` that scales its input. None where the network does."""
    hub_repository: str | None = None
    pooled_classifier: bool = True
    """Its ImageNet classifier is average pooling and one dense layer."""

    def construct(self, height: int, width: int, *, top: bool, weights: str | None = None) -> Any:
        """A Keras model that takes RGB in 0 to 255. Its weights are random, or "imagenet"."""
        import keras

        pixels = keras.Input((height, width, 3))
        if self.keras_name is None:
            return resnet.construct(pixels, top=top)
        scaled = pixels
        if self.preprocessing:
            scale = getattr(keras.applications, self.preprocessing).preprocess_input
            scaled = keras.layers.Lambda(scale, name="preprocessing")(pixels)
        model = getattr(keras.applications, self.keras_name)(
            include_top=top, weights=weights, input_tensor=scaled, input_shape=(height, width, 3)
        )
        return keras.Model(pixels, model.output, name=model.name)


PAPER_BACKBONES = (
    Backbone("xception", "Xception", "xception"),
    Backbone("vgg16", "VGG16", "vgg16", pooled_classifier=False),
    Backbone("vgg19", "VGG19", "vgg19", pooled_classifier=False),
    Backbone("resnet50", "ResNet50", "resnet"),
    Backbone("resnet50-v2", "ResNet50V2", "resnet_v2"),
    Backbone("resnet101", "ResNet101", "resnet"),
    Backbone("resnet101-v2", "ResNet101V2", "resnet_v2"),
    Backbone("resnet152", "ResNet152", "resnet"),
    Backbone("resnet152-v2", "ResNet152V2", "resnet_v2"),
    Backbone("inception-v3", "InceptionV3", "inception_v3"),
    Backbone("inception-resnet-v2", "InceptionResNetV2", "inception_resnet_v2"),
    Backbone("mobilenet", "MobileNet", "mobilenet", pooled_classifier=False),
    Backbone("mobilenet-v2", "MobileNetV2", "mobilenet_v2"),
    *(Backbone(f"densenet{depth}", f"DenseNet{depth}", "densenet") for depth in (121, 169, 201)),
    *(Backbone(f"efficientnet-b{scale}", f"EfficientNetB{scale}") for scale in range(8)),
    *(
        Backbone(
            f"efficientnetv2-b{scale}",
            f"EfficientNetV2B{scale}",
            hub_repository=f"timm/tf_efficientnetv2_b{scale}.in1k",
        )
        for scale in range(4)
    ),
    *(Backbone(f"efficientnetv2-{scale.lower()}", f"EfficientNetV2{scale}") for scale in "SML"),
)
"""The 31 of the reptile paper, in its order."""

BACKBONES = {
    backbone.name: backbone
    for backbone in (
        *PAPER_BACKBONES,
        Backbone(TIMM_RESNET, None, hub_repository="timm/resnet50.a1_in1k"),
    )
}


@dataclass(frozen=True)
class Pretrained:
    """A backbone whose weights have been found. Finding them does not import TensorFlow."""

    backbone: Backbone
    file: Path | None
    """None for Keras's own download."""

    @property
    def key(self) -> str:
        """Changes whenever the numbers that the backbone computes do."""
        return digest(self.backbone.name, self.file)

    def build(self, height: int, width: int) -> Any:
        """A Keras model from RGB in 0 to 255 to the last feature map."""
        if self.file is None:
            try:
                return self.backbone.construct(height, width, top=False, weights="imagenet")
            except Exception as error:  # Keras wraps a failed download in a bare Exception
                raise _unavailable(self.backbone, "Keras's server") from error
        try:
            return self._load(self.file, height, width, top=False)
        except ModelError:
            if self.file.suffix == ".safetensors" or not self.backbone.pooled_classifier:
                raise
        # Keras's files come with or without the classifier, and load only into the same layers.
        import keras

        model = self._load(self.file, height, width, top=True)
        pooling = [x for x in model.layers if isinstance(x, keras.layers.GlobalAveragePooling2D)]
        return keras.Model(model.input, pooling[-1].input, name=model.name)

    def build_classifier(self, height: int, width: int) -> Any:
        """The same with its ImageNet classifier: average pooling, and one dense layer last."""
        if not self.backbone.pooled_classifier:
            raise ModelError(f"{self.backbone.name} serves only with --recipe paper")
        if self.file is not None:
            return self._load(self.file, height, width, top=True)
        import keras

        # Keras gives out its classifier only at the size that it was trained at.
        base = self.build(height, width)
        try:
            whole = getattr(keras.applications, str(self.backbone.keras_name))(weights="imagenet")
        except Exception as error:
            raise _unavailable(self.backbone, "Keras's server") from error
        scores = whole.layers[-1](keras.layers.GlobalAveragePooling2D()(base.output))
        return keras.Model(base.input, scores, name=base.name)

    def _load(self, file: Path, height: int, width: int, *, top: bool) -> Any:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        model = self.backbone.construct(height, width, top=top)
        try:
            if file.suffix != ".safetensors":
                model.load_weights(file)
                _mend_normalization(model)
            elif self.backbone.name == TIMM_RESNET:
                resnet.load(model, load_file(file))
            elif self.backbone.hub_repository:
                load_timm(model, load_file(file))
            else:
                raise ValueError("it needs a Keras weights file")
        except (SafetensorError, OSError, ValueError, KeyError) as error:
            raise ModelError(
                f"{file} does not hold weights for {self.backbone.name}: {error}"
            ) from error
        return model


def bare(name: str) -> str:
    """Equal for `EfficientNetV2B3` and `efficientnetv2-b3`."""
    return "".join(filter(str.isalnum, name.lower()))


def named(name: str) -> Backbone:
    for backbone in BACKBONES.values():
        if bare(backbone.name) == bare(name):
            return backbone
    raise ModelError(f"no backbone {name}: choose from {', '.join(BACKBONES)}")


def find(name: str, weights: str | None = None, *, offline: bool = False) -> Pretrained:
    backbone = named(name)
    if weights not in (None, KERAS_WEIGHTS):
        if not Path(str(weights)).is_file():
            raise ModelError(f"no weights file {weights}")
        return Pretrained(backbone, Path(str(weights)))
    if weights is None and backbone.hub_repository:
        return Pretrained(backbone, _download(backbone, offline))
    if backbone.keras_name is None:
        raise ModelError(f"Keras has no weights for {backbone.name}: leave out --weights")
    if offline:
        raise _absent(backbone)
    return Pretrained(backbone, None)


def _download(backbone: Backbone, offline: bool) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = str(backbone.hub_repository)
    if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
        return Path(cached)
    if offline:
        raise _absent(backbone)
    try:
        return Path(hf_hub_download(repository, _HUB_FILE))
    except OSError as error:
        raise _unavailable(backbone, f"{repository} on Hugging Face") from error


def _mend_normalization(model: Any) -> None:
    """Keras's EfficientNet files hold ImageNet's deviation as the variance.

    Keras makes up for that only when it downloads the file itself.
    """
    for layer in model.layers:
        if type(layer).__name__ == "Normalization" and layer.weights:
            mean, variance, count = layer.get_weights()
            if np.allclose(variance, resnet.IMAGENET_DEVIATION):
                layer.set_weights([mean, variance**2, count])
                layer.finalize_state()


def _absent(backbone: Backbone) -> ModelError:
    return ModelError(f"the weights of {backbone.name} are not on this computer")


def _unavailable(backbone: Backbone, source: str) -> ModelError:
    return ModelError(
        f"the weights of {backbone.name} could not be downloaded from {source}. "
        f"Choose another with --backbone (such as {SMALL_BACKBONE}), give a local file with "
        f"--weights FILE, or use Keras's own download with --weights {KERAS_WEIGHTS}"
    )
