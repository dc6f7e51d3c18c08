"""From a request's body, form and query string to validated options and tables."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from flask import request
from werkzeug.datastructures import FileStorage

from models_store import Idempotency
from service import tables
from service.api import guards
from service.api.operations import Options, current_context
from service.api.options import OptionsSchema
from service.errors import Invalid, UnsupportedMedia
from service.usecases import datasets
from service.usecases.context import Context
from service.usecases.keys import Caller

Pairs = Iterable[tuple[str, Any]]

IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "For 24 hours, a retry with the same key gives what the first request made.",
    "schema": {"type": "string"},
}
# curl calls every body a URL-encoded form, so the bytes must look like one too.
FORM = re.compile(rb"\w+=[^\r\n]*")


@dataclass(frozen=True)
class Sent:
    """What a request sent. `options` holds none that concern its tables."""

    options: Options
    inline: tables.Table | None = None
    dataset: str | None = None
    pruning_sets: tuple[tables.Table | str, ...] = ()

    def source(self) -> tables.Table | str:
        """The table, or the id of a stored one."""
        source = self.dataset if self.inline is None else self.inline
        if source is None:
            raise Invalid(
                "no_table",
                "The request has no table. Send `rows` in a JSON body, a file as the body or as "
                "the `file` part of a form, or the id of a `dataset`.",
            )
        return source

    def table(self, context: Context, caller: Caller) -> tables.Table:
        source = self.source()
        if isinstance(source, str):
            caller.require("write")
        return datasets.table_of(context, source)

    def pruning_set(self, *, or_table: bool = False) -> tables.Table | str | None:
        """With `or_table`, the request's own table counts as one."""
        own = [self.inline, self.dataset] if or_table else []
        given = [each for each in (*self.pruning_sets, *own) if each is not None]
        if len(given) > 1:
            raise Invalid("conflicting_options", "The request has two pruning sets. Send one.")
        return given[0] if given else None


def read_request(
    context: Context,
    schema: type[OptionsSchema],
    *,
    body: bytes,
    content_type: str = "",
    content_encoding: str = "",
    file_name: str = "",
    query: Pairs = (),
) -> Sent:
    """Needs no Flask. `query` also takes a form's fields."""
    validator, settings = _instance(schema), context.settings
    # Before the table, which a misspelt reader option could make unreadable.
    beside = validator.parse(query)
    found = tables.read_body(
        body,
        settings,
        content_type=content_type,
        file_name=file_name,
        content_encoding=content_encoding,
        options=beside,
    )
    options = validator.read([*beside.items(), *found.options.items()])
    if not options:
        return Sent(options, found.table)

    reading = {name: options.pop(name) for name in tables.READER_OPTIONS if name in options}
    table, dataset = found.table, options.pop("dataset", None)
    if [table, dataset, options.get("rows")].count(None) < 2:
        raise Invalid("conflicting_options", "The request has two tables. Send rows or `dataset`.")
    if "rows" in options:
        table = tables.read_rows(options.pop("rows"), settings, reading)
    pruning_sets = [options.pop("validation_dataset")] if "validation_dataset" in options else []
    if "validation_rows" in options:
        pruning_sets.append(tables.read_rows(options.pop("validation_rows"), settings, reading))
    elif reading and dataset is not None:
        raise Invalid(
            "conflicting_options",
            f"`{next(iter(reading))}` says how to read a table, and a stored dataset has been "
            "read already. Give it with the upload.",
        )
    return Sent(options, table, dataset, tuple(pruning_sets))


def read_current(schema: type[OptionsSchema]) -> Sent:
    """Reads Flask's request, whose table may also be the `file` part of a form."""
    return read_request(current_context(), schema, **_parts())


def read_options(schema: type[OptionsSchema]) -> Options:
    """For a body that is a JSON object of options, with no table."""
    parts = _parts()
    given = tables.load_json(_unpacked(parts) or b"{}", current_context().settings)
    if not isinstance(given, dict):
        raise Invalid("invalid_option", "The body must be a JSON object of options.")
    return _instance(schema).read([*parts["query"], *given.items()])


def read_document(schema: type[OptionsSchema]) -> tuple[Options, bytes]:
    """For a body, or a `file` part, that is passed on whole."""
    parts = _parts()
    return _instance(schema).read(parts["query"]), _unpacked(parts)


def idempotency() -> Idempotency | None:
    """Of a form's parts, not its bytes: a client picks a new boundary on each try."""
    key = request.headers.get("Idempotency-Key")
    if not key:
        return None
    parts = _parts()
    options = sorted(pair for pair in parts["query"] if pair[0] != "wait")
    fingerprint = hashlib.sha256(ascii((request.path, options)).encode())
    fingerprint.update(parts["body"])
    return Idempotency(f"{guards.caller().name}:{key}", fingerprint.hexdigest())


def _unpacked(parts: dict[str, Any]) -> bytes:
    return tables.decompress(parts["body"], parts["content_encoding"], current_context().settings)


def _parts() -> dict[str, Any]:
    """`read_request`'s arguments. A body can be read only once, so they are kept."""
    if "secateur.parts" not in request.environ:
        request.environ["secateur.parts"] = _read_parts()
    parts: dict[str, Any] = request.environ["secateur.parts"]
    return parts


def _read_parts() -> dict[str, Any]:
    query = list(request.args.items(multi=True))
    parts = {"body": b"", "query": query, "content_encoding": request.content_encoding or ""}
    if request.mimetype == "multipart/form-data":
        file = _form_file()
        query += request.form.items(multi=True)
        if file is None:
            return parts
        about = {"content_type": file.content_type or "", "file_name": file.filename or ""}
        return parts | about | {"body": file.read()}
    body = request.get_data(cache=False)
    if request.mimetype == "application/x-www-form-urlencoded" and FORM.fullmatch(body):
        query += parse_qsl(body.decode(errors="replace"))
        return parts
    return parts | {"body": body, "content_type": request.content_type or ""}


def _form_file() -> FileStorage | None:
    if request.content_encoding not in (None, "identity"):
        raise UnsupportedMedia(
            "unsupported_encoding", "A form cannot be encoded as a whole. Gzip its file alone."
        )
    names = [name for name, _ in request.files.items(multi=True)]
    # A part with no file name has been decoded as UTF-8 already, whatever it held.
    if names not in ([], ["file"]) or "file" in request.form:
        raise Invalid(
            "invalid_form",
            "A form takes one file, in a part named `file` that has a file name (with curl, "
            "-F file=@table.csv). A pruning set can be stored first, as a `validation_dataset`.",
        )
    return request.files.get("file")


@cache
def _instance(schema: type[OptionsSchema]) -> OptionsSchema:
    """Making a schema copies all its fields, which takes longer than using it."""
    return schema()
