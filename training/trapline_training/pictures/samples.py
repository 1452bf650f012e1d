"""Pictures that come with scikit-image, for whatever must not depend on the user's data."""

from functools import cache

import numpy as np

GROUNDS = ("gravel", "grass", "brick", "moon")
THINGS = ("chelsea", "astronaut", "coffee", "rocket", "camera", "immunohistochemistry")


@cache
def sample(name: str) -> np.ndarray:
    from skimage import color, data

    picture: np.ndarray = getattr(data, name)()
    return picture if picture.ndim == 3 else color.gray2rgb(picture)
