"""Which request made which thing, recorded in the transaction that made it."""

import hashlib
import time

from sqlalchemy import Connection, select

from models_store.errors import KeyReused
from models_store.records import Idempotency
from models_store.tables import idempotency_keys as keys

KEPT_SECONDS = 24 * 3600


def recall(connection: Connection, request: Idempotency | None) -> str | None:
    """What an earlier request with this key created."""
    if request is None:
        return None
    query = select(keys).where(keys.c.digest == _digest(request), keys.c.created_at >= _oldest())
    earlier = connection.execute(query).first()
    if earlier is None:
        return None
    if earlier.fingerprint != request.fingerprint:
        raise KeyReused(
            "idempotency_key_reused",
            "This Idempotency-Key came with a different request in the last 24 hours. "
            "Send the same request again, or use a new key.",
        )
    return str(earlier.created)


def remember(connection: Connection, request: Idempotency | None, created: str) -> None:
    if request is not None:
        connection.execute(keys.delete().where(keys.c.created_at < _oldest()))
        connection.execute(
            keys.insert().values(
                digest=_digest(request),
                fingerprint=request.fingerprint,
                created=created,
                created_at=time.time(),
            )
        )


def forget(connection: Connection, created: str) -> None:
    connection.execute(keys.delete().where(keys.c.created == created))


def _digest(request: Idempotency) -> str:
    return hashlib.sha256(request.key.encode()).hexdigest()


def _oldest() -> float:
    return time.time() - KEPT_SECONDS
