"""Trapline's speed and memory beside the plain build's, with B3's graph on random weights.

python -m benchmarks.speed [--trials 100] [--files 1000] [--threads 1]
"""

import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import typer

from benchmarks import models, speed_station
from benchmarks.plain.environment import FOLDER, plain_python
from benchmarks.speed_station import SNAKE, Prompted
from tests.support.cameras import NOON, FakePiCamera, save, yuv420
from tests.support.command import TRAPLINE
from tests.support.mosquitto import Mosquitto
from tests.support.needs import SHARED_DATA
from trapline.camera.examiner import CameraExaminer
from trapline.camera.frames import Frame
from trapline.camera.looks import Eye
from trapline.camera.pictures import FilePicture, Picture, YuvPicture
from trapline.camera.settings import CameraSettings
from trapline.starters import load_model
from trapline.taxonomy import NOTHING
from trapline.terms import Sense
from trapline.visits import Visits
from trapline_demo.scene import WEATHER_S, Scene
from trapline_demo.snake import kingsnake
from trapline_training.pictures.learner import DEFAULT_SIZE_PX

SIZE = 200
FULL_HD = (1920, 1080)
FRAMES, TURNS = 8, 9
QUIET_S, BUSY_S = 10, 3
SENSOR_NOISE = 3
FULL_SIZE_BYTES = 100_000

Job = Callable[[], list[float]]


class Row(NamedTuple):
    measure: str
    plain: float | None
    trapline: float
    unit: str = "ms"

    def __str__(self) -> str:
        scale = 1000 if self.unit == "ms" else 1
        plain = f"{self.plain * scale:.4g} {self.unit}" if self.plain else ""
        ratio = f"{self.plain / self.trapline:.1f}" if self.plain else ""
        return f"| {self.measure} | {plain} | {self.trapline * scale:.4g} {self.unit} | {ratio} |"


class Views:
    """The demo's scene at 1080p with sensor noise: in still air, in wind, and with a snake."""

    def __init__(self) -> None:
        scene, random = Scene(), np.random.default_rng(0)

        def frame(time_s: float) -> np.ndarray:
            noise = random.standard_normal((*FULL_HD[::-1], 1), np.float32) * SENSOR_NOISE
            return cv2.convertScaleAbs(cv2.resize(scene.empty(WEATHER_S + time_s), FULL_HD) + noise)

        self.still = [frame(0) for _ in range(FRAMES)]
        self.wind = [frame(index / 5) for index in range(FRAMES)]
        colours, opacity = kingsnake(400, phase=0)
        self.snake = [image.copy() for image in self.still]
        for index, image in enumerate(self.snake[1:]):
            image[500:900, 230 * index :][:, :400][opacity > 0.5] = colours[opacity > 0.5]


def seconds(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    job()
    return clock() - start


def command_s(*command: object) -> float:
    return seconds(lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True))


def verdicts_s(model: Prompted, pictures: Sequence[Callable[[], Picture]]) -> list[float]:
    """From the pixels or the file to the verdict of a new visit. The first frame is empty."""
    examiner = CameraExaminer(model, model.judge)

    def take(index: int) -> None:
        frame = Frame(pictures[index](), NOON + timedelta(seconds=index))
        visits = Visits(model.judge).observe(examiner.examine(frame))
        assert bool(visits) == bool(index)

    model.answer = NOTHING
    take(0)
    model.answer = SNAKE
    return [seconds(partial(take, index)) for index in range(1, len(pictures))]


def in_turns(measure: str, plain: Job, trapline: Job) -> Row:
    """Both meet the same swings in the computer's speed."""
    turns = [(plain(), trapline()) for _ in range(TURNS)]
    return Row(measure, *(float(np.median(spans)) for spans in zip(*turns, strict=True)))


