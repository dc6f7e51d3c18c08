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
_LISTS = ("columns", "missing_values")


def reader_options(given: Mapping[str, Any]) -> ReadOptions:
    """Picks the reader's options out of a request's, whether they are typed or query text."""
    if READER_OPTIONS.isdisjoint(given):
        return DEFAULTS
    ours = {name: given[name] for name in given if name in READER_OPTIONS}
    try:
        return msgspec.convert(
            {name: _decoded(name, value) for name, value in ours.items() if value is not None},
            ReadOptions,
            strict=False,
        )
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Invalid("bad_option", f"A reader option is wrong: {error}.") from error


def overlaid(query: Mapping[str, Any], body: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options of both places. The body's win, unless they are null."""
    if not query:
        return body
    return {**query, **{name: value for name, value in body.items() if value is not None}}


def _decoded(name: str, value: Any) -> Any:
    if name not in _LISTS or not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value, type=list[str | int | float])
    except msgspec.DecodeError as error:
        raise Invalid(
            "bad_option", f'The option `{name}` takes a JSON list, such as ["a", "b"].'
        ) from error
