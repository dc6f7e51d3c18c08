"""Names that pin a version and a level."""

from models_store import Alias, AliasMove
from service.usecases.context import Context
from service.usecases.documents import PAGE, Document, moment


def point(
    context: Context,
    name: str,
    alias: str,
    version: int,
    prune_level: int | None = None,
    max_leaves: int | None = None,
) -> Document:
    if prune_level is not None or max_leaves is not None:
        prune_level = context.models.resolve(f"{name}:{version}").level(prune_level, max_leaves)
    return _with_history(context, context.store.aliases.put(name, alias, version, prune_level))


def describe(context: Context, name: str, alias: str) -> Document:
    return _with_history(context, context.store.aliases.get(name, alias))


def of_model(context: Context, name: str, limit: int = PAGE, offset: int = 0) -> Document:
    found = context.store.aliases.of_model(name)
    return {"items": [document(alias) for alias in found[offset:][:limit]], "total": len(found)}


def delete(context: Context, name: str, alias: str) -> None:
    context.store.aliases.delete(name, alias)


def document(alias: Alias) -> Document:
    return {"name": alias.name, "alias": alias.alias, **_move(alias)}


def _with_history(context: Context, alias: Alias) -> Document:
    moves = context.store.aliases.history(alias.name, alias.alias, PAGE)
    return document(alias) | {"history": [_move(move) for move in moves]}


def _move(move: Alias | AliasMove) -> Document:
    return {
        "version": move.number,
        "prune_level": move.prune_level,
        "moved_at": moment(move.moved_at),
    }
