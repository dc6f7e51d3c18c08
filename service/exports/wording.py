"""Names, labels and values as people read them: on one line, and exact."""

import re

import numpy as np

from service.schema import Feature, Label

MICROSECONDS = 1_000_000
_AMBIGUOUS = re.compile(r'^$|^ | $|[,{}"]')


def phrase(text: str) -> str:
    """The text as it is, or in quotes if it would blur into the words around it."""
    if text.isprintable() and not _AMBIGUOUS.search(text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in escaped) + '"'


def spell(label: Label) -> str:
    """A label or a number as text, as JSON would have it but with no `.0` on a whole number."""
    if isinstance(label, bool):
        return "true" if label else "false"
    return repr(label).removesuffix(".0") if isinstance(label, float) else str(label)


def moment(seconds: float) -> np.datetime64:
    """The last microsecond that is not after `seconds`: as a threshold, it parts the same rows."""
    microseconds = round(seconds * MICROSECONDS)
    if microseconds / MICROSECONDS > seconds:
        microseconds -= 1
    return np.datetime64(microseconds, "us")


def readable(feature: Feature, number: float) -> float | str:
    """A number as itself, and a datetime as ISO 8601 text in UTC."""
    if feature.type == "datetime":
        return str(np.datetime_as_string(moment(number), unit="auto"))
    return number


def amount(weight: float) -> str:
    """A weight of training rows, which need not be whole."""
    return f"{weight:.2f}".rstrip("0").rstrip(".") if weight >= 1 else f"{weight:.2g}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
