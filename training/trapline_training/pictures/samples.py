"""Pictures that come with scikit-image, for whatever must not depend on the user's data."""

from functools import cache

import numpy as np

from trapline.camera.crops import part
from trapline.sensing import Box

GROUNDS = ("gravel", "grass", "brick", "moon")
THINGS = ("chelsea", "astronaut", "coffee", "rocket", "camera", "immunohistochemistry")

_SKIN_RGB = np.array([255, 205, 175])
_FIGURES = (
    ("astronaut", Box(0.05, 0.0, 0.72, 0.9)),
    ("astronaut", Box(0.25, 0.02, 0.63, 0.45)),
    ("astronaut", Box(0.15, 0.0, 0.7, 0.6)),
    ("camera", Box(0.0, 0.1, 0.6, 1.0)),
    ("camera", Box(0.1, 0.1, 0.55, 0.55)),
)


@cache
def sample(name: str) -> np.ndarray:
    from skimage import color, data

    picture: np.ndarray = getattr(data, name)()
    return picture if picture.ndim == 3 else color.gray2rgb(picture)


def person(rng: np.random.Generator) -> np.ndarray:
    """One of a hundred small faces, or a part of one of two figures, in any colours."""
    from skimage import color, data

    if rng.random() < 0.3:
        face = color.gray2rgb(data.lfw_subset()[rng.integers(100)])
        return np.asarray(face * _SKIN_RGB * rng.uniform(0.6, 1), np.uint8)
    name, box = _FIGURES[rng.integers(len(_FIGURES))]
    figure = part(sample(name), box.grown(rng.uniform(-0.1, 0.15)))[:, :: rng.choice([-1, 1])]
    return np.ascontiguousarray(figure[..., rng.permutation(3)] if rng.random() < 0.3 else figure)
