"""Options as they arrive, in a JSON body, a query string or a form, and the fields they share."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import orjson
from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from models_store.catalog import NAME
from service.errors import SHOWN, Fault, Invalid

# The largest whole number that every database and client can hold.
LARGEST = (1 << 31) - 1
MAX_PAGE = 10_000


class Whole(fields.Integer):
    """Takes 3 and 3.0, where marshmallow's Integer would also round 3.7 down."""

    def __init__(self, about: str, low: int = 0, high: int = LARGEST, **kwargs: Any) -> None:
        within = validate.Range(low, high, error="Must be from {min} to {max}.")
        super().__init__(strict=True, validate=within, metadata={"description": about}, **kwargs)

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return super()._deserialize(value, *args, **kwargs)


class PruneLevel(Whole):
    """A level's number. `auto` loads as None."""

    default_error_messages: ClassVar = {"invalid": "Must be a whole number, or auto."}  # type: ignore[misc]

    def deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return None if value == "auto" else super().deserialize(value, *args, **kwargs)


class Scalar(fields.Raw):
    """A class label or a cell: text, a number or a boolean."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(value, str | int | float):
            raise ValidationError("Must be text, a number or a boolean.")
        return value


def text(about: str, **kwargs: Any) -> fields.String:
    return fields.String(metadata={"description": about}, **kwargs)


def flag(about: str, **kwargs: Any) -> fields.Boolean:
    return fields.Boolean(metadata={"description": about}, **kwargs)


def number(about: str, **kwargs: Any) -> fields.Float:
    return fields.Float(metadata={"description": about}, **kwargs)


def choice(values: Iterable[str], about: str, **kwargs: Any) -> fields.String:
    return text(about, validate=validate.OneOf(tuple(values)), **kwargs)


def name(about: str, **kwargs: Any) -> fields.String:
    advice = "Use up to 64 letters, digits, `_`, `.` and `-`, starting with a letter or a digit."
    # The lookahead, since Python's `$` also matches before a final line break.
    return text(about, validate=validate.Regexp(f"^{NAME}$(?!\\n)", error=advice), **kwargs)


def listing(item: Any, about: str, **kwargs: Any) -> fields.List[Any]:
    """A list of a field, or of a schema's objects."""
    if isinstance(item, type) and issubclass(item, Schema):
        item = fields.Nested(item)
    return fields.List(item, metadata={"description": about}, **kwargs)


class OptionsSchema(Schema):
    """Loads only what was given. Defaults are the use cases' own, so a null is simply dropped."""

    def read(self, given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """Validates (name, value) pairs. A value may be text, whatever its option's type."""
        options = self.parse(given)
        if not options and not self._requires_any:
            return options
        try:
            loaded: dict[str, Any] = self.load(options)
        except ValidationError as error:
            raise _refusal(error.messages_dict, options) from None
        return loaded

    def parse(self, given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        """The first half of `read`: checks the names, and turns text into values."""
        options: dict[str, Any] = {}
        for name, raw in given:
            field = self.fields.get(name)
            if field is None:
                raise self._unknown(name)
            value = _from_text(field, raw) if isinstance(raw, str) else raw
            if value is None:
                continue
            if name in options and options[name] != value:
                if not (isinstance(value, list) and isinstance(options[name], list)):
                    raise Invalid("invalid_option", f"`{name}` has two values. Give it once.")
                value = options[name] + value
            options[name] = value
        return options

    @cached_property
    def _requires_any(self) -> bool:
        return any(field.required for field in self.fields.values())

    def _unknown(self, name: str) -> Invalid:
        nearest = difflib.get_close_matches(name[:100].lower(), self.fields, n=1, cutoff=0.5)
        known = ", ".join(self.fields) or "none"
        advice = f"Did you mean `{nearest[0]}`?" if nearest else f"The options here are: {known}."
        return Invalid("unknown_option", f"There is no option `{name[:100]}`. {advice}")


def _from_text(field: fields.Field[Any], value: str) -> Any:
    """A query string or a form holds other types as JSON text, or a list as a name repeated."""
    if isinstance(field, fields.String | Scalar):
        # Where any text will do, `null` may be a column's name or a label.
        is_choice = any(isinstance(each, validate.OneOf) for each in field.validators)
        return None if not value or (is_choice and value == "null") else value
    if isinstance(field, fields.List) and not value.lstrip().startswith("[") and value != "null":
        return [value] if value else None
    try:
        return orjson.loads(value or "null")
    except orjson.JSONDecodeError:
        return value


def _refusal(messages: Mapping[str, Any], given: Mapping[str, Any]) -> Invalid:
    sentences = []
    for name, faults in messages.items():
        shown = f" is {reprlib.repr(given[name])}" if name in given else ""
        for path, message in _flatten(faults):
            subject = f"`{name}`{shown}{f', at {path}' if path else ''}: "
            sentences.append(message if name == "_schema" else subject + message)
    faults = [Fault(None, None, sentence) for sentence in sentences[:SHOWN]]
    return Invalid("invalid_option", " ".join(fault.message for fault in faults), faults)


def _flatten(messages: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            yield from _flatten(inner, path if key == "_schema" else f"{path}[{key}]")
    else:
        yield from ((path, message) for message in messages)


class PathNames(OptionsSchema):
    """The parts of a path that are no reference, and so go to the store as they are."""

    alias = name("An alias.")
    name = name("A model.")


class Paging(OptionsSchema):
    limit = Whole("The most items to give. Default: 100.", high=MAX_PAGE)
    offset = Whole("How many items to skip.")


class LevelOptions(OptionsSchema):
    prune_level = PruneLevel(
        "0 is the full tree and the last level is the root alone. The default, `auto`, is the "
        "alias's pinned level, or else the version's selected level."
    )
    max_leaves = Whole("Use the largest tree with at most this many leaves.", low=1)

    @validates_schema
    def _one_level(self, options: Mapping[str, Any], **_: Any) -> None:
        if options.get("prune_level") is not None and "max_leaves" in options:
            raise ValidationError("Give `prune_level` or `max_leaves`, not both.")
