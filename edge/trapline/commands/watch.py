"""`trapline watch`"""

import logging
import signal
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import Annotated

import typer
from paho.mqtt.client import Client, MQTTMessage
from pydantic import ValidationError

from trapline import settings
from trapline.bookmark import Bookmark
from trapline.broker import Broker, Session
from trapline.commands.broker_options import BrokerOption, CaFileOption, CleartextOption
from trapline.commands.options import JsonOption, print_json
from trapline.link import Link
from trapline.messages import MAX_RECORD_BYTES, Channel, Detection, clip, topic
from trapline.terms import Origin

log = logging.getLogger(__name__)


def watch(
    broker: BrokerOption,
    reviews: Annotated[bool, typer.Option("--reviews", help="Doubtful sightings too.")] = False,
    as_json: JsonOption = False,
    ca_file: CaFileOption = None,
    allow_cleartext_password: CleartextOption = False,
) -> None:
    """Print alerts as they arrive, and those that came since this was last running."""
    server = Broker.at(broker, ca_file=ca_file, allow_cleartext_password=allow_cleartext_password)
    channels = [Channel.ALERTS, Channel.REVIEWS] if reviews else [Channel.ALERTS]
    topics = tuple(topic("+", channel) for channel in channels)
    inbox: SimpleQueue[tuple[Client, MQTTMessage]] = SimpleQueue()
    with closing(Bookmark(f"{server.user} {server} {topics}")) as bookmark:
        session = Session(
            bookmark.client_id, topics, persistent=True, on_message=lambda *both: inbox.put(both)
        )
        link = Link(server, session).start(insist=True)
        for number in (signal.SIGINT, signal.SIGTERM):  # A background job starts deaf to the first.
            signal.signal(number, signal.default_int_handler)
        log.info("Watching %s. Press Ctrl-C to stop.", server)
        with suppress(KeyboardInterrupt, BrokenPipeError):
            while True:
                client, message = inbox.get()
                if (detection := _detection(message)) and detection not in bookmark:
                    _show(detection, as_json)
                    bookmark.add(detection)
                client.ack(message.mid, message.qos)
        link.stop()


def describe(detection: Detection) -> str:
    """One line, in which nothing that a station wrote can steer a terminal."""
    name, position = detection.scientific_name or detection.label, detection.position
    parts = [
        f"{detection.time:%Y-%m-%d %H:%M:%S %z}",
        detection.level.upper(),
        f"{detection.common_name} ({name})" if detection.common_name else name,
        detection.status,
        f"{detection.confidence:.0%}",
        f"at {detection.station}",
        f"{position.latitude:.5f}, {position.longitude:.5f}" if position else None,
        None if detection.origin == Origin.LIVE else f"[{detection.origin}]",
        None if detection.clock_synced else "[clock not synced]",
    ]
    return clip("  ".join(filter(None, parts)), MAX_RECORD_BYTES)


def _show(detection: Detection, as_json: bool) -> None:
    if as_json:
        print_json(detection.model_dump(mode="json"))
    else:
        print(describe(detection), flush=True)


def _detection(message: MQTTMessage) -> Detection | None:
    try:
        detection = Detection.model_validate_json(message.payload[:MAX_RECORD_BYTES])
    except ValidationError as error:
        why = settings.describe(error)
    else:
        if message.topic.split("/")[1] == detection.station:
            return detection
        why = f"it claims to be from {detection.station}"
    log.warning("%s", clip(f"ignoring a message on {message.topic}: {why}", 300))
    return None
