"""The short ways to read a large JSON body whose rows are all like the first.

Each makes a guess that the decoder then verifies. If it was wrong, the answer is None and the
body goes the ordinary way, so nothing here decides what a body means.
"""

import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any, cast

import msgspec
import numpy as np
import orjson
import pyarrow as pa
import simdjson

from service.settings import Settings
from service.tables.cells import EXACT
from service.tables.options import overlaid, reader_options
from service.tables.table import Table, check_names

_FLAT_ROW = rb'\[\s*+([\[{](?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+[\]}])'
_FIRST_ROW = re.compile(rb'"rows"\s*+:\s*+' + _FLAT_ROW)
_BARE_FIRST_ROW = re.compile(rb"\s*+" + _FLAT_ROW)
_ENVELOPE = msgspec.json.Decoder(dict[str, msgspec.Raw])
# What the cells under one like this may be, and their Arrow type if that settles it.
_KINDS: dict[type, tuple[Any, Any]] = {
    str: (str | None, pa.string()),
    bool: (bool | None, pa.bool_()),
    float: (float | int | None, pa.float64()),
    int: (float | int | None, None),
    type(None): (Any, None),
}
_WIDEST = 2_000
_THREAD = threading.local()

Batch = tuple[Table, dict[str, Any]]


def read(body: bytes, settings: Settings, given: Mapping[str, Any]) -> Batch | None:
    bare = _BARE_FIRST_ROW.match(body)
    found = bare or _FIRST_ROW.search(body, 0, 1 << 18)
    if found is None:
        return None
    try:
        first = orjson.loads(found[1])
        if not 0 < len(first) <= _WIDEST:
            return None
        if not bare and type(first) is list and set(map(type, first)) <= {int, float}:
            batch = _read_matrix(body, settings, given)
            if batch is not None:
                return batch
        return _read_structs(body, first, bool(bare), settings, given)
    except (ValueError, RuntimeError, KeyError, TypeError, msgspec.DecodeError):
        return None


def _read_matrix(body: bytes, settings: Settings, given: Mapping[str, Any]) -> Batch | None:
    """Arrays of nothing but numbers go into one buffer, with no Python object a cell."""
    document: Any = _parser(len(body)).parse(body)
    keys = list(document)
    rows = document["rows"]
    try:
        numbers = np.frombuffer(rows.as_buffer(of_type="d"))
    except (TypeError, AttributeError):
        return None
    beside = {key: _plain(document[key]) for key in keys if key != "rows"}
    options = reader_options(overlaid(given, beside))
    names = options.columns
    # The buffer is flat, so it hides rows of other lengths, and arrays within rows.
    brackets = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("["))
    if (
        not names
        or options.missing_values
        or len(keys) != len(beside) + 1
        or brackets != 1 + len(rows) + orjson.dumps(beside).count(b"[")
        or len(numbers) != len(rows) * len(names)
        or set(map(len, rows)) != {len(names)}
        or max(numbers.max(), -numbers.min()) >= EXACT
    ):
        return None
    check_names(names)
    matrix = numbers.reshape(len(rows), len(names))
    table = Table(names, len(matrix), settings, options, lambda at: _numbers(matrix[:, at]))
    table.matrix = matrix
    return table, beside


def _parser(size: int) -> simdjson.Parser:
    """A parser keeps its buffers, which spares an ordinary batch the cost of fresh memory."""
    if size > 1 << 23:
        return simdjson.Parser()
    if not hasattr(_THREAD, "parser"):
        _THREAD.parser = simdjson.Parser()
    return cast(simdjson.Parser, _THREAD.parser)


def _plain(value: Any) -> Any:
    return (
        orjson.loads(value.mini) if isinstance(value, simdjson.Array | simdjson.Object) else value
    )


def _numbers(column: Any) -> Any:
    whole = column.astype(np.int64)
    return pa.array(whole if (whole == column).all() else column)


def _read_structs(
    body: bytes, first: Any, bare: bool, settings: Settings, given: Mapping[str, Any]
) -> Batch | None:
    """Rows go into typed structs, so that the decoder checks every key, length and type."""
    parts = {"rows": body} if bare else _ENVELOPE.decode(body)
    keyed = type(first) is dict
    kinds = tuple(map(type, first.values() if keyed else first))
    rows = _decoder(tuple(first) if keyed else None, kinds).decode(parts.pop("rows"))
    beside = {key: orjson.loads(bytes(value)) for key, value in parts.items()}
    options = reader_options(overlaid(given, beside))
    names = tuple(first) if keyed else options.columns
    if names is None or len(names) != len(kinds):
        return None
    check_names(names)

    def column(position: int) -> Any:
        values = list(map(attrgetter(f"f{position}"), rows))
        if kinds[position] is type(None):
            return values
        try:
            return pa.array(values, _KINDS[kinds[position]][1])
        except (pa.ArrowInvalid, OverflowError):  # An integer too long for its column's type.
            return values

    table = Table(names, len(rows), settings, options, column)
    table.keyed = keyed
    return table, beside


@lru_cache(maxsize=32)
def _decoder(keys: tuple[str, ...] | None, kinds: tuple[type, ...]) -> msgspec.json.Decoder[Any]:
    fields = [(f"f{position}", _KINDS[kind][0]) for position, kind in enumerate(kinds)]
    row = msgspec.defstruct(
        "Row",
        fields,
        rename={f"f{position}": key for position, key in enumerate(keys or ())},
        array_like=keys is None,
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(list[row])  # type: ignore[valid-type]
