"""Opens the hub's database, brings it up to date, and hands out transactions."""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Self

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import (
    URL,
    Connection,
    Row,
    Table,
    bindparam,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError

from trapline.errors import ConfigError, StoreError
from trapline_hub.store.schema import facts, stations

FILE_NAME = "hub.sqlite"
BUSY_TIMEOUT_S = 30
MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x747261706C696E65

AnyRow = Row[*tuple[Any, ...]]
Values = dict[str, Any]


class Database:
    def __init__(self, folder: Path, url: str | None = None, *, create: bool = True) -> None:
        """SQLite in the folder, unless a PostgreSQL URL is given."""
        self._sqlite = not url
        address = _postgresql(url) if url else _sqlite_file(folder, create=create)
        self.name = address.render_as_string() if url else str(address.database)
        self._engine = create_engine(address, pool_pre_ping=not self._sqlite, max_overflow=50)
        # SQLite makes a second writer poll, and a busy ingest would starve a reviewer.
        self._turn: AbstractContextManager[Any] = nullcontext()
        if self._sqlite:
            self._turn = threading.Lock()
            event.listen(self._engine, "connect", _configure_sqlite)
        self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, which holds up no writer."""
        with self._connection() as db:
            if self._sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Commits at the end, durably, unless something is raised."""
        with self._turn, self._connection() as db:
            if self._sqlite:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db
            db.commit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except (DataError, IntegrityError):
            raise
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise StoreError(f"cannot use the database {self.name}: {cause}") from error

    def _migrate(self) -> None:
        known = [script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()]
        with self.reading() as db:
            current = MigrationContext.configure(db).get_current_revision()
        if current == known[0]:
            return
        if current is not None and current not in known:
            raise StoreError(f"{self.name} was written by a newer Trapline: upgrade this one")
        with self.writing() as db:
            if not self._sqlite:
                db.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return _upsert(db.dialect.name, table)


def _upsert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def insert_new(db: Connection, table: Table, rows: list[Values]) -> list[Values]:
    """Inserts the rows that the table lacks, and returns them."""
    if not rows:
        return []
    key_names = [column.name for column in table.primary_key]
    by_key = {tuple(row[name] for name in key_names): row for row in rows}
    inserted = db.execute(_insert_new(db.dialect.name, table), list(by_key.values()))
    return [by_key[tuple(key)] for key in inserted]


@cache
def _insert_new(dialect: str, table: Table) -> Any:
    return _upsert(dialect, table).on_conflict_do_nothing().returning(*table.primary_key)


_LOCK_STATIONS = (
    select(stations.c.id)
    .where(stations.c.id.in_(bindparam("names", expanding=True)))
    .order_by(stations.c.id)
    .with_for_update()
)


def lock_stations(db: Connection, names: Collection[str]) -> None:
    """Waits until no other writer is busy with these stations. The order rules out deadlocks."""
    insert_new(db, stations, [{"id": name} for name in sorted(names)])
    if db.dialect.name != "sqlite":
        db.execute(_LOCK_STATIONS, {"names": list(names)})


def fact(db: Connection, name: str) -> str | None:
    value: str | None = db.scalar(select(facts.c.value).where(facts.c.name == name))
    return value


def set_fact(db: Connection, name: str, value: str) -> None:
    statement = upsert(db, facts).values(name=name, value=value)
    db.execute(statement.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def _sqlite_file(folder: Path, *, create: bool) -> URL:
    path = folder / FILE_NAME
    if not path.exists():
        if not create:
            raise StoreError(f"{folder} holds no hub's data: give the folder that `hub` was given")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    return URL.create("sqlite", database=str(path))


def _postgresql(url: str) -> URL:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError("the database URL must look like postgresql://user@host/name")
    return address.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    # A receipt lets a station forget a record, so a commit must outlast a power cut.
    connection.executescript(
        f"PRAGMA busy_timeout = {BUSY_TIMEOUT_S * 1000}; PRAGMA journal_mode = WAL;"
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
    )
