import subprocess
import sys

import numpy as np

from tests.support.models import card_of
from trapline.card import pack
from trapline_training.network.graft import Graft

STATION = """
import re, sys, numpy, pathlib
from trapline.memory import slim_down
from trapline.model import Model
def mapped_kb():
    return int(re.search(r"RssFile:\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
model, tile = Model(pathlib.Path(sys.argv[1])), numpy.linspace(0, 1, 2000)
before, held_kb = model.score(tile).probabilities, mapped_kb()
slim_down([model.path])
assert (model.score(tile).probabilities == before).all()
print(held_kb - mapped_kb())
"""


def test_a_loaded_model_lets_go_of_its_file_and_scores_the_same(tmp_path):
    graft, weights = Graft.alone(2000), np.random.default_rng(0).normal(0, 0.01, (1000, 2000))
    graph = graft.finish(graft.softmax(graft.dense(0, weights, np.zeros(1000))))
    (path := tmp_path / "a model.tflite").write_bytes(pack(graph, card_of("cat")))
    assert int(subprocess.check_output([sys.executable, "-c", STATION, path])) > 4000
