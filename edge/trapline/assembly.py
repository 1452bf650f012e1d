"""Builds a live station from its configuration, and imports only the senses that it has."""

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from trapline.clock import Clock
from trapline.config import CameraTable, Config, HydrophoneTable
from trapline.live import LiveStation, SoundAround
from trapline.profile import Budget
from trapline.sensing import Evidence, Sensor
from trapline.starters import load_model
from trapline.terms import Sense
from trapline.times import zone_of
from trapline.verdict import Judge
from trapline.watchlist import WatchList

if TYPE_CHECKING:
    from trapline.hydrophone.capture import Capture

SOUND_LAG_S = 4.0
"""A hydrophone hands over its sound in windows, so the latest is always this late."""


def assemble(config: Config) -> LiveStation:
    sensors = {sense: live_sensor(table, config.budget) for sense, table in config.senses.items()}
    sound_around = None
    if config.hydrophone and config.hydrophone.save_around_s:
        sound_around = SoundAround(
            partial(_clip, sensors[Sense.HYDROPHONE]), config.hydrophone.save_around_s + SOUND_LAG_S
        )
    return LiveStation(
        list(sensors.values()),
        config,
        Clock(zone_of(config.timezone)),
        active_hours={sense: table.active_hours for sense, table in config.senses.items()},
        sound_around=sound_around,
    )


def live_sensor(table: CameraTable | HydrophoneTable, budget: Budget) -> Sensor[Any]:
    """Loads the model and the watch list. The hardware is not touched yet."""
    sense = Sense.CAMERA if isinstance(table, CameraTable) else Sense.HYDROPHONE
    watch_list = WatchList.load(table.watch_list)
    threads = budget.threads if sense == Sense.CAMERA else 1
    model = load_model(table.model, sense, threads=threads)
    judge = Judge(model.card, watch_list)
    if isinstance(table, CameraTable):
        from trapline.camera.sensor import live_sensor as camera

        return camera(table, model, judge)
    from trapline.hydrophone.sensor import live_sensor as hydrophone

    return hydrophone(table, model, judge)


def _clip(hydrophone: Sensor[Any], time: datetime) -> list[Evidence]:
    """Without its spectrogram, which a hub would take for a better picture of the animal."""
    heard = cast("Capture", hydrophone.source).sound_around(time)
    return [evidence for evidence in heard if evidence.extension == "flac"]
