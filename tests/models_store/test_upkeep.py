from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from models_store import Store, StoreTooNew, WrongState, tables
from tests.support.stored import ready


def test_the_migrations_make_the_tables_that_the_code_describes(store):
    config = Config()
    config.set_main_option("script_location", "migrations:")
    assert ScriptDirectory.from_config(config).get_current_head() == tables.REVISION
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_many_can_migrate_at_once(settings):
    def start(_):
        with closing(Store(settings.data_path, settings.database_url)) as store:
            store.migrate()
            return ready(store).number

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(start, range(6))) == [1, 2, 3, 4, 5, 6]


def test_a_newer_store_is_refused_and_left_untouched(store, settings):
    def files():
        store.close()
        return {file.name: file.read_bytes() for file in settings.data_path.glob("*")}

    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = files()
    with pytest.raises(StoreTooNew, match="newer release"):
        store.migrate()
    assert files() == before


def test_a_backup_is_a_store_as_of_its_last_commit(store, tmp_path):
    target = tmp_path / "secateur.db"
    if store.database.file is None:
        with pytest.raises(WrongState, match="pg_dump"):
            store.back_up(target)
        return
    version = ready(store)
    with store.database.write() as connection:
        connection.execute(tables.versions.delete())
        store.back_up(target)
    with pytest.raises(WrongState, match="exists"):
        store.back_up(target)
    assert target.stat().st_mode & 0o077 == 0
    with closing(Store(tmp_path)) as restored:
        restored.migrate()
        assert restored.catalog.resolve("m").version == version
