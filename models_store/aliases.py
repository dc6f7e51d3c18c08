"""Names that pin a version and a level, and the history of their moves."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, select

from models_store import rows
from models_store.database import Database, next_generation
from models_store.errors import Missing, WrongState
from models_store.records import Alias, AliasMove
from models_store.tables import alias_moves, aliases


class Aliases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, name: str, alias: str, number: int, prune_level: int | None = None) -> Alias:
        """The caller has checked that the version has this level."""
        with self._database.write() as connection:
            version = rows.version(connection, name, number)
            if version.status != "ready":
                raise WrongState(
                    "model_not_ready",
                    f"The status of {name}:{number} is {version.status}. "
                    "An alias can only point at a ready version.",
                )
            current = find(connection, name, alias)
            if current and (current.number, current.prune_level) == (number, prune_level):
                return current
            moved = Alias(name, alias, number, prune_level, time.time())
            _vacate(connection, name, alias, AliasMove(number, prune_level, moved.moved_at))
            connection.execute(aliases.insert(), asdict(moved))
            return moved

    def get(self, name: str, alias: str) -> Alias:
        with self._database.read() as connection:
            return require(connection, name, alias)

    def of_model(self, name: str) -> list[Alias]:
        with self._database.read() as connection:
            rows.require_model(connection, name)
            return of_models(connection, [name])

    def history(self, name: str, alias: str, limit: int | None = None) -> list[AliasMove]:
        """Newest first."""
        moves = alias_moves.c
        query = (
            select(moves.number, moves.prune_level, moves.moved_at)
            .where(moves.name == name, moves.alias == alias)
            .order_by(moves.id.desc())
        )
        with self._database.read() as connection:
            return [AliasMove(*row) for row in connection.execute(query.limit(limit))]

    def delete(self, name: str, alias: str) -> None:
        with self._database.write() as connection:
            require(connection, name, alias)
            _vacate(connection, name, alias, AliasMove(None, None, time.time()))


def find(connection: Connection, name: str, alias: str) -> Alias | None:
    query = select(aliases).where(aliases.c.name == name, aliases.c.alias == alias)
    row = connection.execute(query).first()
    return Alias(*row) if row else None


def require(connection: Connection, name: str, alias: str) -> Alias:
    if found := find(connection, name, alias):
        return found
    rows.require_model(connection, name)
    raise Missing(
        "unknown_alias", f"Model {name!r} has no alias {alias!r}. Point it at a version first."
    )


def of_models(connection: Connection, names: Sequence[str]) -> list[Alias]:
    query = select(aliases).where(aliases.c.name.in_(names)).order_by(aliases.c.alias)
    return [Alias(*row) for row in connection.execute(query)]


def _vacate(connection: Connection, name: str, alias: str, move: AliasMove) -> None:
    connection.execute(aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias))
    connection.execute(alias_moves.insert(), {"name": name, "alias": alias, **asdict(move)})
    next_generation(connection)
