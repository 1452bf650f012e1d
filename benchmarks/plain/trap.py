"""The plain build: what a careful person would write first, from the libraries' own manuals.

python trap.py MODEL THREADS [FOLDER]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from tflite_runtime.interpreter import Interpreter


class Classifier:
    def __init__(self, model: str, threads: int) -> None:
        cv2.setNumThreads(threads)
        self.interpreter = Interpreter(model, num_threads=threads)
        self.interpreter.allocate_tensors()
        self._input = self.interpreter.get_input_details()[0]
        self._output = self.interpreter.get_output_details()[0]

    def of_bgr(self, frame: np.ndarray) -> dict[str, float]:
        small = cv2.resize(frame, tuple(self._input["shape"][1:3]))
        batch = cv2.cvtColor(small, cv2.COLOR_BGR2RGB)[np.newaxis].astype(np.float32)
        self.interpreter.set_tensor(self._input["index"], batch)
        self.interpreter.invoke()
        scores = self.interpreter.get_tensor(self._output["index"])[0]
        return {"label": int(scores.argmax()), "confidence": float(scores.max())}

    def of_jpeg(self, data: bytes) -> dict[str, float]:
        return self.of_bgr(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))

    def of_yuv(self, planes: np.ndarray) -> dict[str, float]:
        return self.of_bgr(cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420))


def watch(classifier, latest_jpeg, client, pin: int):
    """The camera streams all the time, so that a trigger finds a frame waiting."""
    from gpiozero import MotionSensor

    def on_motion() -> None:
        verdict = classifier.of_jpeg(latest_jpeg())
        client.publish("plain/alerts", json.dumps({**verdict, "time": time.time()}), qos=1)

    sensor = MotionSensor(pin)
    sensor.when_motion = on_motion
    return sensor


def stream(classifier) -> None:
    """Classifies every raw frame of the camera."""
    command = "rpicam-vid --width 1920 --height 1080 --framerate 5 --codec yuv420 -t 0 -n -o -"
    planes = np.empty((1080 * 3 // 2, 1920), np.uint8)
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE) as camera:
        while camera.stdout.readinto(planes) == planes.size:
            print(json.dumps(classifier.of_yuv(planes)))


if __name__ == "__main__":
    classifier = Classifier(sys.argv[1], int(sys.argv[2]))
    if len(sys.argv) == 3:
        stream(classifier)
    else:
        for path in sorted(Path(sys.argv[3]).iterdir()):
            print(json.dumps({"path": str(path), **classifier.of_jpeg(path.read_bytes())}))
