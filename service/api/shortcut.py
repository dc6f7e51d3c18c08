"""Answers small predictions on the event loop, where Flask and a thread would triple their cost.

It runs the guard, the reader and the prediction that the Flask view runs. Whatever would take a
query, long or an error message, it leaves to that view.
"""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

from models_store import Store
from service.api import metrics
from service.api.bodies import read_table
from service.api.bridge import Incoming, Reply
from service.api.guards import Guard
from service.api.predict import JSON, as_json
from service.api.receiving import Received
from service.api.schemas.prediction import PredictionRequest
from service.usecases.context import Context
from service.usecases.prediction import predict_table

PATH = re.compile(r"/v1/models/([^/]+)/predict")
ACCEPTED = frozenset(("*/*", JSON, "application/json, text/plain, */*", "application/json, */*"))
MAX_ROWS = 64

HEADERS = [(b"content-type", JSON.encode()), (b"x-content-type-options", b"nosniff")]


class Shortcut:
    def __init__(self, context: Context, guard: Guard) -> None:
        self._context = context
        self._guard = guard
        self._watch = GenerationWatch(context.store)

    async def answer(self, request: Incoming) -> Reply | None:
        scope, headers, body = request.scope, request.headers, request.body
        path = PATH.fullmatch(scope["path"])
        if not (
            path
            and scope["method"] == "POST"
            # Plain JSON, which cannot unpack into something large.
            and body
            and body.startswith((b"{", b"["))
            and headers.get("content-type", "").partition(";")[0] == JSON
            and "content-encoding" not in headers
            and headers.get("accept", JSON) in ACCEPTED
        ):
            return None
        try:
            return self._predict(request, body, path[1], await self._watch.read())
        except Exception:
            # Nothing has been counted or sent, so Flask can meet the same fault and report it.
            return None

    def _predict(self, request: Incoming, body: bytes, ref: str, generation: int) -> Reply | None:
        context, query = self._context, request.scope["query_string"]
        caller = self._guard.admit(request.headers, "predict", len(body), generation)
        target = context.models.peek(ref, generation)
        if target is None:
            return None
        pairs = parse_qsl(query.decode(), keep_blank_values=True) if query else ()
        sent = read_table(context, PredictionRequest, Received(body, pairs, JSON))
        table = sent.inline
        if table is None or table.row_count > MAX_ROWS or sent.options.get("explain"):
            return None
        answers = predict_table(target, table, context.settings, **sent.options)
        content = as_json(answers)
        metrics.count_answers(answers)
        headers = [*HEADERS, (b"content-length", b"%d" % len(content))]
        return Reply(200, headers, content, "predict", caller)


class GenerationWatch:
    """The store's generation, as read after the caller's request arrived.

    Requests that arrive together share one reading.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_local = store.database.file is not None
        self._this_turn: int | None = None
        self._thread = ThreadPoolExecutor(1, "generation")
        self._reading = asyncio.Lock()
        self._next: asyncio.Future[int] | None = None

    async def read(self) -> int:
        if self._is_local:
            if self._this_turn is None:
                self._this_turn = self._store.generation()
                # Callbacks run in order, so this precedes the task of any request yet to arrive.
                asyncio.get_running_loop().call_soon(self._forget)
            return self._this_turn
        if self._next is None:
            self._next = asyncio.ensure_future(self._read_remote())
        return await asyncio.shield(self._next)

    def _forget(self) -> None:
        self._this_turn = None

    async def _read_remote(self) -> int:
        """On a thread, so that a slow database does not stop the loop."""
        async with self._reading:
            # A reading under way is too old for a request that arrives from now on.
            self._next = None
            return await asyncio.wrap_future(self._thread.submit(self._store.generation))
