"""The short ways to read a large JSON body whose rows are all like the first.

Where the rows begin and end, and what is in them, is guessed, and the decoders verify it: a piece
that is cut in the wrong place is not valid JSON. After a wrong guess the body goes the ordinary
way, so nothing here decides what a body means.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
import orjson
import pyarrow as pa
import simdjson

from service.settings import Settings
from service.tables.cells import EXACT, Floats, from_floats
from service.tables.limits import occurrences
from service.tables.options import overlaid, reader_options
from service.tables.table import Table, check_names

_FIRST_ROW = rb'(?P<rows>\[)\s*+(?P<row>[\[{](?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+[\]}])'
_BARE, _ENCLOSED = re.compile(rb"\s*+" + _FIRST_ROW), re.compile(rb'"rows"\s*+:\s*+' + _FIRST_ROW)
_BETWEEN_ROWS = re.compile(rb"[\]}]\s*+(,)\s*+[\[{]")
_AFTER_ROWS = re.compile(rb"[\]}]\s*+\]")
# Takes the rows' place while the options around them are decoded.
_STAND_IN = -0.918273645
# Pieces of about this many bytes stay in the processor's cache, with the objects made of them.
_PIECE = 1 << 17
_NUMBER, _TEXT = float | None, str | None
# What the cells under a first one of each type may be.
_KINDS = {int: _NUMBER, float: _NUMBER, str: _TEXT}


class _WrongGuess(ValueError):
    pass


def read(
    body: bytes, settings: Settings, given: Mapping[str, Any]
) -> tuple[Table, dict[str, Any]] | None:
    """The table and the options beside it, or None."""
    head = _BARE.match(body) or _ENCLOSED.search(body, 0, 1 << 18)
    tail = head and _AFTER_ROWS.search(body, max(head.start("row"), len(body) - 4096))
    if not head or not tail:
        return None
    try:
        start, end = head.start("rows"), tail.end()
        around = orjson.loads(b"%b%a %b" % (body[:start], _STAND_IN, body[end:]))
        beside = around if type(around) is dict else {"rows": around}
        first = orjson.loads(head["row"])
        keys = tuple(first) if type(first) is dict else None
        options = reader_options(overlaid(given, beside))
        names = keys or options.columns
        if beside.pop("rows", None) != _STAND_IN or not names or len(names) != len(first):
            return None
        check_names(names)
        kinds = tuple(_KINDS.get(type(cell), Any) for cell in (first.values() if keys else first))
        # A piece has enough rows to outweigh the work that is done for each column.
        span = body, start, end, max(_PIECE, 100 * len(head["row"]))
        plain = not keys and set(kinds) == {_NUMBER}
        matrix = _matrix(_pieces(*span), len(names)) if plain else None
        if matrix is None:
            table = Table.of_columns(
                names, _columns(_pieces(*span), keys, kinds), settings, options
            )
        else:
            table = Table(
                names, len(matrix), settings, options, lambda at: from_floats(matrix[:, at])
            )
    except (ValueError, RuntimeError, msgspec.DecodeError):
        return None
    table.matrix, table.keyed = matrix, bool(keys)
    return table, beside


def _pieces(body: bytes, start: int, end: int, size: int) -> Iterator[bytes]:
    """Cuts the array at `start:end` into smaller ones."""
    while start < end - 1:
        between = _BETWEEN_ROWS.search(body, start + size, end)
        stop = between.start(1) if between else end - 1
        yield b"".join((b"[", memoryview(body)[start + 1 : stop], b"]"))
        start = stop


def _matrix(pieces: Iterator[bytes], width: int) -> Floats | None:
    """Arrays of nothing but numbers, with no Python object for a cell. None if there is more."""
    parser, parts = simdjson.Parser(), []
    for piece in pieces:
        rows: Any = parser.parse(piece)
        try:
            parts.append(np.frombuffer(rows.as_buffer(of_type="d")))
            # The buffer is flat, so it hides rows of other lengths, and arrays within rows.
            lengths = set(map(len, rows))
        except TypeError:
            return None
        if lengths != {width} or occurrences(piece, ord("[")) != len(rows) + 1:
            raise _WrongGuess
        del rows  # The parser will not go on while its last result lives.
    return _exact(np.concatenate(parts)).reshape(-1, width)


def _columns(
    pieces: Iterator[bytes], keys: tuple[str, ...] | None, kinds: tuple[Any, ...]
) -> list[Any]:
    """Rows go into typed structs, so that the decoder checks every key, length and type."""
    decoder = _decoder(keys, kinds)
    parts: list[list[Any]] = [[] for _ in kinds]
    for piece in pieces:
        cells = list(chain.from_iterable(map(msgspec.structs.astuple, decoder.decode(piece))))
        for position, kind in enumerate(kinds):
            parts[position].append(_packed(cells[position :: len(kinds)], kind))
    return list(map(_joined, parts, kinds))


def _packed(values: list[Any], kind: Any) -> Any:
    if kind is not _NUMBER:
        return pa.array(values, pa.string()) if kind is _TEXT else values
    try:
        # Several times quicker than what numpy or Arrow make of a list.
        return np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except struct.error:
        return np.array(values, np.float64)  # None becomes NaN.


def _joined(parts: list[Any], kind: Any) -> Any:
    if kind is _NUMBER:
        return from_floats(_exact(np.concatenate(parts)))
    return pa.chunked_array(parts) if kind is _TEXT else list(chain.from_iterable(parts))


def _exact(numbers: Floats) -> Floats:
    """An integer this long may have lost digits as a float."""
    if np.fmax.reduce(numbers) >= EXACT or np.fmin.reduce(numbers) <= -EXACT:
        raise _WrongGuess
    return numbers


@lru_cache(maxsize=32)
def _decoder(keys: tuple[str, ...] | None, kinds: tuple[Any, ...]) -> msgspec.json.Decoder[Any]:
    """For records with these keys or, if there are none, for arrays."""
    row = msgspec.defstruct(
        "Row",
        [(f"f{position}", kind) for position, kind in enumerate(kinds)],
        rename={f"f{position}": key for position, key in enumerate(keys or ())},
        array_like=keys is None,
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(GenericAlias(list, row))
