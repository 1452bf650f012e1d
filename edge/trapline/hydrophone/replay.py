"""The hydrophone's replay twin: recordings, one after another, at their own times."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

from trapline.errors import InputError
from trapline.hydrophone.recordings import Recording, Span
from trapline.hydrophone.spectrogram import FrontEnd
from trapline.hydrophone.start_times import guessed_start, stated_start
from trapline.hydrophone.stretches import Stretch, pieces
from trapline.sensing import EndOfReplay

CLOCK_SLACK = timedelta(seconds=2)
"""File names give whole seconds, so a file may seem to begin before the last one ended."""


class Replay:
    def __init__(
        self,
        paths: Iterable[Path],
        front: FrontEnd,
        zone: tzinfo | None,
        on_bad: Callable[[InputError], None],
    ) -> None:
        self._front, self._zone, self._on_bad = front, zone, on_bad
        self._stretches = self._play(paths)

    def open(self) -> None:
        """Each file is opened in its turn."""

    def read(self) -> Stretch:
        if (stretch := next(self._stretches, None)) is None:
            raise EndOfReplay
        return stretch

    def close(self) -> None:
        """Each file is closed at its end."""

    def _play(self, paths: Iterable[Path]) -> Iterator[Stretch]:
        """A song goes on from one file to the next only by their stated times, in one folder."""
        folder, ended = None, None
        for path in paths:
            try:
                recording = Recording.from_file(path)
                stated = stated_start(recording, self._zone)
                goes_on = path.parent == folder and stated and ended and stated >= ended
                start = stated or guessed_start(recording, self._zone)
                yield from stretches_of(recording, self._front, start, new_scene=not goes_on)
            except InputError as error:
                self._on_bad(error)
            else:
                folder = path.parent
                ended = stated and stated + timedelta(seconds=recording.seconds) - CLOCK_SLACK


def stretches_of(
    recording: Recording,
    front: FrontEnd,
    start: datetime,
    span_s: Span | None = None,
    *,
    new_scene: bool = True,
) -> Iterator[Stretch]:
    for index, (samples, is_clip) in enumerate(pieces(recording, front, span_s)):
        time = start + timedelta(seconds=index * front.window_s)
        yield Stretch(time, samples, is_clip, str(recording.path), new_scene and not index)
