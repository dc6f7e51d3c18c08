"""Finding versions: by reference, and in lists."""

import re

from sqlalchemy import func, select, tuple_

from models_store import aliases, rows
from models_store.database import Database
from models_store.errors import Missing
from models_store.records import ModelSummary, Page, Resolved, Version
from models_store.tables import versions

NAME = "[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_REFERENCE = re.compile(f"({NAME})(?::([0-9]{{1,30}})|@({NAME}))?")


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def resolve(self, reference: str) -> Resolved:
        """The version that `votes:3`, `votes@production` or `votes` means now.

        A bare name means its alias `default`, else its newest ready version, else its newest.
        """
        parts = _REFERENCE.fullmatch(reference)
        if parts is None:
            raise Missing(
                "unknown_model",
                f"{reference[:140]!r} names no model. Write name, name:version or name@alias.",
            )
        name, number, alias = parts.groups()
        with self._database.read() as connection:
            if number:
                return Resolved(rows.version(connection, name, int(number)))
            look_up = aliases.require if alias else aliases.find
            if pin := look_up(connection, name, alias or "default"):
                return Resolved(rows.version(connection, name, pin.number), pin.prune_level)
            named = versions.c.name == name
            # Asking for status = ready would tempt SQLite to scan every ready version.
            newest = rows.newest_versions(
                connection, named, versions.c.status.not_in(["queued", "training", "failed"])
            ) or rows.newest_versions(connection, named)
            if not newest:
                raise rows.unknown_model(name)
            return Resolved(newest[0])

    def models(self, limit: int, offset: int = 0) -> Page[ModelSummary]:
        """In order of name."""
        name = versions.c.name
        query = select(name, func.count(), func.max(versions.c.number)).group_by(name)
        with self._database.read() as connection:
            found = connection.execute(query.order_by(name).limit(limit).offset(offset)).all()
            names = [row.name for row in found]
            last = tuple_(name, versions.c.number).in_([(each, top) for each, _, top in found])
            latest = {
                version.name: version
                for version in rows.newest_versions(connection, name.in_(names), last, limit=None)
            }
            items = {each: ModelSummary(each, count, latest[each], []) for each, count, _ in found}
            for alias in aliases.of_models(connection, names):
                items[alias.name].aliases.append(alias)
            total = rows.count(connection, select(name).distinct().subquery())
            return Page(list(items.values()), total)

    def versions(self, name: str, limit: int, offset: int = 0) -> Page[Version]:
        """Newest first."""
        named = versions.c.name == name
        with self._database.read() as connection:
            rows.require_model(connection, name)
            return Page(
                rows.newest_versions(connection, named, limit=limit, offset=offset),
                rows.count(connection, versions, named),
            )
