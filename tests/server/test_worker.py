"""The worker overrides gunicorn's private methods, so these tests guard an upgrade."""

import socket
import subprocess
import sys

import pytest

from tests.support.servers import ROOT


async def application(scope, receive, send):
    """Names the parser that read the request, once its body has come."""
    while (await receive()).get("more_body"):
        pass
    parser = type(receive.__self__.protocol._callback_parser).__name__.encode()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"parser", parser)]})
    await send({"type": "http.response.body"})


@pytest.fixture(scope="module")
def connect():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            *(sys.executable, "-m", "gunicorn", "tests.server.test_worker:application"),
            *("--worker-class", "service.server.worker.Worker", "--asgi-lifespan", "off"),
            *("--bind", f"fd://{listener.fileno()}", "--no-control-socket", "--preload"),
            *("--keep-alive", "2", "--timeout", "5", "--http-parser", "fast"),
        ]
        with subprocess.Popen(command, cwd=ROOT, pass_fds=[listener.fileno()]) as gunicorn:

            def connect(sent):
                connection = socket.create_connection(listener.getsockname(), timeout=120)
                connection.sendall(sent)
                return connection

            yield connect
            gunicorn.terminate()


@pytest.mark.slow
def test_a_connection_is_closed_wherever_it_stalls(connect):
    request = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n[]"
    stalls = [b"", request[:20], request[:-1], request, request * 2 + request[:20]]
    heard = []
    for connection in [connect(sent) for sent in stalls]:
        with connection, connection.makefile("rb") as stream:
            heard.append(stream.read())
    assert [answers.count(b"parser: H1CProtocol") for answers in heard] == [0, 0, 1, 1, 2]
