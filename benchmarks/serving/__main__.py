"""python -m benchmarks.serving: prints each case's rate and p99, and its ratio to the peers."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import click
import numpy as np
import pyarrow as pa
from sklearn.tree import DecisionTreeClassifier

from benchmarks.server import Secateur, parquet, secateur
from benchmarks.serving import bodies, peers
from benchmarks.serving.bodies import TARGET, Body, make_table
from benchmarks.serving.load import CONNECTIONS, Call, Result, measure, measure_during

TRAINING_ROWS = 50_000
BATCH_ROWS = 10_000
WARM_UP_CALLS = 8
PEERS = {
    "FastAPI": (peers.fastapi, bodies.arrays),
    "MLServer": (peers.mlserver, bodies.one_tensor),
}


@click.command(context_settings={"show_default": True})
@click.option("--seconds", default=3.0, help="How long each case runs.")
@click.option("--only", default="", help="Run the cases and peers whose line matches this pattern.")
@click.option("--big-rows", default=1_000_000, help="The size of the table that gets in the way.")
@click.option("--requests", default=1_000_000, help="How many requests to watch memory over.")
def main(seconds: float, only: str, big_rows: int, requests: int) -> None:
    if not shutil.which("wrk"):
        raise click.ClickException("This needs wrk. On Debian: apt install wrk")
    wanted = re.compile(only, re.IGNORECASE).search
    with secateur() as server:
        leaves = _train(server)
        print(f"{bodies.FEATURES} features, {leaves} leaves; wrk with {CONNECTIONS} connections")
        _compare(server, leaves, wanted, seconds)

        one_row = _predict(server, "numbers", bodies.records, _rows(1))
        for name, prepare in DISTURBANCES.items():
            if wanted(name):
                work = partial(_repeat, prepare(server, big_rows), seconds)
                _report(name, measure_during(one_row, work), {})
        if wanted("memory"):
            _watch_memory(server, one_row, requests, seconds)


def _train(server: Secateur) -> int:
    for name, categorical in (("categories", bodies.FEATURES // 2), ("numbers", 0)):
        dataset = server.upload(parquet(make_table(TRAINING_ROWS, 0, categorical)))
        version = server.train(name, TARGET, dataset=dataset)
    return int(version["leaves"])


def _compare(
    server: Secateur, leaves: int, wanted: Callable[[str], object], seconds: float
) -> None:
    """Only one server is under load at a time. The peers get a tree with as many leaves."""
    table = make_table(TRAINING_ROWS, 0)
    tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    tree.fit(np.transpose(table.drop_columns(TARGET).columns), table[TARGET].to_numpy())

    with ExitStack() as stack:
        urls = {
            peer: stack.enter_context(start(tree))
            for peer, (start, _) in PEERS.items()
            if any(wanted(f"{size}, {peer}") for size in SIZES)
        }
        for size, count in SIZES.items():
            rivals = {}
            for peer, url in urls.items():
                if wanted(name := f"{size}, {peer}"):
                    body, media_type = PEERS[peer][1](_rows(count))
                    rivals[peer] = _run(
                        Call(url, body, {"Content-Type": media_type}, count), seconds
                    )
                    _report(name, rivals[peer], {})
            for form, call in _cases(server, count):
                if wanted(name := f"{size}, {form}"):
                    _report(name, _run(call, seconds), rivals)


def _cases(server: Secateur, count: int) -> Iterator[tuple[str, Call]]:
    rows, mixed = _rows(count), _rows(count, bodies.FEATURES // 2)
    numbers = partial(_predict, server, "numbers", rows=rows)
    categories = partial(_predict, server, "categories", rows=mixed)
    yield "header", numbers(bodies.with_header)
    yield "records", numbers(bodies.records)
    yield "header, level 0", numbers(partial(bodies.with_header, prune_level=0))
    yield "header, half categorical", categories(bodies.with_header)
    if count > 1:
        yield "records, half categorical", categories(bodies.records)
        yield "CSV", numbers(bodies.csv)
        yield "Arrow", numbers(bodies.arrow)
        yield "Arrow, half categorical", categories(bodies.arrow)
    yield "/v2", numbers(bodies.tensors, path="/v2/models/{}/infer")


def _rows(count: int, categorical: int = 0) -> pa.Table:
    return make_table(count, 1, categorical).drop_columns(TARGET)


def _predict(
    server: Secateur,
    model: str,
    form: Callable[[pa.Table], Body],
    rows: pa.Table,
    path: str = "/v1/models/{}/predict",
) -> Call:
    body, media_type = form(rows)
    headers = server.headers | {"Content-Type": media_type}
    if form is bodies.arrow:
        headers["Accept"] = media_type
    return Call(server.url + path.format(model), body, headers, len(rows))


def _run(call: Call, seconds: float) -> Result:
    # On a connection each, so that every worker warms up, and clears what the last case left it.
    for _ in range(WARM_UP_CALLS):
        call.send()
    return measure(call, seconds)


def _training(server: Secateur, rows: int) -> Callable[[], object]:
    dataset = server.upload(parquet(make_table(rows, 2)))
    return partial(server.train, "big", TARGET, dataset=dataset)


def _batch(server: Secateur, rows: int) -> Callable[[], object]:
    return _predict(server, "numbers", bodies.csv, _rows(rows)).send


def _upload(server: Secateur, rows: int) -> Callable[[], object]:
    return partial(server.upload, *bodies.csv(make_table(rows, 2)))


def _repeat(work: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        work()


def _watch_memory(server: Secateur, call: Call, requests: int, seconds: float) -> None:
    measure(call, seconds)
    before, sent = server.memory(), 0
    while sent < requests:
        sent += measure(call, seconds).requests
    after = server.memory()
    print(f"memory: {before / 1e6:.1f} MB, and {after / 1e6:.1f} MB after {sent:,} requests")


def _report(name: str, result: Result, rivals: dict[str, Result]) -> None:
    line = f"{name:<40}{result.rows_a_second:>12,.0f} rows/s   p99 {result.p99_ms:>7.1f} ms"
    for peer, rival in rivals.items():
        line += f"{result.rows_a_second / rival.rows_a_second:>8.2f} x {peer}"
    print(line, flush=True)


SIZES = {"one row": 1, f"{BATCH_ROWS:,} rows": BATCH_ROWS}
DISTURBANCES = {
    "during a big training": _training,
    "during a big CSV batch": _batch,
    "during a big CSV upload": _upload,
}

if __name__ == "__main__":
    main()
