"""One verdict for one picture or video."""

import math
from contextlib import closing, suppress
from pathlib import Path

from trapline.camera.crops import WHOLE
from trapline.camera.looks import Eye, Look
from trapline.camera.pictures import FilePicture
from trapline.camera.regions import TILE_SHARE
from trapline.camera.sensor import replay_sensor
from trapline.files import is_video
from trapline.model import Model
from trapline.sensing import EndOfReplay
from trapline.verdict import Judge, Verdict
from trapline.visits import Visits


def classify_file(path: Path, model: Model, judge: Judge, *, whole: bool = False) -> Verdict:
    """`whole` gives a picture one look, without a search of its tiles for a small animal."""
    if is_video(path):
        return _classify_video(path, model, judge)
    eye = Eye(model, judge)
    if whole:
        return eye.look(FilePicture(path, min_side=eye.size), WHOLE).verdict
    return search_file(path, eye).verdict


def search_file(path: Path, eye: Eye) -> Look:
    return eye.search(FilePicture(path, min_side=math.ceil(eye.size / TILE_SHARE)))[0]


def _classify_video(path: Path, model: Model, judge: Judge) -> Verdict:
    """The most urgent of its visits, else the best-seen, else that of its last empty look."""
    sensor, visits = replay_sensor([path], model, judge), Visits(judge)
    updates, last = [], None
    with closing(sensor.source) as source, suppress(EndOfReplay):
        source.open()
        while frame := source.read():
            observation = sensor.examiner.examine(frame)
            updates += [(visit.verdict, visit.sightings) for visit in visits.observe(observation)]
            last = observation.sightings[0] if observation.sightings else last
    assert last  # The first frame is always searched.
    updates += [(visit.verdict, visit.sightings) for visit in visits.close_all()]
    if not updates:
        return judge.decide(last.probabilities)
    return max(updates, key=lambda u: (u[0].level.urgency, not u[0].is_nothing, u[1]))[0]
