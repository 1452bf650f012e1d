"""`trapline classify`: one result for each file."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from trapline.camera.classify import classify_file
from trapline.commands.batch import (
    Batch,
    ModelsOption,
    PathsArgument,
    ThreadsOption,
    verdict_line,
    verdict_row,
)
from trapline.commands.options import JsonOption, WatchListOption, print_json
from trapline.errors import InputError, TraplineError
from trapline.hydrophone.classify import hear_file
from trapline.hydrophone.raven import Detection, write_selections
from trapline.model import CORES, Model
from trapline.terms import Sense
from trapline.verdict import Verdict

_NO_VERDICT = {"label": None, "confidence": None, "level": None}


def classify(
    paths: PathsArgument,
    model: ModelsOption = None,
    watch_list: WatchListOption = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Look once at each picture, and not for small animals.")
    ] = False,
    raven: Annotated[
        Path | None, typer.Option(help="Write the calls in the recordings as a Raven table.")
    ] = None,
    threads: ThreadsOption = CORES,
    json: JsonOption = False,
) -> None:
    """Name the animal in each picture, video or recording."""
    batch = Batch(paths, model or (), watch_list)
    calls: list[Detection] = []
    if raven:
        raven.open("a").close()  # Better to fail now than after hours of sound.
    pool = ThreadPoolExecutor(threads)
    try:
        results = pool.map(_Worker(batch, whole).read, batch.files)
        for path, result in zip(batch.files, results, strict=True):
            if isinstance(result, TraplineError):
                batch.report_bad(result)
                if json:
                    print_json({"path": path, **_NO_VERDICT, "error": str(result)})
                continue
            verdict, heard = result
            calls += heard
            if json:
                print_json({"path": path, **verdict_row(verdict)})
            else:
                print(verdict_line(verdict, path), flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    if raven:
        write_selections(raven, calls)
    batch.exit_if_faulty()


class _Worker(threading.local):
    """Each thread has interpreters of its own. Decoding and inference release the GIL."""

    def __init__(self, batch: Batch, whole: bool) -> None:
        self._batch, self._whole = batch, whole
        self._models: dict[Sense, Model] = {}

    def read(self, path: Path) -> tuple[Verdict, Sequence[Detection]] | TraplineError:
        if isinstance(sense := self._batch.files[path], InputError):
            return sense
        if sense not in self._models:
            self._models[sense] = Model(self._batch.models[sense].path)
        model, judge = self._models[sense], self._batch.judges[sense]
        try:
            if sense == Sense.CAMERA:
                return classify_file(path, model, judge, whole=self._whole), ()
            heard = hear_file(path, model, judge)
        except TraplineError as error:
            return InputError(str(error))  # Without the traceback, which holds the pixels.
        return heard.verdict, heard.selections
