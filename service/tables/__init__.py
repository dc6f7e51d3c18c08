"""Bytes -> table -> typed columns -> the arrays that a tree takes, and tables back out."""

from service.tables.answers import Coded, write_arrow, write_csv
from service.tables.dates import date_text
from service.tables.encoder import Encoded, Encoder
from service.tables.formats.columnar import from_columns
from service.tables.formats.json_rows import read_rows
from service.tables.inference import ColumnSummary, Dataset, infer
from service.tables.options import READER_OPTIONS
from service.tables.reading import ARROW_STREAM, Body, read_body, warm_up
from service.tables.storage import from_parquet, to_parquet
from service.tables.table import Table
from service.tables.training import TrainingSet, training_set

__all__ = [
    "ARROW_STREAM",
    "READER_OPTIONS",
    "Body",
    "Coded",
    "ColumnSummary",
    "Dataset",
    "Encoded",
    "Encoder",
    "Table",
    "TrainingSet",
    "date_text",
    "from_columns",
    "from_parquet",
    "infer",
    "read_body",
    "read_rows",
    "to_parquet",
    "training_set",
    "warm_up",
    "write_arrow",
    "write_csv",
]
