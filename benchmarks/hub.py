"""How fast a hub with a million records stores what 1,000 stations send, and serves its pages.

python -m benchmarks.hub [--records N] [--keep DIR]
"""

import argparse
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil

from tests.support.hubs import running_hub
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.wire import Caller, Sender, jpeg
from trapline.taxonomy import shipped
from trapline_hub.store.database import FILE_NAME, Database

STATIONS = 1000
PICTURE_BYTES = 30_000
REPEATS = 5
BROKER = "allow_anonymous true\nmax_inflight_messages 200\nmax_queued_messages 100000"
"""The limits of deploy/mosquitto."""

# Name, urgency, status, and how many of every 100 visits.
ANIMALS = [
    ("Gallotia stehlini", 0, "endemic", 50),
    ("Chalcides sexlineatus", 0, "endemic", 15),
    ("Aves", 0, None, 15),
    ("Felis catus", 0, None, 8),
    ("Rodentia", 0, None, 5),
    ("Reptilia", 1, "unknown", 3),
    ("Lampropeltis californiae", 2, "invasive", 3),
    ("Chamaeleonidae", 2, "invasive", 1),
]
PAGES = [
    "/",
    "/?closed=1",
    "/cases/1",
    "/visits/1",
    "/map",
    "/api/map",
    "/api/map?taxon=Gallotia+stehlini&days=365",
    "/stations",
    "/stations/s0",
    "/activity",
    "/activity?days=365",
    "/activity?days=365&station=s0",
    "/records",
    "/records?page=1000",
    "/records?taxon=Gallotia+stehlini&level=alert",
    "/records?taxon=Gallotia+stehlini&station=s0",
    "/records?taxon=Chamaeleonidae&station=s0&level=log",
    "/export",
    "/system",
    "/api/cases",
    "/api/stations",
]

# A year of visits, a tenth of them at one station. Its latest kingsnakes make one large open case.
HISTORY = """
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < {records}),
  drawn AS (SELECT n, iif(n % 10, n * 7919 % 1009 % {stations}, 0) AS s FROM counter)
INSERT INTO visits (id, station, visit, journal, origin, sense, clock, evidence, seq, time,
  received_at, confidence, utc_offset, urgency, latitude, longitude, model, reason, label,
  model_taxon, taxon, rank, scientific_name, common_name, status, case_id)
SELECT n, 's' || s, printf('%016x', n), '000000000000', 'live', 'camera', 'synced', 'none', n,
  {now} - 31536000.0 * ({records} - n) / {records}, {now}, 0.9, 0, urgency,
  27.7 + s % 32 * 0.015, -15.8 + s / 32 * 0.015, 'model', 'reason', name, name, name, rank, name,
  common_name, status,
  CASE WHEN s = 0 AND name LIKE 'Lampropeltis%' THEN 1 WHEN urgency THEN n + 1 END
FROM drawn CROSS JOIN animals ON slot = n * 31 % 1013 % 100;

INSERT INTO detections SELECT station, journal, seq, visit, 'log', label FROM visits ORDER BY 1, 3;
INSERT INTO taxa SELECT DISTINCT name, rank, 'camera', name, common_name, status FROM animals;
INSERT INTO stations (id) SELECT DISTINCT station FROM visits;
INSERT INTO cases (id, station, origin, taxon, urgency, waiting, opened_at, last_time, changed_at,
  status, outcome, closed_by, closed_at)
SELECT case_id, station, origin, taxon, urgency, 1, time, max(time), time, status,
  iif(case_id = 1, NULL, 'not found'), iif(case_id = 1, NULL, 'local'),
  iif(case_id = 1, NULL, time)
FROM visits WHERE case_id GROUP BY case_id;
INSERT INTO tallies SELECT station, origin, CAST(time / 86400 AS int), sense, taxon, count(*)
FROM visits GROUP BY 1, 3, 5;
INSERT INTO tallies SELECT DISTINCT station, origin, day, sense, '', 80000 FROM tallies;
INSERT INTO tallies SELECT '', origin, day, sense, taxon, sum(amount) FROM tallies GROUP BY 3, 5;
"""


def write_history(folder, records):
    with Database(folder), closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as db:
        db.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; BEGIN")
        columns = "slot INTEGER PRIMARY KEY, name, rank, common_name, urgency, status"
        db.execute(f"CREATE TEMP TABLE animals ({columns})")
        slots = [animal for *animal, share in ANIMALS for _ in range(share)]
        for slot, (name, urgency, status) in enumerate(slots):
            taxon = shipped().lineage(name)[-1]
            row = (slot, name, taxon.rank, taxon.common_name, urgency, status)
            db.execute("INSERT INTO animals VALUES (?, ?, ?, ?, ?, ?)", row)
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'visits'"
        indexes = db.execute(query).fetchall()
        history = HISTORY.format(records=records, stations=STATIONS, now=time.time())
        drops = [f"DROP INDEX {name}" for name, _ in indexes]
        for statement in (*drops, *history.split(";"), *(sql for _, sql in indexes), "COMMIT"):
            db.execute(statement)


def traffic(number):
    """One station's ten messages: an alert, its picture, six harmless visits, effort, a beat."""
    place = (27.7 + number % 32 * 0.015, -15.8 + number // 32 * 0.015)
    sender, now = Sender(f"s{number}", position=place), datetime.now(UTC)
    alert = sender.detection(time=now), sender.evidence(jpeg() + os.urandom(PICTURE_BYTES))
    logs = [sender.endemic(time=now) for _ in range(6)]
    return [*alert, *logs, sender.effort(now), sender.heartbeat()]


def measure(hub, job):
    """Seconds on the wall, and seconds of the hub's CPU."""
    process = psutil.Process(hub.pid)
    before, start = sum(process.cpu_times()[:2]), time.perf_counter()
    job()
    return time.perf_counter() - start, sum(process.cpu_times()[:2]) - before


def time_ingest(hub, broker):
    journals = [traffic(number) for number in range(STATIONS)]
    packets = [packet for turn in zip(*journals, strict=True) for packet in turn]
    with Caller(broker.url) as caller:

        def deliver():
            caller.send(*packets)
            wait_until(lambda: len(caller.receipts) == STATIONS, timeout_s=600)

        wall_s, cpu_s = measure(hub, deliver)
    assert all(receipt.stored == [(1, 9)] for receipt in caller.receipts.values())
    print(f"{len(packets):,} messages from {STATIONS:,} stations, stored and confirmed:")
    print(f"  {len(packets) / wall_s:,.0f} a second; {len(packets) / cpu_s:,.0f} a CPU second\n")


def time_pages(hub):
    print(f"{'Page':52} median ms   hub's CPU ms")
    with httpx.Client(base_url=hub.url, trust_env=False, timeout=60) as client:
        for path in PAGES:

            def fetch(path=path):
                client.get(path).raise_for_status()

            wall_s, cpu_s = zip(*(measure(hub, fetch) for _ in range(REPEATS)), strict=True)
            median = statistics.median
            print(f"{path:52} {1000 * median(wall_s):9.0f} {1000 * median(cpu_s):14.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="build the records here, or reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch), BROKER) as broker:
        folder = options.keep or Path(scratch, "hub")
        if not (folder / FILE_NAME).exists():
            write_history(folder, options.records)
        with running_hub(folder, broker.url) as hub:
            time_ingest(hub, broker)
            time_pages(hub)


if __name__ == "__main__":
    main()
