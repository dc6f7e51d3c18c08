"""Forks child processes, replaces those that die, and leaves none behind.

The parent has imported everything and loaded the kernels, so a child is ready at once.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

_SIGNALS = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT}
# A child that dies at once is restarted no more often than this.
RESTART_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Child:
    name: str
    run: Callable[[], None]
    stop_seconds: float  # between SIGTERM and SIGKILL


def supervise(*groups: Sequence[Child]) -> None:
    """Runs until SIGTERM or SIGINT, then stops the groups, one after another."""
    # Libraries have threads of their own, which a blocked signal would go to instead. A handler
    # catches it on any thread, and the pipe brings it here.
    received, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)

    running = {child: _start(child) for group in groups for child in group}
    started = dict.fromkeys(running, time.monotonic())
    try:
        while set(os.read(received, 4096)) == {signal.SIGCHLD}:
            for child, process in running.items():
                if not process.is_alive():
                    log.warning("%s ended with code %s. Restarting.", child.name, process.exitcode)
                    time.sleep(max(0.0, started[child] + RESTART_SECONDS - time.monotonic()))
                    running[child], started[child] = _start(child), time.monotonic()
    finally:
        for group in groups:
            _stop({child: running[child] for child in group})


def die_with(parent: int) -> None:
    """Ends this process as soon as its parent is gone, even if that one was killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start(child: Child) -> BaseProcess:
    parent = os.getpid()

    def run() -> None:
        signal.set_wakeup_fd(-1)
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        die_with(parent)
        child.run()

    process = multiprocessing.get_context("fork").Process(target=run, name=child.name)
    # Until the child has dropped the wake-up pipe, a signal to it would look like one to us.
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    process.start()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    log.info("Started %s as process %d.", child.name, process.pid)
    return process


def _stop(running: dict[Child, BaseProcess]) -> None:
    start = time.monotonic()
    for process in running.values():
        process.terminate()
    for child, process in running.items():
        process.join(max(0.0, start + child.stop_seconds - time.monotonic()))
        process.kill()
        process.join()
