"""The short ways to read a large JSON body whose rows are all like the first.

Where the rows begin and end, and what is in them, is guessed, and the decoders verify it: a piece
that is cut in the wrong place is not valid JSON. After a wrong guess the body goes the ordinary
way, so nothing here decides what a body means.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain, starmap
from operator import itemgetter
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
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
# Takes a string's place among numbers. No cell that is read the short way can be this large.
_TEXT_MARK = b" 1e20 "
_NUMBER, _TEXT = float | None, str | None
# What the cells under a first one of each type may be.
_KINDS = {int: _NUMBER, float: _NUMBER, str: _TEXT}
# [row, column] if all are numbers, and otherwise the columns.
_Cells = Floats | list[Any]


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
        columns = None if keys or Any in kinds else _full_arrays(_pieces(*span), kinds)
        if columns is None:
            columns = _any_rows(_pieces(*span), keys, kinds)
        if isinstance(columns, np.ndarray):
            matrix = columns
            table = Table(
                names, len(matrix), settings, options, lambda at: from_floats(matrix[:, at])
            )
            table.matrix = matrix
        else:
            table = Table.of_columns(names, columns, settings, options)
    except (ValueError, RuntimeError, msgspec.DecodeError):
        return None
    table.keyed = bool(keys)
    return table, beside


def _pieces(body: bytes, start: int, end: int, size: int) -> Iterator[bytes]:
    """Cuts the array at `start:end` into smaller ones."""
    while start < end - 1:
        between = _BETWEEN_ROWS.search(body, start + size, end)
        stop = between.start(1) if between else end - 1
        yield b"".join((b"[", memoryview(body)[start + 1 : stop], b"]"))
        start = stop


def _full_arrays(pieces: Iterator[bytes], kinds: tuple[Any, ...]) -> _Cells | None:
    """Arrays of numbers and unescaped text, with no Python object a cell. None if there is more."""
    parser, blocks, texts = simdjson.Parser(), [], []
    is_text = np.array([kind is _TEXT for kind in kinds])
    for piece in pieces:
        if is_text.any():
            if b"\\" in piece:
                return None
            piece, taken = _take_out_text(piece)
            texts.append(taken)
        rows: Any = parser.parse(piece)
        try:
            blocks.append(np.frombuffer(rows.as_buffer(of_type="d")))
            # The buffer is flat, so it hides rows of other lengths, and arrays within rows.
            lengths = set(map(len, rows))
        except TypeError:
            return None
        if lengths != {len(kinds)} or occurrences(piece, ord("[")) != len(rows) + 1:
            raise _WrongGuess
        del rows  # The parser will not go on while its last result lives.
    matrix = np.concatenate(blocks).reshape(-1, len(kinds))
    if not texts:
        return _exact(matrix.ravel()).reshape(matrix.shape)

    text, width = pa.concat_arrays(texts).cast(pa.string()), int(is_text.sum())
    if len(text) != len(matrix) * width or (matrix.T[is_text] != float(_TEXT_MARK)).any():
        raise _WrongGuess
    numbers = (from_floats(_exact(column)) for column in matrix.T[~is_text])
    words = (text.take(np.arange(first, len(text), width)) for first in range(width))
    return [next(words if kind is _TEXT else numbers) for kind in kinds]


def _take_out_text(piece: bytes) -> tuple[bytes, Any]:
    """The piece with a mark in place of each string, and the strings. It has no escapes."""
    quotes = np.flatnonzero(np.frombuffer(piece, np.uint8) == ord('"'))
    if len(quotes) % 2 or not len(quotes):
        raise _WrongGuess
    # Runs of bytes: before a string, its opening quote, its text, its closing quote, and so on.
    edges = np.stack((quotes, quotes + 1), axis=1).ravel()
    offsets = pa.py_buffer(np.concatenate(([0], edges, [len(piece)])).astype(np.int32))
    runs = pa.Array.from_buffers(pa.binary(), len(edges) + 1, [None, offsets, pa.py_buffer(piece)])
    around, text = (runs.take(np.arange(first, len(runs), 4)) for first in (0, 2))
    # JSON forbids raw control characters in a string, and the parser will not see these.
    _, ends, characters = text.buffers()
    length = np.frombuffer(ends, np.int32)[len(text)]
    if (np.frombuffer(characters, np.uint8, length) < ord(" ")).any():
        raise _WrongGuess
    together = pa.ListArray.from_arrays([0, len(around)], around)
    return pc.binary_join(together, _TEXT_MARK)[0].as_py(), text


def _any_rows(
    pieces: Iterator[bytes], keys: tuple[str, ...] | None, kinds: tuple[Any, ...]
) -> _Cells:
    """Rows go into typed structs, so that the decoder checks every key, length and type."""
    decoder = _decoder(keys, kinds)
    numeric = [position for position, kind in enumerate(kinds) if kind is _NUMBER]
    others: dict[int, list[Any]] = {at: [] for at, kind in enumerate(kinds) if kind is not _NUMBER}
    blocks = []
    for piece in pieces:
        rows = list(map(msgspec.structs.astuple, decoder.decode(piece)))
        if numeric:
            blocks.append(_numbers(rows, numeric))
        for position, parts in others.items():
            cells = list(map(itemgetter(position), rows))
            parts.append(pa.array(cells, pa.string()) if kinds[position] is _TEXT else cells)
    columns = {
        at: pa.chunked_array(parts) if kinds[at] is _TEXT else list(chain.from_iterable(parts))
        for at, parts in others.items()
    }
    if numeric:
        matrix = _exact(np.concatenate(blocks)).reshape(-1, len(numeric))
        if not others:
            return matrix
        columns |= zip(numeric, map(from_floats, np.ascontiguousarray(matrix.T)), strict=True)
    return [columns[position] for position in range(len(kinds))]


def _numbers(rows: list[tuple[Any, ...]], positions: list[int]) -> Floats:
    """These cells of each row, one row after another."""
    if len(positions) == 1:
        rows = list(zip(map(itemgetter(*positions), rows)))
    elif len(positions) < len(rows[0]):
        rows = list(map(itemgetter(*positions), rows))
    try:
        # Several times quicker than what numpy or Arrow make of a list.
        return np.frombuffer(b"".join(starmap(struct.Struct(f"{len(positions)}d").pack, rows)))
    except struct.error:
        return np.array(rows, np.float64).ravel()  # None becomes NaN.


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
