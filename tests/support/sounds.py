"""Generated calls, and a real, tiny model file that names a call by its pitch."""

from contextlib import suppress

import numpy as np
import soundfile

from tests.support.models import card_of
from trapline.card import pack
from trapline.hydrophone.sensor import replay_sensor
from trapline.hydrophone.spectrogram import FrontEnd
from trapline.sensing import EndOfReplay
from trapline.terms import Sense
from trapline.visits import Visits
from trapline_training.network.graft import Graft

LOW, HIGH = "Megaptera novaeangliae", "Tursiops truncatus"
PITCH_HZ = {LOW: 300, HIGH: 4000}


def sea(seconds, rate_hz=24000, seed=0):
    return np.random.default_rng(seed).normal(0, 0.002, round(seconds * rate_hz)).astype("f")


def call(seconds, rate_hz=24000, *, at_s=(1,), label=LOW, sweep=2.0):
    """The sea, with a one-second sweep beginning at each of these times."""
    sound = sea(seconds, rate_hz)
    hz = np.geomspace(1, sweep, rate_hz) * PITCH_HZ[label]
    tone = 0.2 * np.sin(2 * np.pi * np.cumsum(hz) / rate_hz) * np.hanning(rate_hz)
    for second in at_s:
        part = sound[round(second * rate_hz) :][:rate_hz]
        part += tone[: len(part)]
    return sound


def write_sound(path, samples, rate_hz=24000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, **options)
    return path


def write_pitch_model(path):
    """Whatever stands out from 200 to 800 Hz is a humpback, and from 3 to 9 kHz a dolphin."""
    front = FrontEnd()
    graft = Graft.alone(front.rows, front.frames, 3)
    red = graft.binary("MUL", graft.outputs[0], graft.constant(np.array([1 / 255, 0, 0])))
    loudest = graft.reduce("REDUCE_MAX", red, [2, 3])
    loud = graft.dense(loudest, np.eye(front.rows), np.full(front.rows, -0.8), relu=True)
    hz = front.row_hz[::-1]
    weights = 20.0 * np.array([(hz > 200) & (hz < 800), (hz > 3000) & (hz < 9000), hz < 0])
    scores = graft.softmax(graft.dense(loud, weights, np.array([0, 0, 6])))
    card = card_of(LOW, HIGH, "nothing", sense=Sense.HYDROPHONE)
    card = card.model_copy(update={"preprocessing": front.model_dump()})
    path.write_bytes(pack(graft.finish(scores), card))
    return path


def replayed(paths, model, judge, **options):
    """The closed visits of a station that hears these files."""
    sensor, visits, reports = replay_sensor(paths, model, judge, **options), Visits(judge), []
    with suppress(EndOfReplay):
        while True:
            reports += visits.observe(sensor.examiner.examine(sensor.source.read()))
    return [visit for visit in reports + visits.close_all() if visit.closed]
