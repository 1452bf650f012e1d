"""`trapline simulate`: replays files through a station, with one result for each visit."""

import logging
from collections import Counter
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any

import typer

from trapline.broker import Broker
from trapline.camera import sensor as camera
from trapline.commands.batch import (
    Batch,
    ModelsOption,
    PathsArgument,
    ThreadsOption,
    verdict_line,
    verdict_row,
)
from trapline.commands.broker_options import BROKER_HELP, CaFileOption, CleartextOption
from trapline.commands.options import JsonOption, WatchListOption, print_json
from trapline.config import Config
from trapline.errors import InputError
from trapline.hydrophone import sensor as hydrophone
from trapline.model import CORES
from trapline.replay import replay
from trapline.report import Report
from trapline.sensing import Observation, Sensor
from trapline.terms import Level, Sense
from trapline.text import printable
from trapline.times import TimezoneOption, zone_of
from trapline.visits import Visit

log = logging.getLogger(__name__)


def simulate(
    paths: PathsArgument,
    model: ModelsOption = None,
    watch_list: WatchListOption = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", help="Take the position, zone and masks of this station."),
    ] = None,
    station: Annotated[str, typer.Option(help="The station's name in the topics.")] = "replay",
    broker: Annotated[str | None, typer.Option(metavar="URL", help=BROKER_HELP)] = None,
    ca_file: CaFileOption = None,
    allow_cleartext_password: CleartextOption = False,
    state: Annotated[
        Path | None, typer.Option(help="Keep the journal in this folder. Default: discard it.")
    ] = None,
    timezone: TimezoneOption = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a page of the visits, with boxes and reasons.")
    ] = None,
    threads: ThreadsOption = CORES,
    json: JsonOption = False,
) -> None:
    """Replay pictures, video or sound through the station's own code."""
    like = Config.from_file(config) if config else None
    zone = zone_of(timezone or (like.timezone if like else None))
    trust: dict[str, Any] = {
        "ca_file": ca_file,
        "allow_cleartext_password": allow_cleartext_password,
    }
    target = Broker.at(broker, **trust) if broker else None
    batch = Batch(paths, model or (), watch_list, threads)
    for fault in batch.files.values():
        if isinstance(fault, InputError):
            batch.report_bad(fault)
    if report:
        report.open("a").close()  # Better to fail now than at the end.
    output = _Output(Report({s: j.card for s, j in batch.judges.items()}) if report else None, json)
    if batch.judges:
        replay(
            [_sensor(batch, sense, zone, like) for sense in batch.judges],
            name=station,
            position=like.position if like else None,
            broker=target,
            state=state,
            on_observation=output.observe,
            on_visit=output.show,
        )
        log.info(output.summary)
    if report and output.report:
        report.write_text(output.report.page(output.summary, batch.faults), encoding="utf-8")
    batch.exit_if_faulty()


def _sensor(batch: Batch, sense: Sense, zone: tzinfo | None, like: Config | None) -> Sensor[Any]:
    paths = [path for path, of in batch.files.items() if of == sense]
    model, judge, on_bad = batch.models[sense], batch.judges[sense], batch.report_bad
    if sense == Sense.HYDROPHONE:
        return hydrophone.replay_sensor(paths, model, judge, zone=zone, on_bad=on_bad)
    settings = like.camera if like else None
    return camera.replay_sensor(paths, model, judge, zone=zone, settings=settings, on_bad=on_bad)


class _Output:
    def __init__(self, report: Report | None, json: bool) -> None:
        self.report, self._json = report, json
        self._observed: Counter[Sense] = Counter()
        self._levels: Counter[Level] = Counter()
        self._fault: str | None = None

    def observe(self, sense: Sense, observation: Observation) -> None:
        self._observed[sense] += 1
        if observation.fault and observation.fault != self._fault:
            log.warning("%s: %s", f"{observation.time:%F %T}", printable(observation.fault))
        self._fault = observation.fault

    def show(self, sense: Sense, visit: Visit) -> None:
        if not visit.closed:
            return
        self._levels[visit.verdict.level] += 1
        if self.report:
            self.report.add(sense, visit)
        source = visit.best.source if visit.best else ""
        if self._json:
            print_json(
                verdict_row(visit.verdict)
                | {"visit": visit.id, "sense": sense, "path": source}
                | {"start": visit.start.isoformat(), "end": visit.end.isoformat()}
                | {"sightings": visit.sightings, "box": visit.best and visit.best.box}
            )
        else:
            print(verdict_line(visit.verdict, f"{visit.start:%F %T}  {source}"), flush=True)

    @property
    def summary(self) -> str:
        units = {Sense.CAMERA: "Frames", Sense.HYDROPHONE: "Stretches of sound"}
        played = "".join(f"{units[sense]}: {count}. " for sense, count in self._observed.items())
        levels = ", ".join(f"{self._levels[level]} {level}" for level in reversed(Level))
        return f"{played}Visits: {levels}."
