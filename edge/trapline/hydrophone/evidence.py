"""A clip to listen to, and a spectrogram to look at."""

import io

import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageOps

from trapline.hydrophone.spectrogram import FrontEnd, over_background_db
from trapline.sensing import Evidence

CLIP_PEAK = 0.9
"""Hydrophones record far below full scale, and a browser would play that as silence."""
_SHOWN_DB = 30
_ZOOM = 3
_MARKS_HZ = (20, 100, 300, 1000, 3000, 10_000, 20_000)


def evidence_of(samples: np.ndarray, front: FrontEnd) -> list[Evidence]:
    return [Evidence("jpg", _picture(samples, front)), Evidence("flac", _clip(samples, front))]


def _clip(samples: np.ndarray, front: FrontEnd) -> bytes:
    centred = samples - samples.mean()
    file = io.BytesIO()
    loud = centred * (CLIP_PEAK / (np.abs(centred).max() or 1))
    soundfile.write(file, loud, front.rate_hz, "PCM_16", format="FLAC")
    return file.getvalue()


def _picture(samples: np.ndarray, front: FrontEnd) -> bytes:
    size = front.window_samples
    windows = (samples[start : start + size] for start in range(0, len(samples), size))
    excess = np.hstack([over_background_db(front.levels_db(window)) for window in windows])
    frames = max(1, round(len(samples) / size * front.frames))
    shade = np.clip(excess[::-1, :frames] * (255 / _SHOWN_DB), 0, 255).astype(np.uint8)
    height = front.rows * _ZOOM
    grey = Image.fromarray(shade).resize((max(frames, front.frames) * _ZOOM, height))
    picture = ImageOps.colorize(grey, "#071426", "#fff3b0", mid="#1f9e9a")
    pen = ImageDraw.Draw(picture)
    for hz in (hz for hz in _MARKS_HZ if hz <= front.high_hz):
        y = height - _ZOOM * (np.abs(front.row_hz - hz).argmin() + 0.5)
        pen.line([(0, y), (4, y)], "white")
        pen.text((7, y - 6), f"{hz} Hz" if hz < 1000 else f"{hz // 1000} kHz", "white")
    pen.text((picture.width - 36, height - 14), f"{len(samples) / front.rate_hz:.1f} s", "white")
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=80)
    return file.getvalue()
