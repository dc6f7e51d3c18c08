"""gunicorn's ASGI worker, adjusted for stalled clients and for busy threads."""

import asyncio
import gc
import sys
from weakref import WeakSet

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import gasgi

from service.api import logs

# The event loop gives up the interpreter at every system call, and waits this long to take it back
# from a thread that is computing. Python's own 5 ms would add up to tens on each small request.
SWITCH_SECONDS = 0.0005


class _Protocol(ASGIProtocol):  # type: ignore[misc]
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.worker.connections.add(self)
        # gunicorn limits the wait for every request's header but a connection's first.
        self._arm_keepalive_timer()

    def close_if_idle(self) -> None:
        if self._awaiting_request and not self._request_ready.is_set():
            self._keepalive_timeout()


class Worker(gasgi.ASGIWorker):  # type: ignore[misc]
    def run(self) -> None:
        self.connections: WeakSet[_Protocol] = WeakSet()
        # The worker has no setting for its protocol class.
        gasgi.ASGIProtocol = _Protocol
        sys.setswitchinterval(SWITCH_SECONDS)
        # Otherwise each big batch would make the collector walk every imported module.
        gc.freeze()
        super().run()

    async def _shutdown(self) -> None:
        # gunicorn would wait for these as if they were requests in flight.
        for connection in list(self.connections):
            connection.close_if_idle()
        await super()._shutdown()
        await asyncio.sleep(logs.FLUSH_SECONDS)
