import pytest
from sqlalchemy import select

from tests.support.postgres import Postgres
from tests.support.wire import NOON, Sender
from trapline_hub.ingest import batch
from trapline_hub.store import schema
from trapline_hub.store.database import Database


class Store(Database):
    """A hub's database with a clock of its own, fed without a broker."""

    def __init__(self, folder, url=None):
        super().__init__(folder, url)
        self.folder, self.url = folder, url
        self.now = NOON.timestamp()

    def take(self, *packets):
        return batch.store(self, packets, self.now)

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
