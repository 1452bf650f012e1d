from contextlib import contextmanager

import pytest
from sqlalchemy import select

from tests.support.postgres import Postgres
from tests.support.webhook import Webhook
from tests.support.wire import NOON, Sender
from trapline_hub.ingest import batch
from trapline_hub.names import Names
from trapline_hub.review import Desk
from trapline_hub.settings import HubSettings
from trapline_hub.store import schema
from trapline_hub.store.database import Database
from trapline_hub.terms import Review

NAMES = Names(HubSettings().watch_lists)


class Store(Database):
    """A hub's database with a clock of its own, fed without a broker."""

    def __init__(self, folder, url=None):
        super().__init__(folder, url)
        self.folder, self.url = folder, url
        self.now = NOON.timestamp()

    def take(self, *packets):
        return batch.store(self, packets, self.now)

    @contextmanager
    def desk(self, who="ana"):
        with self.writing() as db:
            yield Desk(db, who, self.now)

    def review(self, choice, name="", visits=None):
        """Of the given visits, or else of all."""
        seen = {visit.id: visit.seq for visit in visits or self.rows("visits")}
        with self.desk() as desk:
            desk.review(seen, Review(choice), name, NAMES)

    def rows(self, name):
        table = schema.metadata.tables[name]
        with self.reading() as db:
            return db.execute(select(table).order_by(*table.primary_key)).all()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def open_store():
    return Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "hub") as database:
        yield database


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request, tmp_path):
    url = None
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with Store(tmp_path / "hub", url) as database:
        yield database


@pytest.fixture
def north():
    return Sender("north")


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server
