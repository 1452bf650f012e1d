"""Alerts on photos, real trap frames and composites, from exported files, beside the plain build.

    python -m benchmarks.field [--composites N] [--seed N] [--no-plain]

Five models are fitted with default settings, each without a fifth of the photos, and each is tested
on its fifth. No model sees a trap frame or `snakes14`. The plain build is the paper's recipe on the
same folds: it looks at the whole frame, and alerts when the likeliest class is invasive.
"""

import argparse
import hashlib
import logging
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.composites import crossing, lying
from trapline.camera.classify import classify_file
from trapline.camera.crops import WHOLE, cut
from trapline.camera.examiner import CameraExaminer
from trapline.camera.frames import Frame
from trapline.camera.images import read_image, read_photo
from trapline.camera.pictures import RgbPicture
from trapline.camera.sensor import replay_sensor
from trapline.card import pack
from trapline.model import Model, Scores
from trapline.sensing import EndOfReplay, Observation
from trapline.tables import read_table
from trapline.taxonomy import shipped
from trapline.terms import Level
from trapline.verdict import Judge, Verdict
from trapline.visits import Visits
from trapline.watchlist import WatchList
from trapline_training.dataset import Example
from trapline_training.folds import deal
from trapline_training.groups import find_groups
from trapline_training.loading import load_dataset
from trapline_training.network.backbones import SMALL_BACKBONE
from trapline_training.papers.reptile import ReptileLearner
from trapline_training.pictures.learner import PictureLearner
from trapline_training.recipe import Fitted, RecipeOptions

DATA = Path(__file__).parents[2] / "shared" / "data"
FOLDS = 5
INVASIVE = ("Chamaeleonidae", "Python", "Lampropeltis californiae")
_START = datetime(2000, 1, 1, tzinfo=UTC)

Outcomes = Iterator[tuple[str, bool]]


