"""gunicorn's ASGI worker, adjusted for stalled clients and for busy threads."""

import asyncio
import gc
import sys

from gunicorn.asgi.protocol import ASGIProtocol
from gunicorn.workers import gasgi

# The event loop gives up the interpreter at every system call, and waits this long to take it back
# from a thread that is computing. Python's own 5 ms would add up to tens on each small request.
SWITCH_SECONDS = 0.0005


class _TimedProtocol(ASGIProtocol):  # type: ignore[misc]
    """gunicorn limits the wait for every request's header but a connection's first."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._arm_keepalive_timer()


class Worker(gasgi.ASGIWorker):  # type: ignore[misc]
    def run(self) -> None:
        # The worker has no setting for its protocol class.
        gasgi.ASGIProtocol = _TimedProtocol
        sys.setswitchinterval(SWITCH_SECONDS)
        # Otherwise each big batch would make the collector walk every imported module.
        gc.freeze()
        super().run()
