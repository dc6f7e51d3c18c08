"""A table as it was read: names and cells, with no type yet given to any column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from service.errors import Fault, Invalid, Notice
from service.schema import ColumnType
from service.settings import Settings
from service.tables import limits
from service.tables.cells import NO_ROWS, Cells, Floats, Rows, from_arrow, from_values, is_text
from service.tables.options import DEFAULTS, ReadOptions
from service.tables.wording import counted, quoted

# How many rows are looked at to learn a table's layout and habits.
HEAD = 200
# Up to this many rows, plain Python is quicker than anything that works by column.
FEW_ROWS = 64
_LONG = 200_000


@dataclass(frozen=True)
class Habits:
    """What a table's unambiguous cells show of how it writes numbers and dates."""

    decimal_marks: tuple[str, ...]
    day_first: tuple[bool, ...]


class Table:
    """Cells come by row or by column, as the format has them, and become Arrow on demand.

    The class attributes are defaults that readers override. Making a table costs next to nothing,
    since one-row requests do it.
    """

    # Python values, a sequence a row.
    rows: Sequence[Sequence[Any]] | None = None
    # [row, column], when every cell is a number.
    matrix: Floats | None = None
    # The JSON objects, if they are the source. A record may leave a key out; a header may not.
    records: Sequence[Mapping[str, Any]] | None = None
    keyed = False
    # Rows with too many or too few fields. Their cells are not to be used.
    broken: Sequence[Fault] = ()
    # Each row's line in the file. It is only worked out for a message.
    lines: Callable[[], Sequence[int]] | None = None
    notices: Sequence[Notice] = ()
    # Types that the file declares, or that were settled when it was stored.
    types: Mapping[str, ColumnType] = {}
    # The columns whose type the user chose.
    chosen: frozenset[str] = frozenset()
    # Columns that came as text, though they are now held as numbers or dates.
    were_text: frozenset[str] = frozenset()
    # Reads the file again, as text, if its reader has made numbers of some columns.
    as_text: "Callable[[], Table] | None" = None
    # Whether the format has no booleans of its own, so that the text TRUE must serve.
    all_text = False
    stored = False
    separator: str | None = None
    habits: Habits | None = None
    # A number in a datetime column is seconds since 1970, as tensors have it.
    epoch_dates = False

    def __init__(
        self,
        names: tuple[str, ...],
        row_count: int,
        settings: Settings,
        options: ReadOptions = DEFAULTS,
        source: Callable[[int], Any] | None = None,
    ) -> None:
        """`source` gives a column by position, as Python values or in Arrow."""
        limits.check_shape(settings, row_count, len(names))
        self.names = names
        self.row_count = row_count
        self.settings = settings
        self.options = options
        self._source = source
        self._columns: dict[int, tuple[Cells, Rows]] = {}

    @classmethod
    def of_columns(
        cls, names: Sequence[str], columns: list[Any], settings: Settings, options: ReadOptions
    ) -> "Table":
        """Takes the list over, and lets go of each column once it has been converted."""

        def take(position: int) -> Any:
            column, columns[position] = columns[position], None
            return column

        check_names(names)
        return cls(tuple(names), len(columns[0]) if columns else 0, settings, options, take)

    def cells(self, position: int) -> Cells:
        return self._column(position)[0]

    def spelt(self, position: int) -> Cells:
        """The cells in the spelling that they came in, as far as that is still known."""
        cells = self.cells(position)
        return self.as_text().cells(position) if self.as_text and not is_text(cells) else cells

    def nested(self, position: int) -> Rows:
        """The rows in which this column holds a list, an object or raw bytes."""
        return self._column(position)[1]

    def replace(self, position: int, cells: Cells, nested: Rows = NO_ROWS) -> None:
        """Swaps a column for one that means the same, so that the old one can be freed."""
        self._columns[position] = cells, nested

    def release(self, position: int) -> None:
        """Frees a column that is done with, if it could be read again."""
        if self.stored:
            self._columns.pop(position, None)

    def values(self, position: int) -> Sequence[Any]:
        """A column as it was sent, in Python values."""
        if self.rows is not None:
            return [row[position] for row in self.rows]
        if self.records is not None:
            name = self.names[position]
            return [record.get(name) for record in self.records]
        cells = self.spelt(position)
        if self.names[position] in self.were_text or pa.types.is_timestamp(cells.type):
            cells = cells.cast(pa.string())
        return list(cells.to_pylist())

    def head_text(self) -> Cells:
        """The text in the first rows, of all columns together."""
        columns = (self.cells(position) for position in range(len(self.names)))
        heads = [
            cells[:HEAD].cast(pa.string()) for cells in columns if self.as_text or is_text(cells)
        ]
        return pc.utf8_trim_whitespace(pa.chunked_array(heads, pa.string()).combine_chunks())

    def place(self, row: int) -> str:
        return f"Row {row}" + (f" (line {self.lines()[row]})" if self.lines else "")

    def _column(self, position: int) -> tuple[Cells, Rows]:
        if position not in self._columns:
            self._columns[position] = self._convert(position)
        return self._columns[position]

    def _convert(self, position: int) -> tuple[Cells, Rows]:
        column = self._source(position) if self._source else self.values(position)
        nested = NO_ROWS
        if isinstance(column, list | tuple):
            column, nested = from_values(column, self.options.decimal)
        cells, unusable = from_arrow(column)
        if is_text(cells):
            self._check_lengths(cells, self.names[position])
        if len(cells) > _LONG and getattr(column, "num_chunks", 1) > 1 and not self.stored:
            del column
            pa.default_memory_pool().release_unused()  # Its chunks were just copied into one.
        return cells, unusable if len(unusable) else nested

    def _check_lengths(self, cells: Cells, name: str) -> None:
        shared = pa.types.is_dictionary(cells.type)
        lengths = pc.binary_length(cells.dictionary if shared else cells)
        longest = pc.max(lengths).as_py() or 0
        if longest > self.settings.max_cell_length:
            what = f"A cell of {{}} bytes is in column {quoted(name)}"
            limits.check(self.settings, "max_cell_length", longest, what)
        if shared and longest * len(cells) > self.settings.max_body_bytes:
            limits.check_unpacked(self.settings, pc.sum(lengths.take(cells.indices)).as_py() or 0)


def check_names(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        seen: set[str] = set()
        for name in names:
            if name in seen:
                raise Invalid(
                    "duplicate_column",
                    f"Two columns are named {quoted(name)}. Rename one. If the first row is data, "
                    "not names, send header=false.",
                    [Fault(None, name, "The name is used twice.")],
                )
            seen.add(name)


def ragged(place: str, row: int, fields: Sequence[Any], width: int) -> Fault:
    fix = (
        f"The extra one is {quoted(fields[-1])}. Quote any value that holds the separator"
        if len(fields) > width
        else "Give every field, even an empty one"
    )
    return Fault(
        row,
        None,
        f"{place} has {counted(len(fields), 'field')} where the table has "
        f"{counted(width, 'column')}. {fix}, or check `separator` and `columns`.",
    )
