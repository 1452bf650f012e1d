"""Three months of a station's life on a set clock, against a real Mosquitto.

python -m benchmarks.ninety_days [DAYS]

Each day brings 2 alerts, 40 lizards, 5 cats and about 200 visits of nothing, with crops of 20 kB
and full frames of 300 kB, one link cut and one unplugged camera. The quota is small, so it binds.
"""

import gc
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.stations import CAT, LIZARD, NOTHING, SNAKE, Cable, Rig, hub, sighting
from trapline import link, supervisor
from trapline.errors import SensorError
from trapline.journal import Stage
from trapline.sensing import Observation

STEP_S = 300
DAY = [SNAKE] * 2 + [LIZARD] * 40 + [CAT] * 5 + [NOTHING] * 200 + [None] * 41
CROP, FRAME = os.urandom(20_000), os.urandom(300_000)


def keep_hub(folder, url, ready):
    with hub(folder, url):
        ready.set()
        threading.Event().wait()


def live(folder, days, *, with_hub, quota_mb=50):
    """One row of measurements for each day."""
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder))
        cable = stack.enter_context(Cable(broker.port))
        if with_hub:  # In a process of its own, so that its memory is not the station's.
            processes = multiprocessing.get_context("spawn")
            ready = processes.Event()
            office = processes.Process(target=keep_hub, args=(folder / "hub", broker.url, ready))
            office.start()
            stack.callback(office.join)
            stack.callback(office.kill)
            assert ready.wait(120)
        station = stack.enter_context(
            Rig(folder / "state", cable.url, budget={"disk_mb": quota_mb})
        )
        chance = random.Random(1)
        return [_day(station, cable, chance) for _ in range(days)]


def _day(station, cable, chance):
    source, me = station.post.sensor.source, psutil.Process()
    sent, received, peak_bytes = cable.bytes_up, cable.bytes_down, 0
    written = me.io_counters().write_bytes
    wait_until(lambda: source.is_open)
    for label in chance.sample(DAY, len(DAY)):
        now, examined, carried = station.clock.now(), threading.Event(), cable.bytes_up
        seen = (sighting(label, now, picture=CROP, frame=FRAME),) if label else ()
        source.items.put(Observation(now, seen))
        source.items.put(lambda now=now, examined=examined: examined.set() or Observation(now))
        assert examined.wait(60)
        assert station.advance(STEP_S)
        while cable.bytes_up == carried:  # Each step is due a heartbeat.
            time.sleep(0.0005)
        peak_bytes = max(peak_bytes, _size(station.state.path))
    station.wait_until_published()
    opened, carried = source.opened, cable.bytes_up
    source.items.put(SensorError("unplugged"))
    cable.cut()
    wait_until(lambda: source.opened > opened and cable.bytes_up > carried + 400)
    gc.collect()
    return {
        "memory MB": me.memory_info().rss / 2**20,
        "threads": me.num_threads(),
        "open files": me.num_fds(),
        "peak disk MB": peak_bytes / 2**20,
        "sent kB": (cable.bytes_up - sent) / 1000,
        "received kB": (cable.bytes_down - received) / 1000,
        "written MB": (me.io_counters().write_bytes - written) / 2**20,
        "confirmed": station.count(Stage.CONFIRMED),
    }


def _size(folder):
    total = 0
    for entry in os.scandir(folder):
        total += _size(entry) if entry.is_dir() else entry.stat().st_size
    return total


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    link.LAST_RETRY_S = supervisor.LAST_REOPEN_S = 0.05  # These pauses are in real time.
    length = int(sys.argv[1]) if sys.argv[1:] else 90
    for has_hub in (True, False):
        with tempfile.TemporaryDirectory() as scratch:
            rows = live(Path(scratch), length, with_hub=has_hub)
        shown = sorted({min(10, length), length // 2 or 1, length})
        print(f"\n{'with a hub' if has_hub else 'without a hub':14}", end="")
        print(*(f"{f'day {day}':>9}" for day in shown), f"{'highest':>9}", f"{'mean':>9}")
        for measure in rows[0]:
            column = [row[measure] for row in rows]
            cells = [column[day - 1] for day in shown] + [max(column), sum(column) / length]
            print(f"{measure:14}" + " ".join(f"{cell:9.1f}" for cell in cells))
