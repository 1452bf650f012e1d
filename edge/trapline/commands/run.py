"""`trapline run`"""

import logging
import signal
import threading

from trapline.assembly import assemble
from trapline.commands.config_option import DEFAULT_CONFIG, ConfigOption
from trapline.config import Config
from trapline.memory import slim_down

log = logging.getLogger(__name__)


def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Run the station until it is stopped."""
    settings = Config.from_file(config)
    station = assemble(settings)
    slim_down([post.sensor.model.path for post in station.posts])
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A handler runs in the main thread, which may be holding the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    to = f"alerts go to {settings.broker}" if settings.broker else "no broker is set"
    log.info("%s is running its %s; %s", settings.name, " and ".join(settings.senses), to)
    station.run(stop)
