"""`trapline run`"""

import logging

from trapline.assembly import assemble
from trapline.commands.config_option import DEFAULT_CONFIG, ConfigOption
from trapline.commands.signals import stop_signal
from trapline.config import Config
from trapline.memory import slim_down

log = logging.getLogger(__name__)


def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Run the station until it is stopped."""
    settings = Config.from_file(config)
    station = assemble(settings)
    slim_down([post.sensor.model.path for post in station.posts])
    stop = stop_signal()
    to = f"alerts go to {settings.broker}" if settings.broker else "no broker is set"
    log.info("%s is running its %s; %s", settings.name, " and ".join(settings.senses), to)
    station.run(stop)
