"""How the sound recipe does at new sites, in noise and on long recordings, beside BirdNET.

Every figure of Trapline's comes from an exported file, through the station's own code.
Run it as `python -m benchmarks.sound [protocols] [field] [speed]`.
"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import soundfile
import soxr
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import birdnet
from trapline.card import pack
from trapline.hydrophone.classify import score_file
from trapline.hydrophone.recordings import Recording, read_sound
from trapline.hydrophone.sensor import replay_sensor
from trapline.model import Graph, Model
from trapline.replay import replay
from trapline.starters import load_model
from trapline.tables import read_table
from trapline.terms import Level, Sense
from trapline.verdict import Judge, Verdict
from trapline.visits import Visit
from trapline.watchlist import WatchList
from trapline_training.answers import Answer, ask_model
from trapline_training.dataset import Dataset, Example
from trapline_training.evaluation import Bench
from trapline_training.metrics import score
from trapline_training.recipe import RecipeOptions
from trapline_training.sound.learner import SoundLearner
from trapline_training.sound.starter import field_data
from trapline_training.sound.synthetic import at_level

PROTOCOLS = ("wep1_fold", "wep2_split", "wep3_fold")
SNR_DB = 10
MIX_RATE_HZ = 22_050
LOW_PASS_HZ = 300
WATCH_LIST = WatchList.load("canary-marine")


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def in_noise(dataset: Dataset, noises: list[Example], folder: Path) -> Dataset:
    """Each call under a random part of an unseen noise that fills the whole band."""
    full = [n.path for n in noises if Recording.from_file(n.path).rate_hz >= MIX_RATE_HZ]
    beds, random, mixed = [read_sound(p, MIX_RATE_HZ) for p in full], np.random.default_rng(0), []
    for index, example in enumerate(dataset.examples):
        call, bed = read_sound(example.path, MIX_RATE_HZ), beds[random.integers(len(beds))]
        # Mirrored, so that a short noise goes round without a click.
        bed = np.resize(np.roll(np.r_[bed, bed[::-1]], random.integers(len(bed))), len(call))
        sound = at_level(call - call.mean()) + at_level(bed - bed.mean(), -SNR_DB)
        soundfile.write(path := folder / f"{index}.wav", sound / np.abs(sound).max(), MIX_RATE_HZ)
        mixed.append(replace(example, path=path))
    return replace(dataset, examples=tuple(mixed))


def protocols(data: Path, folder: Path) -> None:
    dataset, unseen = field_data(data)
    conditions = {"clean": dataset, f"{SNR_DB} dB SNR": in_noise(dataset, unseen, folder)}
    bench, learner = Bench(dataset), SoundLearner(dataset, RecipeOptions())
    labels = np.array([example.label for example in dataset.examples])
    others = np.flatnonzero([example.other for example in dataset.examples])
    peer = birdnet.model_path()
    features = {
        name: birdnet.embeddings(peer, [example.path for example in heard.examples])
        for name, heard in conditions.items()
        if peer
    }
    heading(
        *("Protocol", "Clips", "Accuracy (95% by site)", "Macro recall", "Against `nothing` too"),
        *("Whale clips that alert", "BirdNET"),
    )
    for column in PROTOCOLS:
        answers: dict[str, list[Answer]] = {name: [] for name in conditions}
        peer_hits: dict[str, list[bool]] = {name: [] for name in features}
        for split in bench.plan(column).splits:
            train, test = np.setdiff1d(split.train, others), np.setdiff1d(split.test, others)
            fitted = learner.fit(np.union1d(train, others), bench.groups.numbers)
            (path := folder / "fold.tflite").write_bytes(pack(fitted.graph(), fitted.card))
            for name, heard in conditions.items():
                answers[name] += ask_model(heard, Model(path), test.tolist(), WATCH_LIST)[0]
            if peer:
                head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
                head.fit(features["clean"][train], labels[train])
                for name, rows in features.items():
                    peer_hits[name] += list(head.predict(rows[test]) == labels[test])
        for name, given in answers.items():
            scores = score(given, bench.groups.numbers)
            theirs = f"{np.mean(peer_hits[name]):.1%}" if peer else "not installed"
            print(
                f"| `{column}` | {name} | {scores.accuracy} | {scores.macro_recall:.1%} "
                f"| {scores.strict_accuracy.value:.1%} | {scores.alert_recall} "
                f"| {theirs} |",
                flush=True,
            )


def low_passed(path: Path, folder: Path) -> Path:
    slow = read_sound(path, 2 * LOW_PASS_HZ)
    sound = soxr.resample(slow / np.abs(slow).max() / 2, 2 * LOW_PASS_HZ, MIX_RATE_HZ)
    soundfile.write(folder / path.name, sound, MIX_RATE_HZ)
    return folder / path.name


def is_whale(verdict: Verdict) -> bool:
    return any(taxon.name == "Cetacea" for taxon in verdict.lineage)


def field(data: Path, folder: Path) -> None:
    model = load_model(None, Sense.HYDROPHONE)
    judge = Judge(model.card, WATCH_LIST)
    noise = [example.path for example in field_data(data)[1]]
    cases = {
        "Unseen sea noise": noise,
        f"The same under {LOW_PASS_HZ} Hz": [low_passed(path, folder) for path in noise],
    }
    for row in read_table(data / "continuous" / "manifest.csv", ["path"]):
        name = f"{row['site']}, {row['species'] or 'noise'}"
        cases.setdefault(name, []).append(data / "continuous" / row["path"])
    heading(
        *("The starter on", "Files", "Alert", "Alert or review", "A whale at any level"),
        *("Alerting visits", "Hours"),
    )
    for name, paths in cases.items():
        visits: list[Visit] = []
        for path in paths:
            replay(
                [replay_sensor([path], model, judge)],
                on_visit=lambda _, visit, found=visits: found.append(visit),
            )
        whales = [visit for visit in visits if visit.closed and is_whale(visit.verdict)]
        counts = [
            len({v.best.source for v in whales if v.verdict.level.urgency >= level.urgency})
            for level in reversed(Level)
        ]
        alerts = sum(visit.verdict.level == Level.ALERT for visit in whales)
        hours = sum(Recording.from_file(path).seconds for path in paths) / 3600
        cells = (name, len(paths), *counts, alerts, f"{hours:.2f}")
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def speed(data: Path, _: Path) -> None:
    """Both read the same 48 kHz file and take windows without overlap, on one thread."""
    path = data / "recorder_files" / "channelA_2021-10-11_13-11-09.wav"
    model = load_model(None, Sense.HYDROPHONE)
    runs = {"Trapline": lambda: score_file(path, model)}
    if peer := birdnet.model_path():
        graph = Graph(peer)
        runs["BirdNET 2.4"] = lambda: [graph(window) for window in birdnet.windows(path)]
    costs: dict[str, list[float]] = {name: [] for name in runs}
    threadpool_limits(1, "blas")  # As the command line does.
    for _round in range(7):
        for name, run in runs.items():
            began = time.process_time()
            run()
            costs[name].append((time.process_time() - began) / Recording.from_file(path).seconds)
    heading("Model", "CPU for a second of sound", "Times Trapline's")
    for name, cost in costs.items():
        ratio = np.median(cost) / np.median(costs["Trapline"])
        print(f"| {name} | {1000 * np.median(cost):.1f} ms | {ratio:.1f} |")


PARTS = {part.__name__: part for part in (protocols, field, speed)}


def main(
    parts: Annotated[list[str] | None, typer.Argument()] = None,
    data: Path = Path("../shared/data"),
) -> None:
    for name in parts or PARTS:
        with TemporaryDirectory() as folder:
            PARTS[name](data, Path(folder))


if __name__ == "__main__":
    typer.run(main)
