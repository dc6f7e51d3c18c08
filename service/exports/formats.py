"""The export formats, by name."""

from importlib import import_module
from typing import NamedTuple

from service.errors import Invalid
from service.exports.sql_dialects import BY_NAME
from service.model import Model


class Format(NamedTuple):
    module: str  # imported on first use: some are slow to load
    media_type: str
    suffix: str


FORMATS = {
    "json": Format("document", "application/json", ".json"),
    "text": Format("text", "text/plain; charset=utf-8", ".txt"),
    "rules": Format("rules", "text/plain; charset=utf-8", ".rules.txt"),
    "sql": Format("sql", "application/sql; charset=utf-8", ".sql"),
    "python": Format("python", "text/x-python; charset=utf-8", ".py"),
    "pmml": Format("pmml", "application/xml", ".pmml"),
    "onnx": Format("onnx", "application/octet-stream", ".onnx"),
    "dot": Format("dot", "text/vnd.graphviz; charset=utf-8", ".dot"),
    "svg": Format("svg", "image/svg+xml", ".svg"),
}
DIALECTS = tuple(BY_NAME)


class Export(NamedTuple):
    content: bytes
    media_type: str
    suffix: str


def export(
    model: Model,
    format: str,
    level: int,
    *,
    dialect: str | None = None,
    table: str | None = None,
    id_column: str | None = None,
) -> Export:
    """The model at a level. The keyword options belong to `sql`; None is an option's default."""
    given = {"dialect": dialect, "table": table, "id_column": id_column}
    options = {name: value for name, value in given.items() if value is not None}
    if options and format != "sql":
        raise Invalid(
            "invalid_option", f"Only format=sql takes {' or '.join(options)}. Leave it out."
        )
    module, media_type, suffix = FORMATS[format]
    write = import_module(f"{__package__}.{module}").write
    content = write(model, level, **options)
    return Export(content.encode() if isinstance(content, str) else content, media_type, suffix)
