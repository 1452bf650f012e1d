"""Times the plain build in its own environment: python measure.py MODEL THREADS FOLDER PORT TRIALS

Each line of input names a job, and is answered with its spans in seconds, as JSON.
"""

import json
import queue
import random
import sys
import time
from pathlib import Path

import cv2
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from paho.mqtt.client import CallbackAPIVersion, Client
from trap import Classifier, watch

PIN = 17
CAMERA_QUALITY = 90


def spans_s(job, items) -> list[float]:
    job(items[0])
    spans = []
    for item in items[1:]:
        start = time.perf_counter()
        job(item)
        spans.append(time.perf_counter() - start)
    return spans


def latencies_s(classifier: Classifier, jpeg: bytes, port: int, trials: int) -> list[float]:
    Device.pin_factory = MockFactory()
    heard = queue.SimpleQueue()
    station, subscriber = Client(CallbackAPIVersion.VERSION2), Client(CallbackAPIVersion.VERSION2)
    subscriber.on_subscribe = subscriber.on_message = lambda *_: heard.put(time.perf_counter())
    for client in (station, subscriber):
        client.connect("127.0.0.1", port)
        client.loop_start()
    subscriber.subscribe("plain/alerts", qos=1)
    heard.get(timeout=30)
    sensor, spans, pauses = watch(classifier, lambda: jpeg, station, PIN), [], random.Random(0)
    for _ in range(trials):
        time.sleep(pauses.uniform(0.15, 0.25))
        start = time.perf_counter()
        sensor.pin.drive_high()
        spans.append(heard.get(timeout=30) - start)
        sensor.pin.drive_low()
    return spans


def main(model: str, threads: str, folder: str, port: str, trials: str) -> None:
    classifier = Classifier(model, int(threads))
    jpegs = [path.read_bytes() for path in sorted(Path(folder).iterdir())]
    frames = [cv2.imread(str(path)) for path in sorted(Path(folder).iterdir())]
    raw = [cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420) for frame in frames]
    quality = [cv2.IMWRITE_JPEG_QUALITY, CAMERA_QUALITY]
    jobs = {
        "raw": lambda: spans_s(classifier.of_yuv, raw),
        "jpeg": lambda: spans_s(classifier.of_jpeg, jpegs),
        "inference": lambda: spans_s(lambda _: classifier.interpreter.invoke(), raw),
        "mjpeg": lambda: spans_s(
            lambda frame: classifier.of_jpeg(cv2.imencode(".jpg", frame, quality)[1]), frames
        ),
        "latency": lambda: latencies_s(classifier, jpegs[-1], int(port), int(trials)),
    }
    for line in sys.stdin:
        print(json.dumps(jobs[line.strip()]()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
