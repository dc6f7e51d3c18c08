"""The ways to send a table, and what is said of a stored one."""

from typing import get_args

from marshmallow import ValidationError, fields, validate

from service.api.options import OptionsSchema, Scalar, choice, flag, listing, text
from service.api.schemas.common import Answer, Page, count, moment, warnings
from service.schema import ColumnType

COLUMN_TYPES = get_args(ColumnType)
CELL = {"type": ["string", "number", "boolean", "null"]}
ROW = {
    "anyOf": [{"type": "object", "additionalProperties": True}, {"type": "array", "items": CELL}]
}

EXAMPLE_TABLE = {
    "columns": ["income", "home", "status"],
    "rows": [[18, "rent", "bad"], [24, "own", "bad"], [52, "rent", "good"], [75, "own", "good"]],
}


def rows(about: str) -> fields.Raw:
    """Only describes the rows. The table reader checks cells, a column at a time."""
    described = {"description": about, "type": "array", "items": ROW}
    return fields.Raw(validate=_a_list, metadata=described)


def _a_list(value: object) -> None:
    if not isinstance(value, list):
        raise ValidationError("Must be a list of rows.")


def column_types() -> fields.Dict:
    return fields.Dict(
        keys=fields.String(),
        values=fields.String(validate=validate.OneOf(COLUMN_TYPES)),
        metadata={"description": "Types by column, in place of the inferred ones."},
    )


class TableOptions(OptionsSchema):
    rows = rows("Records, or arrays under `columns`.")
    columns = listing(fields.String(), "The names of the columns, where the rows have none.")
    dataset = text("The id of a stored dataset, in place of rows. Needs a `write` key.")
    separator = text("What separates a text file's fields: one character, or `whitespace`.")
    decimal = choice((".", ","), "The decimal mark.")
    header = flag("False if a file's first row is data.")
    sheet = text("The name of a workbook's sheet.")
    day_first = flag("Whether 01/02/2026 is in February.")
    missing_values = listing(Scalar(), "More spellings of a missing value.")


class DatasetRequest(TableOptions):
    types = column_types()


class Column(Answer):
    name = text("As the table spells it.")
    type = choice(COLUMN_TYPES, "Inferred, or as `types` gave it.")
    missing = count("How many cells are missing.")
    distinct = count("How many different values it has.")


class Dataset(Answer):
    id = text("What `dataset` and `validation_dataset` take.")
    row_count = count("How many rows it has.")
    columns = listing(Column, "In the table's order.")
    used_by = listing(fields.String(), "The versions that were made from it, as `name:version`.")
    warnings = warnings()
    created_at = moment("When it was stored.")


class DatasetSample(Dataset):
    rows = rows("The first few rows, as records.")


class DatasetList(Page):
    items = listing(Dataset, "Newest first.")