class RememberingModel(Model):
    """Composites share their backgrounds, which need to be searched only once."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._known: dict[bytes, Scores] = {}

    def score(self, tile: np.ndarray) -> Scores:
        key = hashlib.sha1(tile.tobytes()).digest()
        if key not in self._known:
            self._known[key] = super().score(tile)
        return self._known[key]


class Trapline:
    def __init__(self, fitted: Fitted, folder: Path) -> None:
        path = Path(tempfile.mkdtemp(dir=folder)) / "model.tflite"
        path.write_bytes(pack(fitted.graph(), fitted.card))
        self.model = RememberingModel(path)
        self.judge = Judge(self.model.card, WatchList.load("canary-islands"))

    def photo(self, path: Path) -> Verdict:
        return classify_file(path, self.model, self.judge)

    def camera(self, paths: list[Path]) -> list[Verdict]:
        sensor, seen = replay_sensor(paths, self.model, self.judge), []
        with closing(sensor.source) as source, suppress(EndOfReplay):
            source.open()
            while True:
                seen.append(sensor.examiner.examine(source.read()))
        return self._told(seen)

    def frames(self, pictures: Iterable[np.ndarray]) -> list[Verdict]:
        """On frame change alone: no pin fires."""
        examiner = CameraExaminer(self.model, self.judge)
        return self._told(
            examiner.examine(Frame(RgbPicture(rgb), _START + timedelta(seconds=second)))
            for second, rgb in enumerate(pictures)
        )

    def _told(self, observations: Iterable[Observation]) -> list[Verdict]:
        """What a subscriber to alerts and reviews is told."""
        visits = Visits(self.judge)
        updates = [u for seen in observations for u in visits.observe(seen)] + visits.close_all()
        return [u.verdict for u in updates if u.announce and u.verdict.level != Level.LOG]


class Plain(Trapline):
    def photo(self, path: Path) -> Verdict:
        return self._verdict(read_image(path))

    def camera(self, paths: list[Path]) -> list[Verdict]:
        return self.frames(map(read_image, paths))

    def frames(self, pictures: Iterable[np.ndarray]) -> list[Verdict]:
        return [verdict for verdict in map(self._verdict, pictures) if verdict.level == Level.ALERT]

    def _verdict(self, rgb: np.ndarray) -> Verdict:
        chances = self.model.score(cut(rgb, WHOLE, self.model.input_shape[0])).probabilities
        verdict = self.judge.decide(np.eye(len(chances))[chances.argmax()])
        return replace(verdict, confidence=float(chances.max()))


@dataclass(frozen=True)
class Trial:
    """One fold's share of everything that is tested."""

    photos: list[Example]
    strangers: list[Example]
    cameras: list[list[Example]]
    backgrounds: list[list[Path]]
    composites: int
    seed: tuple[int, int]

    def with_others(self, build: Trapline) -> Outcomes:
        for example in self.photos:
            verdict = build.photo(example.path)
            yield from _judged("1 Photos", example, [verdict])
            if verdict.level == Level.ALERT:
                band = "0.9 or more" if verdict.confidence >= 0.9 else "under 0.9"
                right = verdict.taxon in shipped().lineage(example.label)
                yield f"7 Photo alerts of confidence {band}: the name is true", right
        for frames in self.cameras:
            told = Counter(verdict.level for verdict in build.camera([f.path for f in frames]))
            for level, number in product((Level.ALERT, Level.REVIEW), range(len(frames))):
                yield f"3 Trap frames without a snake: {level}s", number < told[level]
        yield from self._composites(build)
        yield from self._lying(build)
        for example in self.strangers:
            verdict = build.photo(example.path)
            snake = (
                verdict.level == Level.ALERT and shipped().lineage("snake")[-1] in verdict.lineage
            )
            yield "6 snakes14: alert as a snake", snake

    def alone(self, build: Trapline) -> Outcomes:
        for example in self.photos:
            if example.label in INVASIVE or not _is_under(example, "Reptilia"):
                verdict = build.photo(example.path)
                yield from _judged("2 Trained on reptiles alone", example, [verdict], "non-reptile")
        for frame in (
            frame for frames in self.cameras for frame in frames if frame.label == "empty"
        ):
            alert = build.photo(frame.path).level == Level.ALERT
            yield "2 Trained on reptiles alone: empty frames that alert", alert

    def _composites(self, build: Trapline) -> Outcomes:
        rng = np.random.default_rng(self.seed)
        invasive = [e for e in self.photos if e.label in INVASIVE]
        harmless = [e for e in self.photos if _is_harmless(e) and _is_under(e, "Animalia")]
        for examples in (invasive, harmless):
            for index in rng.permutation(len(examples))[: self.composites // FOLDS]:
                background, photo = self._background(rng), read_image(examples[index].path)
                for name, grey in (("4 Composites", False), ("5 Composites in grey", True)):
                    told = build.frames(crossing(background, photo, rng, grey=grey))
                    yield from _judged(name, examples[index], told)

    def _lying(self, build: Trapline) -> Outcomes:
        rng = np.random.default_rng([*self.seed, 1])
        for index in rng.permutation(len(self.strangers))[: self.composites // FOLDS]:
            frame = lying(self._background(rng), read_image(self.strangers[index].path), rng)
            levels = {verdict.level for verdict in build.frames([frame])}
            yield "6 snakes14, lying still in a frame: alert", Level.ALERT in levels
            yield "6 snakes14, lying still in a frame: alert or review", bool(levels)

    def _background(self, rng: np.random.Generator) -> np.ndarray:
        camera = self.backgrounds[rng.integers(len(self.backgrounds))]
        return read_image(camera[rng.integers(len(camera))])


def _is_under(example: Example, taxon: str) -> bool:
    return any(above.name == taxon for above in shipped().lineage(example.label))


def _is_harmless(example: Example) -> bool:
    return example.label not in INVASIVE and not _is_under(example, "Serpentes")


def _judged(case: str, example: Example, told: list[Verdict], rest: str = "harmless") -> Outcomes:
    alerts = [verdict for verdict in told if verdict.level == Level.ALERT]
    if example.label in INVASIVE:
        lineage = shipped().lineage(example.label)
        yield f"{case}: invasive, with its label", any(a.label == example.label for a in alerts)
        yield f"{case}: invasive, with its label or group", any(a.taxon in lineage for a in alerts)
    elif _is_harmless(example):
        yield f"{case}: {rest} that alert", bool(alerts)
        yield (
            f"{case}: {rest} that alert or ask for a review",
            any(v.level != Level.LOG for v in told),
        )


def _trap() -> tuple[list[list[Example]], list[list[Path]]]:
    """The frames of each camera, and a few empty ones of each camera that has them at 1024 px."""
    cameras = defaultdict(list)
    for row in read_table(DATA / "trap" / "manifest.csv", ("path", "label", "site")):
        if row["label"] != "snake":
            cameras[row["site"]].append(Example(DATA / "trap" / row["path"], row["label"]))
    empties = (
        [e.path for e in frames if e.label == "empty" and read_photo(e.path).size[0] == 1024][:2]
        for frames in cameras.values()
    )
    return sorted(cameras.values(), key=len), [paths for paths in empties if paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--composites", type=int, default=300, help="of each sort and colour")
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--no-plain", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    dataset = load_dataset([DATA / "reptiles"], [DATA / "others"])
    strangers = load_dataset([DATA / "snakes14"]).examples
    groups, (cameras, backgrounds) = find_groups(dataset).numbers, _trap()
    folds = deal([e.label for e in dataset.examples], groups, FOLDS, arguments.seed)
    own = np.array([not example.other for example in dataset.examples])
    builds = {Trapline: PictureLearner} | ({} if arguments.no_plain else {Plain: ReptileLearner})
    learners = {b: learner(dataset, RecipeOptions(SMALL_BACKBONE)) for b, learner in builds.items()}

    def run(fold: int) -> list[tuple[str, type, bool]]:
        trial = Trial(
            [dataset.examples[index] for index in np.flatnonzero(folds == fold)],
            list(strangers[fold::FOLDS]),
            cameras[fold::FOLDS],
            backgrounds,
            arguments.composites,
            (arguments.seed, fold),
        )
        outcomes = []
        with tempfile.TemporaryDirectory() as folder:
            for build, learner in learners.items():
                for test, rows in ((trial.with_others, True), (trial.alone, own)):
                    fitted = learner.fit(np.flatnonzero((folds != fold) & rows), groups)
                    results = test(build(fitted, Path(folder)))
                    outcomes += [(case, build, held) for case, held in results]
        return outcomes

    table = defaultdict(lambda: defaultdict(list))
    with ThreadPoolExecutor(2) as pool:
        for outcomes in pool.map(run, range(FOLDS)):
            for case, build, held in outcomes:
                table[case][build].append(held)
    print("| Case | " + " | ".join(build.__name__ for build in builds) + " |")
    print("|---" * (len(builds) + 1) + "|")
    for case, results in sorted(table.items()):
        cells = (results[build] for build in builds)
        shares = (f"{np.mean(c):.1%} ({sum(c)} of {len(c)})" if c else "" for c in cells)
        print(f"| {case[2:]} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
