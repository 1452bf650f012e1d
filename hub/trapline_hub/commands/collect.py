import time
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from sqlalchemy import func, select

from trapline.errors import InputError
from trapline.journal import read_messages
from trapline_hub.commands.options import DatabaseOption, DataOption
from trapline_hub.ingest import batch
from trapline_hub.settings import HubSettings
from trapline_hub.store.database import Database
from trapline_hub.store.schema import set_aside, visits

BATCH = 200


def collect(
    journal: Annotated[Path, typer.Argument(help="A station's state folder, or its journal.")],
    data: DataOption,
    database: DatabaseOption = None,
) -> None:
    """Import the journal of a station that was not online. Doing it twice stores nothing twice."""
    messages, read, now = iter(read_messages(journal)), 0, time.time()
    with Database(data, HubSettings.load(data, database=database).database) as store:
        while packets := list(islice(messages, BATCH)):
            batch.store(store, packets, now)
            read += len(packets)
        with store.reading() as db:
            new = db.scalar(select(func.count()).where(visits.c.received_at == now))
            unfit = db.scalars(select(set_aside.c.reason).where(set_aside.c.time == now)).all()
    print(f"Read {read:,} messages. New visits: {new:,}")
    if unfit:
        raise InputError(f"{len(unfit):,} of them were set aside, such as one because {unfit[0]}")
