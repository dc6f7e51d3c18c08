"""Large values, kept as chunks so that no row nears a database's size limit."""

from sqlalchemy import Connection, Table, select

CHUNK_BYTES = 4 << 20


def write(
    connection: Connection, chunks: Table, owner: str | int, data: bytes | memoryview
) -> None:
    view = memoryview(data)
    for position, start in enumerate(range(0, len(view), CHUNK_BYTES)):
        chunk = view[start : start + CHUNK_BYTES]
        connection.execute(chunks.insert(), {"owner": owner, "position": position, "data": chunk})


def read(connection: Connection, chunks: Table, owner: str | int) -> bytes:
    query = select(chunks.c.data).where(chunks.c.owner == owner).order_by(chunks.c.position)
    return b"".join(connection.scalars(query))
