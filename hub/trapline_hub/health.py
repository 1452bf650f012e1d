"""What a station's heartbeats, or their absence, say about it."""

from enum import StrEnum

from trapline.health import HOT_C
from trapline.messages import Heartbeat
from trapline.terms import Origin
from trapline_hub.store.database import AnyRow

SILENT_BEATS = 3
CLASH_LASTS_S = 86400
LOW_DISK_MB = 200


class State(StrEnum):
    """Worst first."""

    SILENT = "silent"
    FAULT = "fault"
    OFFLINE = "offline"
    WORKING = "working"
    REPLAY = "replay"
    UNHEARD = "unheard"
    RETIRED = "retired"


def troubles(heartbeat: Heartbeat) -> list[str]:
    found = [f"{s.sense}: {s.fault or 'fault'}" for s in heartbeat.sensors if s.state == "fault"]
    found += heartbeat.faults
    if heartbeat.under_voltage:
        found.append("the supply voltage is too low")
    if heartbeat.disk_free_mb is not None and heartbeat.disk_free_mb < LOW_DISK_MB:
        found.append("the disk is nearly full")
    if heartbeat.temperature_c is not None and heartbeat.temperature_c >= HOT_C:
        found.append("the processor is overheating")
    return found


def is_clashing(clash_at: float | None, now: float) -> bool:
    return clash_at is not None and now - clash_at < CLASH_LASTS_S


def condition(station: AnyRow, now: float) -> tuple[State, str]:
    """A station's state, and what is behind it."""
    if station.retired_at:
        return State.RETIRED, ""
    if station.heard_at is None:
        return State.UNHEARD, "It has sent records, but no heartbeat"
    if station.origin != Origin.LIVE:
        return State.REPLAY, ""
    if now - station.heard_at > SILENT_BEATS * station.interval_s:
        return State.SILENT, "It was stopped" if station.offline == "stopped" else ""
    if is_clashing(station.clash_at, now):
        return State.FAULT, "Two stations use this name"
    if station.trouble:
        return State.FAULT, station.trouble
    if station.offline:
        return State.OFFLINE, "It was stopped" if station.offline == "stopped" else "Link lost"
    return State.WORKING, ""
