"""What training leaves of a version: its schema, its nodes and its prune sequence."""

import itertools
import time
from typing import Any

from sqlalchemy import Connection, select

from models_store import blobs, rows
from models_store.database import Database, next_generation
from models_store.records import Page, StoredTree, Trained, Version
from models_store.tables import levels, node_chunks, versions

_LEVEL_COLUMNS = list(levels.columns)[1:]


class Trees:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, version: Version) -> StoredTree:
        """The version must be ready."""
        with self._database.read() as connection:
            rows.version(connection, version.name, version.number)
            schema = select(versions.c.schema).where(versions.c.id == version.id)
            return StoredTree(
                connection.execute(schema).scalar_one(),
                blobs.read(connection, node_chunks, version.id),
            )

    def levels(
        self, version: Version, limit: int | None = None, offset: int = 0
    ) -> Page[dict[str, Any]]:
        its = levels.c.version_id == version.id
        query = select(*_LEVEL_COLUMNS).where(its).order_by(levels.c.level)
        with self._database.read() as connection:
            found = connection.execute(query.limit(limit).offset(offset))
            names = [str(name) for name in found.keys()]  # noqa: SIM118
            items = [dict(zip(names, row, strict=True)) for row in found.all()]
            return Page(items, rows.count(connection, levels, its))


def make_ready(
    database: Database, connection: Connection, version_id: int, trained: Trained
) -> None:
    connection.execute(
        versions.update().where(versions.c.id == version_id),
        {
            "status": "ready",
            "progress": 1.0,
            "finished_at": time.time(),
            "options": trained.options,
            "summary": trained.summary,
            "schema": trained.schema,
        },
    )
    blobs.write(connection, node_chunks, version_id, trained.nodes)
    columns = [
        [value if value == value else None for value in trained.levels[column.name]]
        for column in _LEVEL_COLUMNS[1:]
    ]
    database.insert_many(
        connection, levels, zip(itertools.repeat(version_id), itertools.count(), *columns)
    )
    next_generation(connection)
