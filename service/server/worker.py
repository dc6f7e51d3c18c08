"""gunicorn's ASGI worker, adjusted for small requests, stalled clients and busy threads."""

import asyncio
import gc
import sys
import time
from typing import Any
from weakref import WeakSet

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import gasgi

from service.api import logs

# The event loop gives up the interpreter at every system call, and waits this long to take it back
# from a thread that is computing. Python's own 5 ms would add up to tens on each small request.
SWITCH_SECONDS = 0.0005


class _Protocol(ASGIProtocol):  # type: ignore[misc]
    """Spares each request a task and a timer, which together cost as much as its prediction."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.worker.connections.add(self)
        # gunicorn limits the wait for every request's header but a connection's first.
        self._arm_keepalive_timer()

    def close_if_idle(self, seconds: float) -> None:
        """A connection is idle until the whole header of a request has come."""
        waiting = self._awaiting_request and not self._request_ready.is_set()
        if waiting and time.monotonic() - self._idle_since >= seconds:
            self._keepalive_timeout()

    def _arm_keepalive_timer(self) -> None:
        self._idle_since = time.monotonic()

    def _serve_http_request(self, request: Any, sockname: Any, peername: Any) -> Any:
        # The task is for applications that go on working after they have answered.
        return self._handle_http_request(request, sockname, peername)


class Worker(gasgi.ASGIWorker):  # type: ignore[misc]
    def run(self) -> None:
        self.connections: WeakSet[_Protocol] = WeakSet()
        # The base class must find the C parser itself, or its subclass falls back on Python's.
        ASGIProtocol._check_h1c_protocol_available()
        # The worker has no setting for its protocol class.
        gasgi.ASGIProtocol = _Protocol
        sys.setswitchinterval(SWITCH_SECONDS)
        # Otherwise each big batch would make the collector walk every imported module.
        gc.freeze()
        super().run()

    def notify(self) -> None:
        """The heartbeat, once a second."""
        super().notify()
        self._close_idle(self.cfg.keepalive)

    async def _shutdown(self) -> None:
        # gunicorn would wait for these as if they were requests in flight.
        self._close_idle(0)
        await super()._shutdown()
        await asyncio.sleep(logs.FLUSH_SECONDS)

    def _close_idle(self, seconds: float) -> None:
        for connection in list(self.connections):
            connection.close_if_idle(seconds)
