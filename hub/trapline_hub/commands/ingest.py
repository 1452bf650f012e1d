from trapline.broker import Broker
from trapline.commands.broker_options import BrokerOption, CaFileOption, CleartextOption
from trapline.commands.signals import stop_signal
from trapline_hub.commands.options import DatabaseOption, DataOption, SharedOption
from trapline_hub.ingest.worker import Worker
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database


def ingest(
    broker: BrokerOption,
    data: DataOption,
    database: DatabaseOption = None,
    shared: SharedOption = False,
    ca_file: CaFileOption = None,
    allow_cleartext_password: CleartextOption = False,
) -> None:
    """Store the stations' messages and confirm them, with no console and no notifications."""
    source = Broker.at(broker, ca_file=ca_file, allow_cleartext_password=allow_cleartext_password)
    settings = HubSettings.load(data, database=database)
    stop = stop_signal()
    with Database(data, settings.database) as store, Worker(store, source, shared=shared):
        stop.wait()
