"""The recipes by name. Each is imported only when it is chosen."""

from enum import StrEnum

from trapline import extras
from trapline.terms import Sense
from trapline_training.dataset import Dataset
from trapline_training.recipe import Learner, RecipeOptions


class Recipe(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


_LEARNERS = {
    (Sense.CAMERA, Recipe.DEFAULT): "pictures.learner:PictureLearner",
    (Sense.CAMERA, Recipe.PAPER): "papers.reptile:ReptileLearner",
    (Sense.HYDROPHONE, Recipe.DEFAULT): "sound.learner:SoundLearner",
    (Sense.HYDROPHONE, Recipe.PAPER): "papers.textures:TextureLearner",
}


def make_learner(recipe: Recipe, dataset: Dataset, options: RecipeOptions) -> Learner:
    target = f"{__package__}.{_LEARNERS[dataset.sense, recipe]}"
    learner: Learner = extras.load(target, needed_by=f"the {recipe} recipe")(dataset, options)
    return learner