@contextmanager
def plain_jobs(*arguments: object) -> Iterator[Callable[[str], list[float]]]:
    command = list(map(str, [plain_python(), FOLDER / "measure.py", *arguments]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(job: str) -> list[float]:
            print(job, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


def thousand_files_s(command: Sequence[object], folder: Path, files: int) -> float:
    """Timed on that many files, and scaled with the start-up counted once."""
    photos = sorted((SHARED_DATA / "camera_files").glob("*.jpg"))
    photos = [photo for photo in photos if photo.stat().st_size > FULL_SIZE_BYTES]
    spans = []
    for count in (1, files):
        with tempfile.TemporaryDirectory(dir=folder) as links:
            for number, photo in zip(range(count), itertools.cycle(photos)):
                Path(links, f"{number}.jpg").symlink_to(photo)
            spans.append(command_s(*command, links))
    return spans[0] + (spans[1] - spans[0]) * 999 / (files - 1)


@dataclass
class Bench:
    views: Views
    folder: Path
    broker: Mosquitto
    threads: int
    trials: int
    files: int

    def rows(self) -> Iterator[Row]:
        jpegs = [save(self.folder / "jpeg" / f"{n}.jpg", v) for n, v in enumerate(self.views.snake)]
        place = jpegs[0].parent, self.broker.port, self.trials
        with plain_jobs(models.plain_b3(), self.threads, *place) as plain:
            yield from self._frames(plain, jpegs)
            yield from self._latency(plain("latency"))
        yield from self._classify()
        yield from self._running()

    @property
    def _plain(self) -> list[object]:
        return [plain_python(), FOLDER / "trap.py", models.plain_b3(), self.threads]

    def _model(self, size: int) -> Prompted:
        return Prompted(models.trapline_b3(size), threads=self.threads)

    def _frames(self, plain: Callable[[str], list[float]], jpegs: list[Path]) -> Iterator[Row]:
        model, default = self._model(SIZE), self._model(DEFAULT_SIZE_PX)
        score = partial(model.score, np.zeros(model.input_shape, np.uint8))
        raw = [partial(YuvPicture, yuv420(view), *FULL_HD) for view in self.views.snake]
        files = [partial(FilePicture, path) for path in jpegs]
        from_raw = partial(verdicts_s, model, raw)
        for measure, job, ours in (
            ("B3 inference", "inference", lambda: [seconds(score) for _ in range(FRAMES)][1:]),
            ("Raw 1080p frame to verdict", "raw", from_raw),
            ("The same, where the plain build has MJPEG made", "mjpeg", from_raw),
            ("Raw frame to verdict, at default size", "raw", partial(verdicts_s, default, raw)),
            ("1080p JPEG to verdict", "jpeg", partial(verdicts_s, model, files)),
        ):
            yield in_turns(measure, partial(plain, job), ours)

    def _latency(self, plain: list[float]) -> Iterator[Row]:
        ours = speed_station.latencies_s(
            self._model(SIZE), self.views.snake, self.broker.url, self.folder, self.trials
        )
        for name, percentile in (("median", 50), ("99th percentile", 99)):
            both = np.percentile([plain, ours], percentile, axis=1)
            yield Row(f"GPIO edge to subscriber, {name} of {self.trials}", *both)

    def _classify(self) -> Iterator[Row]:
        plain_s = thousand_files_s(self._plain, self.folder, self.files)
        for name, size, options, files in (
            ("one look", SIZE, ["--whole"], self.files),
            ("defaults, every frame searched", DEFAULT_SIZE_PX, [], max(11, self.files // 4)),
        ):
            command = [*TRAPLINE, "classify", "--threads", self.threads, *options]
            ours_s = thousand_files_s(
                [*command, "-m", models.trapline_b3(size)], self.folder, files
            )
            yield Row(f"`classify`, 1,000 JPEGs, {name}", plain_s, ours_s, "s")

    def _running(self) -> Iterator[Row]:
        settings, views, model = CameraSettings(), self.views, self._model(DEFAULT_SIZE_PX)
        search = partial(
            Eye(model, model.judge).search, YuvPicture(yuv420(views.still[0]), *FULL_HD)
        )
        searches_s = 3600 / settings.timelapse_s * seconds(search, time.process_time)
        camera = FakePiCamera(self.folder / "bin", views.still[0])
        with speed_station.running(self._plain, camera) as plain:
            plain_s = 3600 * plain.cpu_share(views.still, QUIET_S)
        place = camera, self.broker.url, self.threads
        with speed_station.station(model.path, None, *place) as station:
            for name, frames in (("still air", views.still), ("wind", views.wind)):
                ours_s = 3600 * station.cpu_share(frames, QUIET_S) + searches_s
                yield Row(f"CPU for a quiet hour, {name}", plain_s, ours_s, "s")
            station.cpu_share(views.snake, BUSY_S)
            yield Row("Peak memory of `run`, camera", None, station.peak_mb, "MB")
        sound_model = load_model(None, Sense.HYDROPHONE).path
        with speed_station.station(model.path, sound_model, *place) as station:
            station.cpu_share(views.snake, 2 * BUSY_S)
            yield Row("Peak memory of `run`, camera and hydrophone", None, station.peak_mb, "MB")


def main(
    threads: Annotated[list[int] | None, typer.Option(help="Default: 1 and 2.")] = None,
    trials: Annotated[int, typer.Option(min=1, help="GPIO edges to time.")] = 100,
    files: Annotated[int, typer.Option(min=2, help="JPEGs to time `classify` on.")] = 101,
) -> None:
    cv2.setNumThreads(0)  # As the station does.
    views = Views()
    for count in threads or (1, 2):
        print(f"\n| Threads: {count} | Plain build | Trapline | Ratio |\n|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
            for row in Bench(views, Path(folder), broker, count, trials, files).rows():
                print(row, flush=True)
    help_s = statistics.median(command_s(*TRAPLINE, "--help") for _ in range(5))
    print(Row("`trapline --help`", None, help_s))


if __name__ == "__main__":
    typer.run(main)
