"""Migrating and backing up a store."""

import os
import tempfile
from pathlib import Path

from sqlalchemy import Connection, inspect

from models_store.database import Database
from models_store.errors import StoreTooNew, WrongState
from models_store.tables import REVISION


def migrate(database: Database) -> None:
    """Creates or upgrades the tables in one transaction. Many processes may try at once."""
    if database.file:
        database.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with database.setting_up():
        with database.connect() as connection:
            revision = _revision(connection)
            # Revisions are numbered in order, with a fixed width.
            if revision > REVISION:
                raise StoreTooNew(
                    "store_too_new",
                    f"This store was written by a newer release of Secateur (its revision is "
                    f"{revision}, and this release knows up to {REVISION}). It has not been "
                    "changed. Upgrade Secateur, or restore a backup made by this release.",
                )
            if database.file:
                database.file.chmod(0o600)
                connection.exec_driver_sql("PRAGMA page_size = 16384")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
        if revision != REVISION:
            with database.write() as connection:
                _upgrade(connection)


def back_up(database: Database, target: Path) -> None:
    """Copies one moment of a live SQLite store. The target appears whole or not at all."""
    if database.file is None:
        raise WrongState("not_sqlite", "This store is in PostgreSQL. Back it up with pg_dump.")
    if not database.file.exists():
        raise WrongState("no_store", f"There is no store at {database.file}.")
    if target.exists():
        raise WrongState("target_exists", f"{target} exists already. Name a new file.")
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.") as copy:
        with database.connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (copy.name,))
        os.fsync(copy.fileno())
        target.hardlink_to(copy.name)


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or ""


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and most starts have nothing to upgrade.
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "migrations:")
    command.upgrade(settings, REVISION)
