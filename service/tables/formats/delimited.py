"""Delimited text. Every cell is read as text, so that no library guesses what it means."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from service.errors import Invalid, Malformed
from service.settings import Settings
from service.tables import limits
from service.tables.cells import without
from service.tables.formats import layout
from service.tables.formats.text import as_utf8
from service.tables.options import ReadOptions
from service.tables.table import HEAD, Table
from service.tables.wording import quoted

# In order of preference: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_WHITESPACE = " "
_NAMED = {"whitespace": _WHITESPACE, "tab": "\t", "\\t": "\t"}
# Excel's way to say what the separator is.
_HINT = re.compile(rb"sep=([ -~\t])[\r\n]")
_BATCH_CELLS = 500_000
# The length of a cell is limited by a setting, with a better message.
csv.field_size_limit(2**31 - 1)


def read(body: bytes, settings: Settings, options: ReadOptions) -> Table:
    body = as_utf8(body)
    hint = _HINT.match(body)
    separator = _chosen(options.separator or (hint and hint[1].decode())) or _guess(body)
    _check_size(body, separator, settings)
    numbered = list(islice(_rows(body, separator, strict=False), HEAD // 4))
    head = [[cell.strip() for cell in row] for _, row in numbered]
    if hint:
        head[0] = []
    names, first, notices = layout.find_header(head, options)
    if hint and not first:
        first = 1
    skip = numbered[first][0] - 1 if first < len(head) else None
    limits.check_shape(settings, 0, len(names))

    def data() -> Iterator[tuple[int, list[str]]]:
        rows = islice(_rows(body, separator, strict=True), first, None)
        return (
            each for each in rows if len(each[1]) > 1 or each[1] == [""] or "".join(each[1]).strip()
        )

    # The header or the rows may end in a separator that the other lacks.
    while len(names) > 1 and not names[-1] and len(names) > layout.usual_width(head[first:])[0]:
        names.pop()
    columns = None if skip is None else _read_regular(body, separator, skip, len(names))
    broken: dict[int, Sequence[str]] = {}
    if columns is None:
        columns = _read_irregular(data(), len(names), broken, settings)
    lines: Callable[[], list[int]] = cache(lambda: [line for line, _ in data()])
    table = layout.assemble(names, columns, lines, broken, settings, options)
    table.separator, table.notices = separator, [*notices, *table.notices]
    return table


def _chosen(separator: Any) -> str | None:
    separator = _NAMED.get(separator, separator)
    if separator and not re.fullmatch(r"[\x01-\t\x0e-!#-~]", separator):
        raise Invalid(
            "bad_option",
            f"`separator` must be one ASCII character, tab or whitespace, not {quoted(separator)}.",
        )
    return separator or None


def _guess(body: bytes) -> str:
    """The separator that gives the most rows the same number of fields."""
    start = body[: 1 << 18]
    marks = [mark for mark in _SEPARATORS if mark.encode() in start]

    @cache
    def head(mark: str) -> list[list[str]]:
        return [row for _, row in islice(_rows(start, mark, strict=False), 30) if any(row)]

    def agreement(mark: str) -> float:
        width, share = layout.usual_width(head(mark))
        return share if width > 1 else 0

    best = max(marks, key=agreement, default=",")
    if agreement(best) < 1 and b" " in start and agreement(_WHITESPACE) >= 0.8:
        if not agreement(best) or len(head(best)[0]) == 1 < len(head(_WHITESPACE)[0]):
            if agreement(_WHITESPACE) > agreement(best):
                return _WHITESPACE
    return best if agreement(best) or len((head(best) or [[]])[0]) > 1 else ","


def _check_size(body: bytes, separator: str, settings: Settings) -> None:
    """Counts lines and separators, which is cheap, before anything is built for each."""
    if len(body) > min(settings.max_rows, settings.max_cells):
        lines = max(body.count(b"\n"), body.count(b"\r"))
        limits.check_shape(settings, lines - 1, 1)
        if separator != _WHITESPACE:
            cells = body.count(separator.encode())
            limits.check(settings, "max_cells", cells, "The table has {} cells or more")


def _rows(body: bytes, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line that it starts on."""
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(body), "utf-8", "replace", newline="")
    if separator == _WHITESPACE:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    if strict:
        # Spaces after a closing quote are harmless. Anything else there means a stray quote.
        padding = re.compile(f'(?<=[^"{re.escape(separator)} ]") +(?={re.escape(separator)}|\r?$)')
        lines = (padding.sub("", line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise Malformed(
            "malformed_body",
            f"The row at line {line} has a quote that is not closed where its field ends. "
            'Close it, and write a quote inside a value as "".',
        ) from error


def _read_regular(body: bytes, separator: str, skip: int, width: int) -> list[Any] | None:
    """The short way, by Arrow, for rows of one line and one length each. Otherwise None."""
    if separator == _WHITESPACE:
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                skip_rows=skip,
                column_names=[str(position) for position in range(width)],
                use_threads=len(body) > 1 << 24,
                block_size=1 << 22,
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow lets a stray quote swallow rows, and keeps a quote that comes after a space.
    odd = r'[\r\n]|^ +"' if width > 1 else r'[\r\n]|^ +"|^\s+$'
    if (b'"' in body or width == 1) and any(
        pc.any(pc.match_substring_regex(cells, odd)).as_py() for cells in table.columns
    ):
        return None
    return list(table.columns)


def _read_irregular(
    rows: Iterator[tuple[int, list[str]]],
    width: int,
    broken: dict[int, Sequence[str]],
    settings: Settings,
) -> list[Any]:
    """Reads row by row, and notes in `broken` those that do not fit."""
    chunks: list[list[Any]] = [[] for _ in range(width)]
    count = 0
    while batch := [row for _, row in islice(rows, _BATCH_CELLS // width + 1)]:
        limits.check_shape(settings, count + len(batch), width)
        for index, row in enumerate(batch):
            if len(row) != width:
                fits = not "".join(row[width:] if len(row) > width else row).strip()
                batch[index] = row[:width] if fits and len(row) > width else [""] * width
                if not fits:
                    broken[count + index] = row
        for chunk, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            text = pa.array(cells, pa.string())
            chunk.append(without(text, pc.equal(text, "")))
        count += len(batch)
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
