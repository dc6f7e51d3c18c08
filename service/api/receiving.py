"""Flask's request as a body and options, whether or not it came as a form."""

import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple
from urllib.parse import parse_qsl

from flask import request
from werkzeug.sansio import multipart

from models_store import Idempotency
from service import tables
from service.api import guards
from service.api.operations import current_context
from service.errors import Invalid, Malformed

IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "For 24 hours, a retry with the same key gives what the first request made.",
    "schema": {"type": "string"},
}
# curl calls every body a URL-encoded form, so the bytes must look like one too.
URL_ENCODED = re.compile(rb"\w+=[^\r\n]*")
MAX_PARTS = 1000
CHUNK_BYTES = 1 << 20

Head = multipart.Field | multipart.File


class Received(NamedTuple):
    """Of a form, the body is its `file` part, and its other fields join the query."""

    body: bytes
    query: Sequence[tuple[str, str]] = ()
    content_type: str = ""
    content_encoding: str = ""
    file_name: str = ""

    def unpacked(self) -> bytes:
        return tables.decompress(self.body, self.content_encoding, current_context().settings)

    def idempotency(self) -> Idempotency | None:
        """Of a form's parts, not its bytes: a client picks a new boundary on each try."""
        key = request.headers.get("Idempotency-Key")
        if not key:
            return None
        options = sorted(pair for pair in self.query if pair[0] != "wait")
        fingerprint = hashlib.sha256(ascii((request.path, options)).encode())
        fingerprint.update(self.body)
        return Idempotency(f"{guards.caller().name}:{key}", fingerprint.hexdigest())


def receive() -> Received:
    """Uses up the request's body."""
    query, encoding = list(request.args.items(multi=True)), request.content_encoding or ""
    is_form = request.mimetype == "multipart/form-data"
    if is_form and not encoding:
        return _from_form(request.stream, query)
    whole = Received(request.get_data(cache=False), query, request.content_type or "", encoding)
    if is_form:
        return _from_form(io.BytesIO(whole.unpacked()), query)
    if request.mimetype == "application/x-www-form-urlencoded" and URL_ENCODED.fullmatch(
        whole.body
    ):
        return Received(b"", query + parse_qsl(whole.body.decode(errors="replace")))
    return whole


def _from_form(stream: IO[bytes], query: list[tuple[str, str]]) -> Received:
    file = None
    for head, content in _parts(stream):
        file_name = head.filename if isinstance(head, multipart.File) else ""
        if head.name == "file" and file is None:
            file = Received(content, (), head.headers.get("Content-Type", ""), "", file_name)
        elif head.name == "file" or file_name:
            raise Invalid(
                "invalid_form",
                "A form takes one file, in a part named `file` (with curl, -F file=@table.csv). "
                "A pruning set can be stored first, as a `validation_dataset`.",
            )
        else:
            query.append((head.name or "", content.decode(errors="replace")))
    return (file or Received(b""))._replace(query=query)


def _parts(stream: IO[bytes]) -> Iterator[tuple[Head, bytes]]:
    """Flask's `request.form` would read a broken form as empty, and a nameless file as UTF-8."""
    boundary = request.mimetype_params.get("boundary", "").encode()
    decoder = multipart.MultipartDecoder(boundary, max_parts=MAX_PARTS)
    try:
        while not isinstance(event := decoder.next_event(), multipart.Epilogue):
            if isinstance(event, multipart.NeedData):
                decoder.receive_data(stream.read(CHUNK_BYTES) or None)
            elif isinstance(event, Head):
                head, content = event, io.BytesIO()
            elif isinstance(event, multipart.Data):
                content.write(event.data)
                if not event.more_data:
                    yield head, content.getvalue()
    except ValueError:
        raise Malformed(
            "malformed_body",
            "The body is not a whole multipart form with the boundary that its Content-Type "
            "names. Let the client set that header.",
        ) from None
