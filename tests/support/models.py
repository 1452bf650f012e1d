"""A real, tiny model file that names a crop by its mean colour, for tests of what surrounds it."""

import numpy as np

from trapline.card import Card, Label, Thresholds, pack
from trapline.taxonomy import shipped
from trapline.terms import Sense
from trapline_training.network.graft import Graft

RED, GREEN, BLUE = "Lampropeltis californiae", "Lacertidae", "Chamaeleonidae"


def card_of(*names, sense=Sense.CAMERA, **thresholds):
    return Card(
        name="test",
        sense=sense,
        backbone="none",
        labels=[Label(name=name, lineage=shipped().lineage(name)) for name in names],
        preprocessing={},
        thresholds=Thresholds(**{"alert": 0.8, "pooled": 0.6, "review": 0.35} | thresholds),
    )


def write_colour_model(path):
    """Reddish is a kingsnake, greenish a lacertid, bluish a chameleon, and grey is nothing."""
    graft = Graft.alone(32, 32, 3)
    colour = graft.reduce("MEAN", graft.outputs[0], [1, 2])
    weights = np.vstack([np.eye(3) * 1.5 - 0.5, np.zeros(3)]) * 0.5
    scores = graft.softmax(graft.dense(colour, weights, np.array([0, 0, 0, 6])))
    path.write_bytes(pack(graft.finish(scores), card_of(RED, GREEN, BLUE, "nothing")))
    return path
