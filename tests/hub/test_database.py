import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from trapline.errors import ConfigError, StoreError
from trapline_hub.store.database import FILE_NAME, Database
from trapline_hub.store.schema import metadata


def test_the_migrations_build_the_tables_that_the_code_expects(any_store):
    with any_store.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_newer_database_is_refused(store):
    with store.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Trapline"):
        Database(store.folder)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / FILE_NAME).write_text("notes " * 100)
    with pytest.raises(StoreError, match="not a database"):
        Database(tmp_path)
    assert (tmp_path / FILE_NAME).read_text() == "notes " * 100


def test_only_the_owner_can_read_the_database(store):
    assert stat.S_IMODE((store.folder / FILE_NAME).stat().st_mode) == 0o600


@pytest.mark.parametrize("url", ["mysql://127.0.0.1/hub", "hub.db"])
def test_only_postgresql_is_taken_by_url(tmp_path, url):
    with pytest.raises(ConfigError, match="postgresql://"):
        Database(tmp_path, url)


def test_a_database_fault_does_not_show_the_password(tmp_path, postgres):
    url = postgres.new_database().replace("trapline@", "nobody:hunter2@")
    with pytest.raises(StoreError, match="nobody") as fault:
        Database(tmp_path, url)
    assert "hunter2" not in str(fault.value)
