from datetime import timedelta

import pytest

from tests.support.cameras import NOON
from trapline.camera.examiner import CameraExaminer
from trapline.camera.frames import Frame
from trapline.camera.pictures import RgbPicture
from trapline.camera.settings import CameraSettings
from trapline.model import Model
from trapline.terms import Level
from trapline.verdict import Judge
from trapline.visits import Visits
from trapline.watchlist import WatchList


class CountingModel(Model):
    inferences = 0

    def score(self, tile):
        self.inferences += 1
        return super().score(tile)


class Trap:
    """The examiner and the visits, fed with arrays."""

    def __init__(self, model, judge, **settings):
        self.model, self.judge, self.settings = model, judge, CameraSettings(**settings)
        self.examiner, self.visits = CameraExaminer(model, judge, self.settings), Visits(judge)
        self.time, self.updates, self.sightings = NOON, [], []

    def show(self, rgb, after_s=0.2, **fields):
        self.time += timedelta(seconds=after_s)
        frame = Frame(RgbPicture(rgb), self.time, **{"streamed": after_s < 1} | fields)
        observation = self.examiner.examine(frame)
        self.sightings += observation.sightings
        self.updates += self.visits.observe(observation)
        return observation

    def restart(self):
        self.examiner = CameraExaminer(self.model, self.judge, self.settings)
        self.visits = Visits(self.judge, snapshot=self.visits.snapshot())

    @property
    def alerts(self):
        return [v for v in self.updates if v.announce and v.verdict.level == Level.ALERT]

    @property
    def moved(self):
        return [sighting for sighting in self.sightings if sighting.moved]


@pytest.fixture
def model(colour_model):
    return CountingModel(colour_model)


@pytest.fixture
def judge(model):
    return Judge(model.card, WatchList.load("canary-islands"))


@pytest.fixture
def trap_with(model, judge):
    return lambda **settings: Trap(model, judge, **settings)


@pytest.fixture
def trap(trap_with):
    return trap_with()
