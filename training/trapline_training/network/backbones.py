"""The ImageNet backbones, and where their weights come from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trapline.errors import ModelError
from trapline_training.cache import digest
from trapline_training.network.timm_weights import load_timm

DEFAULT_BACKBONE = "efficientnetv2-b3"
SMALL_BACKBONE = "efficientnetv2-b0"
KERAS_WEIGHTS = "keras"
"""The value of `--weights` that takes Keras's own ImageNet download."""

_HUB_FILE = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    name: str
    keras_name: str
    hub_repository: str | None = None


BACKBONES = {
    backbone.name: backbone
    for backbone in (
        Backbone(SMALL_BACKBONE, "EfficientNetV2B0", "timm/tf_efficientnetv2_b0.in1k"),
        Backbone(DEFAULT_BACKBONE, "EfficientNetV2B3", "timm/tf_efficientnetv2_b3.in1k"),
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
        model = self._load(height, width)
        import keras

        pooling = next(
            layer
            for layer in reversed(model.layers)
            if isinstance(layer, keras.layers.GlobalAveragePooling2D)
        )
        return keras.Model(model.input, pooling.input, name=model.name)

    def build_classifier(self, height: int, width: int) -> Any:
        """The same with its ImageNet classifier: average pooling, and one dense layer last."""
        return self._load(height, width)

    def _load(self, height: int, width: int) -> Any:
        import keras
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        construct = getattr(keras.applications, self.backbone.keras_name)
        model = construct(weights=None, input_shape=(height, width, 3))
        if self.file is None:
            try:
                model.set_weights(construct(weights="imagenet").get_weights())
            except Exception as error:  # Keras wraps a failed download in a bare Exception
                raise _unavailable(self.backbone, "Keras's server") from error
            return model
        try:
            if self.file.suffix == ".safetensors":
                load_timm(model, load_file(self.file))
            else:
                model.load_weights(self.file)
        except (SafetensorError, OSError, ValueError) as error:
            raise ModelError(
                f"{self.file} does not hold weights for {self.backbone.name}: {error}"
            ) from error
        return model


def find(name: str, weights: str | None = None) -> Pretrained:
    backbone = BACKBONES.get(name.lower())
    if backbone is None:
        raise ModelError(f"no backbone {name}: choose from {', '.join(BACKBONES)}")
    if weights == KERAS_WEIGHTS or not (weights or backbone.hub_repository):
        return Pretrained(backbone, None)
    if weights is None:
        return Pretrained(backbone, _download(backbone))
    if not Path(weights).is_file():
        raise ModelError(f"no weights file {weights}")
    return Pretrained(backbone, Path(weights))


def _download(backbone: Backbone) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository = str(backbone.hub_repository)
    if isinstance(cached := try_to_load_from_cache(repository, _HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, _HUB_FILE))
    except OSError as error:
        raise _unavailable(backbone, f"{repository} on Hugging Face") from error


def _unavailable(backbone: Backbone, source: str) -> ModelError:
    return ModelError(
        f"the weights of {backbone.name} could not be downloaded from {source}. "
        f"Choose another with --backbone (such as {SMALL_BACKBONE}), give a local file with "
        f"--weights FILE, or use Keras's own download with --weights {KERAS_WEIGHTS}"
    )
