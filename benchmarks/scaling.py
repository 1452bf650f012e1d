"""The time and the peak memory of whole commands, on an input and on one ten times as large.

    python -m benchmarks.scaling [--only TEXT]

Inputs are made by repeating and altering the field data. Training starts without embeddings.
It needs GNU time.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from benchmarks.hub import write_history
from tests.support.command import TRAPLINE
from tests.support.mosquitto import Mosquitto
from tests.support.needs import SHARED_DATA
from tests.support.wire import Sender, jpeg
from trapline import files
from trapline.camera.images import read_image
from trapline.hydrophone.recordings import read_sound
from trapline.journal import FILE_NAME, Journal
from trapline.messages import Detection
from trapline.starters import cache_folder, load_model
from trapline.tables import read_table
from trapline.terms import Origin, Sense
from trapline_training.network.backbones import SMALL_BACKBONE

RATE_HZ = 24_000


def frames(folder: Path, count: int) -> None:
    originals = itertools.cycle(files.find([SHARED_DATA / "trap"]))
    for number, frame in zip(range(count), itertools.islice(originals, 0, None, 7), strict=False):
        (folder / f"{number}.jpg").symlink_to(frame)


def photos(folder: Path, count: int) -> None:
    originals, random = list(files.find([SHARED_DATA / "reptiles"])), np.random.default_rng(0)
    for number, index in enumerate(random.integers(len(originals), size=count)):
        rows, columns = random.integers(30, size=2)
        path = folder / originals[index].parent.name / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(read_image(originals[index])[rows:, columns:]).save(path)


def recording(folder: Path, minutes: int) -> None:
    originals = files.find([SHARED_DATA / "continuous"])
    sounds = itertools.cycle(read_sound(path, RATE_HZ) for path in originals)
    with soundfile.SoundFile(folder / "survey.wav", "w", RATE_HZ, 1) as file:
        while (left := 60 * minutes * RATE_HZ - file.frames) > 0:
            file.write(next(sounds)[:left].clip(-1, 1))


def raven_tables(folder: Path, count: int) -> None:
    """One for each recording, as Raven saves them."""
    rows = read_table(SHARED_DATA / "watkins" / "manifest.csv", ("path", "label"))
    random = np.random.default_rng(0)
    for number, index in enumerate(random.integers(len(rows), size=count)):
        sound = read_sound(SHARED_DATA / "watkins" / rows[index]["path"], RATE_HZ)[: 3 * RATE_HZ]
        soundfile.write(folder / f"{number}.wav", sound * random.uniform(0.3, 0.9), RATE_HZ)
        (folder / f"{number}.Table.1.selections.txt").write_text(
            f"Begin Time (s)\tEnd Time (s)\tSpecies\n0\t3\t{rows[index]['label']}\n"
        )


def backlog(folder: Path, count: int) -> None:
    """A tenth are alerts, each with a picture."""
    frames(folder, 1)
    sender, picture = Sender("replay"), jpeg() + os.urandom(20_000)
    journal = Journal(folder / FILE_NAME, sender.name, Origin.REPLAY)
    with closing(journal), journal.transaction():
        for number in range(count):
            _, payload = sender.endemic() if number % 10 else sender.detection()
            record = journal.add(Detection, **dict(Detection.model_validate_json(payload)))
            if not number % 10:
                journal.add_evidence(record, "jpg", picture)


def jobs(broker: str) -> Iterator[tuple[str, int, Callable[[Path, int], None], str]]:
    """What is counted, how many at first, what makes them in `in`, and the command."""
    camera, hydrophone = (f"-m {load_model(None, sense).path}" for sense in Sense)
    yield "frames", 200, frames, f"classify in {camera}"
    yield "frames", 200, frames, f"simulate in {camera} --report out.html"
    yield "minutes of sound", 60, recording, f"classify in {hydrophone} --raven out.txt"
    yield "minutes of sound", 60, recording, f"simulate in {hydrophone} --report out.html"
    yield "photos", 500, photos, f"train in -o out.tflite --backbone {SMALL_BACKBONE} --views 3"
    yield "Raven tables", 300, raven_tables, "train in -o out.tflite"
    yield "unsent records", 10_000, backlog, f"simulate in {camera} --state in --broker {broker}"
    yield "records", 10_000, backlog, "collect in --data hub"
    for kind in ("csv", "geojson", "camtrap-dp", "dwca"):
        command = f"export --format {kind} --data in -o out --unreviewed"
        yield f"records as {kind}", 50_000, write_history, command


def cost(make: Callable[[Path, int], None], command: str, count: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("in", "trapline"):
            Path(scratch, name).mkdir()
        Path(scratch, "trapline", "backbones").symlink_to(cache_folder() / "backbones")
        make(Path(scratch, "in"), count)
        weights = {"HF_HOME": str(cache_folder().with_name("huggingface"))}
        variables = weights | dict(os.environ) | {"XDG_CACHE_HOME": scratch}
        # A direct child would inherit the peak of this process.
        timed = ["time", "--format", "%M", *TRAPLINE, *command.split()]
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=scratch, env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="part of a row's name")
    only = parser.parse_args().only
    print("| Command | Input | Cost | At ten times the input |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch)) as broker:
        for what, count, make, command in jobs(broker.url):
            if only in (name := f"`{command.split()[0]}` | {count:,} {what}"):
                costs = map(partial(cost, make, command), (count, 10 * count))
                cells = (f"{seconds:.1f} s, {mb:.0f} MB" for seconds, mb in costs)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
