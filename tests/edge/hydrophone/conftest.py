import pytest

from tests.support.sounds import write_pitch_model
from trapline.model import Model
from trapline.verdict import Judge
from trapline.watchlist import WatchList


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return Model(write_pitch_model(tmp_path_factory.mktemp("models") / "pitch.tflite"))


@pytest.fixture(scope="session")
def judge(model):
    return Judge(model.card, WatchList.load("canary-marine"))
