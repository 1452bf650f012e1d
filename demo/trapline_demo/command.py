"""`trapline demo`: a broker, two stations, a subscriber and a hub, all on loopback."""

import logging
import os
import sys
import tempfile
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from threading import Semaphore
from typing import Annotated

import typer
from paho.mqtt.client import Client, MQTTMessage

from trapline.broker import Broker, Session
from trapline.commands.options import JsonOption, print_json
from trapline.commands.signals import stop_signal
from trapline.commands.watch import describe
from trapline.errors import BrokerError
from trapline.link import Link
from trapline.messages import Channel, Detection, topic
from trapline.model import CORES
from trapline.replay import replay
from trapline.starters import load_model
from trapline.terms import Level, Sense
from trapline.verdict import Judge
from trapline.visits import Visit
from trapline.watchlist import DEFAULT_LIST, WatchList
from trapline_demo.acts import ACTS, Act
from trapline_demo.broker import embedded_broker
from trapline_hub.service import Hub

PATIENCE_S = 30

log = logging.getLogger(__name__)


def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The console's port. Default: a free one.")
    ] = 0,
    stay: Annotated[
        bool | None,
        typer.Option("--stay/--exit", help="Keep the console up. Default: only at a terminal."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Play a rendered scene and a synthesised whale through the whole system."""
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trapline-demo-")))
        broker = stack.enter_context(embedded_broker())
        hub = stack.enter_context(Hub(folder / "hub", broker, port=port))
        printed = stack.enter_context(_subscriber(broker, json))
        _require(hub.wait_until_subscribed(PATIENCE_S), "the hub did not reach the broker")
        log.info("A broker, a hub and a subscriber are running at %s.", broker)
        alerts = 0
        for act in ACTS:
            for _ in range(_play(act, folder, broker)):
                alerts += 1
                _require(printed.acquire(timeout=PATIENCE_S), "the subscriber missed an alert")
        _require(hub.wait_until_stored(alerts, PATIENCE_S), "the hub missed an alert")
        log.info("\nAlerts that the hub has stored: %d.", alerts)
        if at_terminal if stay is None else stay:
            stop = stop_signal()
            log.info("Its console is at %s (Ctrl-C ends the demo).", hub.url)
            if at_terminal and _has_desktop():
                webbrowser.open(hub.url)
            stop.wait()
        else:
            log.info("Run this at a terminal, or with --stay, to see them in its console.")


def _play(act: Act, folder: Path, broker: Broker) -> int:
    """Returns how many visits alerted. The starter model alone decides that."""
    model = load_model(None, act.sense, threads=min(CORES, 4))
    judge = Judge(model.card, WatchList.load(DEFAULT_LIST[act.sense]))
    log.info("\n%s", act.story)
    path = folder / f"{act.station}_{datetime.now().astimezone():%Y%m%d_%H%M%S}{act.suffix}"
    act.write(path)
    alerted: set[str] = set()

    def note(_sense: Sense, visit: Visit) -> None:
        verdict = visit.verdict
        if verdict.level == Level.ALERT:
            alerted.add(visit.id)
        elif visit.closed and not verdict.is_nothing:
            log.info("No alert for: %s, %.0f%%", verdict.label, 100 * verdict.confidence)

    replay(
        [act.sensor([path], model, judge)],
        name=act.station,
        title=act.title,
        position=act.position,
        broker=broker,
        on_visit=note,
    )
    return len(alerted)


@contextmanager
def _subscriber(broker: Broker, json: bool) -> Iterator[Semaphore]:
    """Prints each alert as it comes from the broker, and counts it."""
    printed = Semaphore(0)

    def show(_client: Client, message: MQTTMessage) -> None:
        detection = Detection.model_validate_json(message.payload)
        if json:
            print_json(detection.model_dump(mode="json"))
        else:
            print(describe(detection), flush=True)
        printed.release()

    session = Session("demo-subscriber", (topic("+", Channel.ALERTS),), on_message=show)
    link = Link(broker, session).start(insist=True)
    try:
        yield printed
    finally:
        link.stop()


def _has_desktop() -> bool:
    """Without one, Python would start a text browser over the demo's own output."""
    return sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise BrokerError(otherwise)
