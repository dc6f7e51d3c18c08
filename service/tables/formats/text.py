"""Bytes to text."""

import codecs

import charset_normalizer
import pyarrow as pa

from service.errors import Malformed


def as_utf8(body: bytes, declared: str = "utf-8") -> bytes:
    """The text in UTF-8, with no byte-order mark. Text that already is so is not copied."""
    if b"\0" not in body[:4] and _is_utf8(body):
        return body.removeprefix(codecs.BOM_UTF8)
    # Given a free choice, the library takes short Western texts for other code pages.
    candidates = ["utf_16", "utf_16_le", "utf_16_be"] if b"\0" in body[:64] else ["cp1252"]
    if not declared.startswith(("utf", "iso-8859-1", "us-ascii")):
        candidates = [declared]
    found = charset_normalizer.from_bytes(body, cp_isolation=candidates, threshold=10).best()
    if found is None:
        raise Malformed(
            "unknown_encoding",
            "The text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or give its charset "
            "in the Content-Type header.",
        )
    return str(found).encode()


def _is_utf8(body: bytes) -> bool:
    offsets = pa.array([0, len(body)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(body)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
