"""One result for a recording, reached as the station would reach it."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from trapline.hydrophone.examiner import SoundExaminer
from trapline.hydrophone.raven import Detection
from trapline.hydrophone.recordings import Recording, Span
from trapline.hydrophone.replay import stretches_of
from trapline.model import Model
from trapline.verdict import Judge, Verdict
from trapline.visits import Visit, Visits

_START = datetime(2000, 1, 1, tzinfo=UTC)
"""Only the time within the recording matters here."""
_TOUCHING_S = 0.01


@dataclass(frozen=True)
class Heard:
    verdict: Verdict
    """That of the most urgent visit, and of the longest among equals."""
    selections: list[Detection]
    """Each run of calls."""


def hear_file(path: Path, model: Model, judge: Judge) -> Heard:
    recording, examiner, visits = Recording.from_file(path), SoundExaminer(model), Visits(judge)
    front = examiner.front
    band_hz = front.low_hz, min(front.high_hz, recording.rate_hz / 2)
    reports: list[Visit] = []
    runs: list[Detection] = []
    for stretch in stretches_of(recording, front, _START):
        observation = examiner.examine(stretch)
        reports += [replace(visit, best=None) for visit in visits.observe(observation)]
        for sighting in observation.sightings:
            begin_s = (sighting.time - _START).total_seconds()
            end_s = min(recording.seconds, np.inf if stretch.is_clip else begin_s + front.window_s)
            own = judge.decide(sighting.probabilities)
            _extend(
                runs,
                Detection(path, begin_s, end_s, own.label, *band_hz, own.confidence, own.level),
            )
    reports += visits.close_all()
    if not reports:
        return Heard(judge.decide(examiner.peak), runs)
    return Heard(max(reports, key=lambda v: (v.verdict.level.urgency, v.sightings)).verdict, runs)


def score_file(path: Path, model: Model, span_s: Span | None = None) -> np.ndarray:
    """The probabilities of a clip, or of a longer recording's most telling minute."""
    examiner = SoundExaminer(model)
    for stretch in stretches_of(Recording.from_file(path), examiner.front, _START, span_s):
        examiner.examine(stretch)
    return examiner.peak


def _extend(runs: list[Detection], call: Detection) -> None:
    last = runs[-1] if runs else None
    if last and last.label == call.label and abs(call.begin_s - last.end_s) < _TOUCHING_S:
        surer = max(last, call, key=lambda detection: detection.confidence)
        runs[-1] = replace(surer, begin_s=last.begin_s, end_s=call.end_s)
    else:
        runs.append(call)
