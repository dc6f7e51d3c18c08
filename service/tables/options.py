"""Reader options: how the user settles what a file leaves open."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from service.errors import Invalid


class ReadOptions(msgspec.Struct, frozen=True):
    """None leaves the matter to the reader."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    columns: tuple[str, ...] | None = None
    sheet: str | int | None = None
    day_first: bool | None = None
    missing_values: tuple[str | int | float, ...] = ()


READER_OPTIONS = frozenset(ReadOptions.__struct_fields__)
DEFAULTS = ReadOptions()


def reader_options(given: Mapping[str, Any]) -> ReadOptions:
    """Picks the reader's options out of a request's. msgspec ignores the others."""
    if READER_OPTIONS.isdisjoint(given):
        return DEFAULTS
    ours = {name: value for name, value in given.items() if value is not None}
    try:
        return msgspec.convert(ours, ReadOptions, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid("bad_option", f"A reader option is wrong: {error}.") from error


def overlaid(query: Mapping[str, Any], body: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options of both places. The body's win, unless they are null."""
    if not query:
        return body
    return {**query, **{name: value for name, value in body.items() if value is not None}}
