"""Weka's ARFF, dense and sparse."""

import csv
import re
from typing import Any

import arff
import pyarrow as pa
import pyarrow.csv

from service.errors import Invalid, Malformed
from service.schema import ColumnType
from service.settings import Settings
from service.tables import limits
from service.tables.formats.layout import transposed
from service.tables.formats.text import as_utf8
from service.tables.options import ReadOptions
from service.tables.table import Table
from service.tables.wording import quoted

_ATTRIBUTE = re.compile(r"""\S+\s+('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s{]+)\s*(.+)""")
_NUMERIC = re.compile(r"(?i)(?:numeric|real|integer)\b")
# Java's date patterns, in strptime's terms.
_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d"},
    **{"d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S"},
    **{"SSS": "%f", "a": "%p", "Z": "%z", "X": "%z", "XXX": "%z", "EEE": "%a", "z": "%Z"},
}


class _Decoder(arff.ArffDecoder):  # type: ignore[misc]
    """The library knows no dates, and would cut the decimals off an `integer` attribute."""

    def __init__(self) -> None:
        super().__init__()
        self.date_patterns: dict[str, str] = {}

    def _decode_relation(self, line: str) -> str:
        return ""

    def _decode_attribute(self, line: str) -> tuple[str, str | list[str]]:
        found = _ATTRIBUTE.match(line)
        if found is None:
            raise arff.BadAttributeFormat
        name, kind = arff._unquote(found[1]) or found[1], found[2].strip()
        if kind.startswith("{"):
            return name, arff._parse_values(kind[1:].rpartition("}")[0].strip())
        if _NUMERIC.match(kind):
            return name, "NUMERIC"
        if kind[:4].lower() == "date":
            self.date_patterns[name] = arff._unquote(kind[4:].strip()) or ""
        elif kind[:6].lower() != "string":
            raise arff.BadAttributeType
        return name, "STRING"


def read(body: bytes, settings: Settings, options: ReadOptions) -> Table:
    body = as_utf8(body)
    limits.check_text(settings, body, b"\r\n", b",")
    lines = [line.decode().strip() for line in body.splitlines()]
    numbers = [number for number, line in enumerate(lines, 1) if line and line[0] not in "%@"]
    width = sum(line[:10].lower() == "@attribute" for line in lines)
    # A sparse row is short in the file, and as long as any other once it is read.
    limits.check_shape(settings, len(numbers), width)
    decoder = _Decoder()
    try:
        document = decoder.decode(lines, return_type=arff.DENSE_GEN)
        attributes = document["attributes"]
        kinds = [pa.float64() if kind == "NUMERIC" else pa.string() for _, kind in attributes]
        data = "\n".join(lines[numbers[0] - 1 :]) if numbers else ""
        columns = _plain_columns(data, attributes, kinds) or transposed(
            document["data"], kinds, settings
        )
    except (arff.ArffException, csv.Error, ValueError, TypeError, LookupError) as error:
        raise Malformed(
            "malformed_body",
            f"The body is not valid ARFF at line {decoder._current_line}: "
            f"{quoted(lines[decoder._current_line - 1] if lines else '')} "
            f"({type(error).__name__}).",
        ) from error
    names = [name for name, _ in attributes]
    types: dict[str, ColumnType] = {}
    for position, (name, kind) in enumerate(attributes):
        if name in decoder.date_patterns:
            types[name] = "datetime"
            if pattern := decoder.date_patterns[name]:
                columns[position] = _dates(columns[position], pattern, name, numbers)
        elif isinstance(kind, list):
            types[name] = "categorical"
    table = Table.of_columns(names, columns, settings, options)
    table.types, table.lines, table.all_text = types, lambda: numbers, True
    return table


def _plain_columns(data: str, attributes: list[Any], kinds: list[Any]) -> list[Any] | None:
    """The short way, by Arrow, for rows that are bare CSV and break no rule. Otherwise None."""
    if any(mark in data for mark in " \t'\"{}(%@\\\ufeff"):
        return None
    names = [str(position) for position in range(len(kinds))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, kinds, strict=True)),
                null_values=["?", ""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    for (_, kind), cells in zip(attributes, table.columns, strict=True):
        if isinstance(kind, list) and not {None, *kind}.issuperset(cells.unique().to_pylist()):
            return None
    return list(table.columns)


def _dates(text: Any, pattern: str, name: str, lines: list[int]) -> Any:
    import pandas as pd  # Slow to import, and most tables do not need it.

    def translated(field: re.Match[str]) -> str:
        return field[1] if field[1] is not None else _DATE_FIELDS.get(field[0], "%!")

    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", translated, pattern.replace("%", "%%"))
    given = text.to_pandas()
    try:
        moments = pd.to_datetime(given, format=form, utc=True, errors="coerce")
    except (ValueError, re.error) as error:
        raise Invalid("bad_value", f"The date format {quoted(pattern)} is unknown.") from error
    for row in (moments.isna() & given.notna()).to_numpy().nonzero()[0][:1]:
        raise Invalid(
            "bad_value",
            f"Row {row} (line {lines[row]}), column {quoted(name)}: {quoted(given[row])} is not "
            f"a date of the form {quoted(pattern)}.",
        )
    return pa.array(moments)
