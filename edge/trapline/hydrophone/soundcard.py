"""A sound card's input, through PortAudio."""

import queue
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import numpy as np

from trapline.errors import SensorError
from trapline.hydrophone.settings import HydrophoneSettings

BLOCK_S = 0.25
BUFFER_S = 15
"""How far the station may fall behind before sound is lost."""
DEADLINE_S = 10.0


@dataclass(frozen=True, eq=False)
class Block:
    samples: np.ndarray
    rate_hz: int
    end: datetime
    after_gap: bool = False


class Feed(Protocol):
    def open(self) -> None: ...

    def read(self) -> Block: ...

    def close(self) -> None: ...


class SoundCard:
    """PortAudio's thread only queues what it hears, so a slow model causes no gap."""

    def __init__(self, settings: HydrophoneSettings, *, deadline_s: float = DEADLINE_S) -> None:
        self._settings, self._deadline_s = settings, deadline_s
        self._stream: Any = None
        self._rate_hz, self._lost = 0, False
        self._queue: queue.SimpleQueue[tuple[np.ndarray, float, bool] | None] = queue.SimpleQueue()

    def open(self) -> None:
        self.close()
        sounddevice = _portaudio()
        self._queue, self._lost = queue.SimpleQueue(), False
        try:
            # PortAudio lists the cards only as it starts, and would never see a late one.
            sounddevice._terminate()
            sounddevice._initialize()
            device = self._choose(sounddevice)
            self._rate_hz = self._settings.rate_hz or round(device["default_samplerate"])
            self._stream = sounddevice.InputStream(
                device=device["index"],
                samplerate=self._rate_hz,
                channels=self._settings.channel,
                blocksize=round(BLOCK_S * self._rate_hz),
                latency="high",
                callback=self._hear,
            )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            self.close()
            raise SensorError(f"cannot open the hydrophone: {error.args[0]}") from error

    def read(self) -> Block:
        try:
            heard = self._queue.get(timeout=self._deadline_s)
        except queue.Empty:
            raise SensorError(f"the hydrophone sent nothing for {self._deadline_s:g} s") from None
        if heard is None:
            raise SensorError("the hydrophone was closed")
        samples, arrived_s, after_gap = heard
        # Dated only now, so that sound in the queue follows a step of the clock.
        end = datetime.now(UTC) - timedelta(seconds=time.monotonic() - arrived_s)
        return Block(samples, self._rate_hz, end, after_gap)

    def close(self) -> None:
        stream, self._stream = self._stream, None
        self._queue.put(None)
        if stream is not None:
            stream.close(ignore_errors=True)

    def _choose(self, sounddevice: Any) -> Any:
        inputs = [card for card in sounddevice.query_devices() if card["max_input_channels"]]
        wanted = (self._settings.device or "usb").casefold()
        named = [card for card in inputs if wanted in card["name"].casefold()]
        if named:
            return min(named, key=lambda card: card["name"].casefold() != wanted)
        if self._settings.device is None:
            with suppress(sounddevice.PortAudioError):
                return sounddevice.query_devices(kind="input")
        there = ", ".join(card["name"] for card in inputs) or "none; is the hydrophone plugged in?"
        raise SensorError(f"no sound input named '{wanted}'. The inputs are: {there}")

    def _hear(self, frames: np.ndarray, _count: int, _time: object, status: Any) -> None:
        if self._queue.qsize() * BLOCK_S >= BUFFER_S:
            self._lost = True
            return
        samples = frames[:, self._settings.channel - 1].copy()
        self._queue.put((samples, time.monotonic(), self._lost or status.input_overflow))
        self._lost = False


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise SensorError("PortAudio is missing: apt install libportaudio2") from error
    return sounddevice
