"""The worker overrides gunicorn's private methods, so these tests guard an upgrade."""

import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import orjson
import pytest

from tests.support.served import ANSWERS, ROWS, serve
from tests.support.servers import KEYS, ROOT


async def application(scope, receive, send):
    """Names the parser that read the request, once its body has come."""
    while (await receive()).get("more_body"):
        pass
    parser = type(receive.__self__.protocol._callback_parser).__name__.encode()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"parser", parser)]})
    await send({"type": "http.response.body"})


application.shortcut = SimpleNamespace(suits=lambda target, headers: None)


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


@pytest.mark.parametrize("piece", [1, 50, 1 << 20])
def test_held_and_ordinary_requests_keep_their_order_on_one_connection(server, piece):
    name = serve(server)
    head = f"Host: localhost\r\nAuthorization: Bearer {KEYS['write']}\r\n"

    def post(body, more=""):
        lines = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n{more}\r\n"
        return f"POST /v1/models/{name}/predict HTTP/1.1\r\n{head}{lines}".encode() + body

    good, other = orjson.dumps(ROWS), f"GET /nowhere HTTP/1.1\r\n{head}\r\n".encode()
    sent = post(good) * 2 + post(b"[oops") + post(good) + other + post(good)
    sent += post(good, "Connection: close\r\n")
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), 60) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(sent), piece):
            connection.sendall(sent[start : start + piece])
        with connection.makefile("rb") as stream:
            heard = stream.read()
    statuses = re.findall(rb"HTTP/1.1 (\d+)", heard)
    assert list(map(int, statuses)) == [200, 200, 400, 200, 404, 200, 200]
    assert heard.count(orjson.dumps(ANSWERS)) == 5


def test_a_held_request_that_gunicorn_refuses_is_answered(server):
    headers = {"X-Forwarded-Proto": "https", "X-Forwarded-Ssl": "off"}
    answer = httpx.post(f"{server.url}/v1/models/none/predict", json=ROWS, headers=headers)
    assert answer.status_code == 400


def test_a_stop_waits_for_the_body_of_a_held_request(start_server):
    server = start_server()
    name, body, address = (
        serve(server),
        orjson.dumps(ROWS),
        ("127.0.0.1", httpx.URL(server.url).port),
    )
    head = (
        f"POST /v1/models/{name}/predict HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {KEYS['write']}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode()
    with (
        socket.create_connection(address, 60) as idle,
        socket.create_connection(address, 60) as busy,
    ):
        for connection, sent in ((idle, head + body), (busy, head + body + head)):
            connection.sendall(sent)
            assert connection.recv(1 << 16).startswith(b"HTTP/1.1 200")
        server.process.terminate()
        while idle.recv(1 << 16):
            pass
        busy.sendall(body)
        with busy.makefile("rb") as stream:
            assert b"HTTP/1.1 200" in stream.read()
