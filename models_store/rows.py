"""Query parts that several kinds of record share."""

from dataclasses import fields

from sqlalchemy import ColumnElement, Connection, FromClause, func, select

from models_store.errors import Missing
from models_store.records import Version
from models_store.tables import MAX_INTEGER, versions

VERSION_COLUMNS = [versions.c[field.name] for field in fields(Version)]
UNFINISHED = (versions.c.status == "queued") | (versions.c.status == "training")


def count(connection: Connection, table: FromClause, *where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*where)).scalar_one()


def newest_versions(
    connection: Connection, *where: ColumnElement[bool], limit: int | None = 1, offset: int = 0
) -> list[Version]:
    query = select(*VERSION_COLUMNS).where(*where).order_by(versions.c.number.desc())
    return [Version(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def version(connection: Connection, name: str, number: int) -> Version:
    if 0 < number <= MAX_INTEGER and (
        found := newest_versions(connection, versions.c.name == name, versions.c.number == number)
    ):
        return found[0]
    require_model(connection, name)
    raise Missing(
        "unknown_version",
        f"Model {name!r} has no version {number}. List its versions to see which exist.",
    )


def require_model(connection: Connection, name: str) -> None:
    query = select(versions.c.id).where(versions.c.name == name).limit(1)
    if connection.scalar(query) is None:
        raise unknown_model(name)


def unknown_model(name: str) -> Missing:
    return Missing(
        "unknown_model", f"There is no model {name!r}. List the models to see which exist."
    )
