"""Kills a station and its broker, and cuts the link, while alerts flow to a real hub.

python -m benchmarks.faults [ALERTS KILLS CUTS BROKER_KILLS]
"""

import logging
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.stations import Cable, Rig, hub, journalled, stored
from trapline.clock import Clock

PACE_S = 0.008
STALL_S = 120
LINE_BYTES = 32


def serve(folder, url, witness, allowed):
    """The station's process. The witness file is a record of its own of what was journalled."""
    logging.disable()
    log = os.open(witness, os.O_WRONLY | os.O_APPEND)

    class Witnessed(Rig):
        def _follow_up(self, post, visits, records):
            os.write(log, "".join(f"{record.id:{LINE_BYTES - 1}}\n" for record in records).encode())

    station = Witnessed(folder, url, clock=Clock(), budget={"heartbeat_s": 0.5})
    threading.Thread(target=station.run, args=[threading.Event()], daemon=True).start()
    made = len(witness.read_text().split())
    while True:
        time.sleep(PACE_S)
        if made < allowed.value:
            station.see(picture=os.urandom(2000), scene=list)
            made += 1


def survive(folder, alerts, kills, cuts, broker_kills, seed=1):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.support.stations"])
    chance = random.Random(seed)
    faults = ["kill"] * kills + ["cut"] * cuts + ["broker"] * broker_kills
    chance.shuffle(faults)
    state, data, witness = folder / "state", folder / "hub", folder / "witness"
    witness.touch()
    allowed = processes.RawValue("q", 0)

    def made():
        return witness.stat().st_size // LINE_BYTES

    def start():
        process = processes.Process(target=serve, args=(state, cable.url, witness, allowed))
        process.start()
        return process

    # Harsher than the shipped configuration: no persistence, and a queue of only 1,000.
    broker = Mosquitto(folder, "allow_anonymous true\nmax_inflight_messages 200")
    with broker, Cable(broker.port) as cable, hub(data, broker.url):
        station = start()
        try:
            for done, fault in enumerate(faults, 1):
                # Each fault strikes while alerts are flowing, at a chance moment among them.
                due = alerts * done // (len(faults) + 1)
                allowed.value = alerts * (done + 1) // (len(faults) + 1)
                wait_until(lambda due=due: made() >= due, STALL_S)
                time.sleep(chance.uniform(0, 3 * PACE_S))
                if fault == "kill":
                    station.kill()
                    station.join()
                    station = start()
                elif fault == "cut":
                    cable.cut()
                else:
                    broker.kill()
                    broker.start()
            wait_until(lambda: made() >= alerts, STALL_S)
            expected = {alert["id"] for alert in journalled(state)} | {*witness.read_text().split()}
            _settle(data, len(expected))
        finally:
            station.kill()
            station.join()
    ids = [row for (row,) in stored(data, "SELECT journal || '-' || seq FROM detections")]
    visits = stored(data, "SELECT count(DISTINCT visit) FROM detections")[0][0]
    return {
        "alerts journalled": len(expected),
        "station kills": faults.count("kill"),
        "link cuts": cable.cuts,
        "broker kills": faults.count("broker"),
        "lost": len(expected - set(ids)),
        "pictures lost": len(expected) - stored(data, "SELECT count(*) FROM evidence")[0][0],
        "stored twice": len(ids) - visits,
    }


def _settle(data, expected):
    """Waits until the hub has everything, or has had nothing new for a long while."""
    query = "SELECT (SELECT count(*) FROM detections), (SELECT count(*) FROM evidence)"
    last, since = None, time.monotonic()
    while min(counts := stored(data, query)[0]) < expected and time.monotonic() < since + STALL_S:
        if counts != last:
            last, since = counts, time.monotonic()
        time.sleep(0.5)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 200, 100, 20]
    with tempfile.TemporaryDirectory() as scratch:
        for measure, count in survive(Path(scratch), *sizes).items():
            print(f"{measure:18} {count:6}")
