"""The speed benchmark's measures of a whole live station, behind a stand-in for rpicam-vid."""

import os
import queue
import random
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import numpy as np
from gpiozero.pins.mock import MockFactory

from tests.support.cameras import FakePiCamera
from tests.support.command import TRAPLINE
from tests.support.mosquitto import wait_until
from trapline.broker import Broker, Session
from trapline.camera import live
from trapline.camera.sensor import live_sensor
from trapline.camera.settings import CameraSettings
from trapline.clock import Clock
from trapline.link import Link
from trapline.live import LiveStation
from trapline.messages import Position
from trapline.model import Model, Scores
from trapline.profile import Profile
from trapline.taxonomy import NOTHING
from trapline.verdict import Judge
from trapline.visits import Visits
from trapline.watchlist import WatchList

PIN = 17
SNAKE = "Lampropeltis californiae"
SETTLE_S = 2


class Prompted(Model):
    """Does all the work of the random weights, and then gives the answer that it was told to."""

    answer = NOTHING

    def score(self, tile: np.ndarray) -> Scores:
        super().score(tile)
        return Scores(np.array([label.name == self.answer for label in self.card.labels], float))

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.card, WatchList.load("canary-islands"))


def latencies_s(
    model: Prompted, frames: Sequence[np.ndarray], url: str, folder: Path, trials: int
) -> list[float]:
    """From a mock pin's edge, through the journal and Mosquitto, to a subscriber."""
    camera, pins, broker = FakePiCamera(folder / "bin", frames[0]), MockFactory(), Broker.at(url)
    settings = CameraSettings(pins=[{"pin": PIN}], change=False, timelapse_s=0)
    sensor = live_sensor(settings, model, model.judge, pin_factory=pins)
    position = Position(latitude=28, longitude=-15.5)
    profile = Profile(name="bench", position=position, state=folder / "state", broker=broker)
    station, heard = LiveStation([sensor], profile, Clock()), queue.SimpleQueue()
    session = Session(
        "bench", ("trapline/+/alerts",), on_message=lambda *_: heard.put(time.perf_counter())
    )
    [post], spans, pauses = station.posts, [], random.Random(0)

    def pulse() -> None:
        pins.pin(PIN).drive_high()
        pins.pin(PIN).drive_low()

    # The trigger's hold is cut short only so that one trial can follow another quickly.
    with patch.dict(os.environ, PATH=camera.path), patch.object(live, "TRIGGER_HOLD_S", 0.01):
        subscriber = Link(broker, session).start(insist=True)
        station.start()
        try:
            wait_until(lambda: post.activity == "working")
            model.answer = NOTHING
            pulse()  # The first has the whole frame searched.
            time.sleep(SETTLE_S)
            model.answer = SNAKE
            for trial in range(trials):
                camera.show(frames[1 + trial % (len(frames) - 1)])
                time.sleep(pauses.uniform(0.5, 0.7))
                post.visits = Visits(sensor.judge)  # Each animal is a new one.
                while not heard.empty():
                    heard.get()
                start = time.perf_counter()
                pulse()
                spans.append(heard.get(timeout=SETTLE_S) - start)
        finally:
            station.stop()
            subscriber.stop()
    return spans


class Running:
    """Either build as a process of its own."""

    def __init__(self, pid: int, camera: FakePiCamera) -> None:
        self._pid, self.camera = pid, camera

    def cpu_share(self, frames: Sequence[np.ndarray], seconds: float) -> float:
        """Of one core, while the camera repeats these frames. Its own process is not counted."""
        self.camera.show(*frames)
        time.sleep(SETTLE_S)
        before_s = self._cpu_s()
        time.sleep(seconds)
        return (self._cpu_s() - before_s) / seconds

    def _cpu_s(self) -> float:
        threads = Path(f"/proc/{self._pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    @property
    def peak_mb(self) -> float:
        status = Path(f"/proc/{self._pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


@contextmanager
def running(command: Sequence[object], camera: FakePiCamera, **variables: str) -> Iterator[Running]:
    environment, runs = os.environ | variables | {"PATH": camera.path}, len(camera.processes)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=environment, **quiet) as process:
        try:
            wait_until(lambda: len(camera.processes) > runs or process.poll() is not None)
            assert process.poll() is None, f"{command} ended with {process.returncode}"
            yield Running(process.pid, camera)
        finally:
            process.terminate()


def station(
    model: Path, sound_model: Path | None, camera: FakePiCamera, url: str, threads: int
) -> AbstractContextManager[Running]:
    config = camera.folder.parent / "station.toml"
    hydrophone = f'[hydrophone]\nmodel = "{sound_model}"\ndevice = "sea"\nrate_hz = 48000\n'
    config.write_text(
        f'name = "bench"\n[position]\nlatitude = 28\nlongitude = -15.5\n[broker]\nurl = "{url}"\n'
        f'[budget]\nthreads = {threads}\n[camera]\nmodel = "{model}"\n'
        + (hydrophone if sound_model else "")
    )
    sound = {"ALSA_CONFIG_PATH": str(_sound_card(config.parent))} if sound_model else {}
    return running([*TRAPLINE, "run", "-c", config], camera, **sound)


def _sound_card(folder: Path) -> Path:
    """ALSA plays a file as fast as it is read, so every queue fills: the worst case for memory."""
    noise = np.random.default_rng(0).normal(0, 0.01, 300 * 48000).astype(np.float32)
    noise.tofile(folder / "sea.raw")
    (folder / "asound.conf").write_text(
        "pcm.default { type hw; card 31 }\npcm.sea { type file; slave.pcm { type null }; "
        f'file "{os.devnull}"; infile "{folder / "sea.raw"}" }}'
    )
    return folder / "asound.conf"
