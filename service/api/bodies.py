"""From what a request sent to validated options and tables."""

from dataclasses import dataclass
from functools import cache

from service import tables
from service.api.operations import Options, current_context
from service.api.options import OptionsSchema
from service.api.receiving import Received, receive
from service.errors import Invalid
from service.usecases import datasets
from service.usecases.context import Context
from service.usecases.keys import Caller


@dataclass(slots=True)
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


def read_table(context: Context, schema: type[OptionsSchema], received: Received) -> Sent:
    """Needs no Flask."""
    validator, settings = _instance(schema), context.settings
    # Before the table, which a misspelt reader option could make unreadable.
    beside = validator.parse(received.query) if received.query else {}
    found = tables.read_body(
        received.body,
        settings,
        content_type=received.content_type,
        file_name=received.file_name,
        content_encoding=received.content_encoding,
        options=beside,
    )
    options = validator.read([*beside.items(), *found.options.items()])
    if not options:
        return Sent(options, found.table)

    reading = {name: options.pop(name) for name in tables.READER_OPTIONS.intersection(options)}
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
            f"`{min(reading)}` says how to read a table, and a stored dataset has been "
            "read already. Give it with the upload.",
        )
    return Sent(options, table, dataset, tuple(pruning_sets))


def read_options(schema: type[OptionsSchema]) -> Options:
    """For a body that is a JSON object of options, with no table."""
    received = receive()
    given = tables.load_json(received.unpacked() or b"{}", current_context().settings)
    if not isinstance(given, dict):
        raise Invalid("invalid_option", "The body must be a JSON object of options.")
    return _instance(schema).read([*received.query, *given.items()])


@cache
def _instance(schema: type[OptionsSchema]) -> OptionsSchema:
    """Making a schema copies all its fields, which takes longer than using it."""
    return schema()
