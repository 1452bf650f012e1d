"""The acoustic paper's classical methods: local binary patterns under scikit-learn's classifiers.

The paper states few settings, so the rest are the library's defaults, but for the two marked here.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from skimage.feature import local_binary_pattern
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from trapline.errors import InputError
from trapline_training.cache import cached_vectors
from trapline_training.dataset import Dataset, Example
from trapline_training.folds import deal
from trapline_training.papers.fitting import Unexported, closed_set
from trapline_training.papers.spectrograms import clip_keys, spectrogram
from trapline_training.recipe import RecipeOptions

PATTERNS = 59
"""The 58 uniform patterns of 8 neighbours at a radius of 2, and one bin for all the others."""
NEAREST_NEIGHBOUR, SVM = "knn-euclidean-1", "svm"

_GRID = {"svc__C": [1, 10, 100, 1000], "svc__gamma": [0.001, 0.004, 0.016, 0.064]}
_GRID_FOLDS = 3

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "naive-bayes": GaussianNB,
    "tree-entropy": partial(DecisionTreeClassifier, criterion="entropy"),
    "tree-gini": partial(DecisionTreeClassifier, criterion="gini"),
    **{
        f"knn-{metric}-{k}": partial(KNeighborsClassifier, k, metric=metric)
        for metric in ("manhattan", "euclidean")
        for k in (1, 3, 5, 7, 11)
    },
    # Standardized, so that one small grid suits any data.
    SVM: lambda: GridSearchCV(make_pipeline(StandardScaler(), SVC()), _GRID),
    "adaboost": ensemble.AdaBoostClassifier,
    "bagging": ensemble.BaggingClassifier,
    "extra-trees": ensemble.ExtraTreesClassifier,
    # Trying every feature at every split takes several times as long as all other methods together.
    "gradient-boosting": partial(ensemble.GradientBoostingClassifier, max_features="sqrt"),
    "random-forest": ensemble.RandomForestClassifier,
}


def texture(example: Example) -> np.ndarray:
    patterns = local_binary_pattern(spectrogram(example), P=8, R=2, method="nri_uniform")
    return np.asarray(np.bincount(patterns.astype(int).ravel(), minlength=PATTERNS) / patterns.size)


class TextureLearner:
    def __init__(
        self, dataset: Dataset, options: RecipeOptions, classifier: str = NEAREST_NEIGHBOUR
    ) -> None:
        self._dataset, self._seed, self._classifier = dataset, options.seed, classifier
        keys = clip_keys(dataset, "texture")
        self._features = np.stack(
            cached_vectors(keys, dataset.examples, texture, task="Describing the textures")
        )

    def fit(self, indices: np.ndarray, groups: np.ndarray) -> Unexported:
        card, classes = closed_set(self._dataset, indices, f"LBP, {self._classifier}")
        model = CLASSIFIERS[self._classifier]()
        settings = model.get_params(deep=False)
        if "random_state" in settings:
            model.set_params(random_state=self._seed)
        if "n_neighbors" in settings:
            model.set_params(n_neighbors=min(settings["n_neighbors"], len(indices)))
        if "cv" in settings:  # At random, as the paper's search knows nothing of sites.
            inner = deal(classes.tolist(), np.arange(len(indices)), _GRID_FOLDS, self._seed)
            model.set_params(cv=PredefinedSplit(inner))
        try:
            model.fit(self._features[indices], classes)
        except ValueError as error:
            raise InputError(f"{self._classifier} cannot be fitted to these clips") from error
        votes = np.eye(len(card.labels))
        return Unexported(card, lambda chosen: votes[model.predict(self._features[chosen])])
