"""One sense of a running station, and what is known about it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trapline.effort import EffortMeter
from trapline.messages import SensorHealth, clip
from trapline.sensing import Sensor
from trapline.terms import Sense
from trapline.visits import Visits


@dataclass(eq=False)
class Post:
    sensor: Sensor[Any]
    visits: Visits
    effort: EffortMeter = field(default_factory=EffortMeter)
    activity: Literal["starting", "working", "resting"] = "starting"
    fault: str | None = None
    """It stands until the sensor next senses well, however often that is reopened."""
    shed: int = 0
    unsaved: bool = False
    """An animal has been seen since the open visits were last written."""

    @property
    def sense(self) -> Sense:
        return self.sensor.model.card.sense

    @property
    def health(self) -> SensorHealth:
        fault = self.fault
        return SensorHealth(
            sense=self.sense,
            state="fault" if fault else self.activity,
            fault=fault and clip(fault, 200),
            model=self.sensor.model.id,
            shed=self.shed,
        )
