import logging
from typing import Annotated

import typer

from trapline.broker import Broker
from trapline.commands.broker_options import BrokerOption, CaFileOption, CleartextOption
from trapline.commands.signals import stop_signal
from trapline_hub.commands.options import DatabaseOption, DataOption, SharedOption
from trapline_hub.service import LOOPBACK, Hub
from trapline_hub.settings import HubSettings

log = logging.getLogger(__name__)


def hub(
    broker: BrokerOption,
    data: DataOption,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The console's port.")] = 8080,
    host: Annotated[
        str, typer.Option(help="The console's address. Any but loopback needs an account.")
    ] = LOOPBACK,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="An Apprise URL, in place of those in hub.toml."),
    ] = None,
    database: DatabaseOption = None,
    shared: SharedOption = False,
    ca_file: CaFileOption = None,
    allow_cleartext_password: CleartextOption = False,
) -> None:
    """Store the stations' alerts, notify people, and serve the console."""
    source = Broker.at(broker, ca_file=ca_file, allow_cleartext_password=allow_cleartext_password)
    settings = HubSettings.load(data, database=database, notify=tuple(notify or ()))
    stop = stop_signal()
    with Hub(data, source, port=port, host=host, settings=settings, shared=shared) as running:
        log.info("the console is at %s", running.url)
        if not settings.notify:
            log.warning("nobody will be notified: give --notify, or set notify in hub.toml")
        stop.wait()
