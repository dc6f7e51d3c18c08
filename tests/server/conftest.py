import numpy as np
import pytest

from tests.support.servers import eventually


@pytest.fixture(scope="session")
def noisy_csv():
    """Makes a table whose label `y` is mostly noise, so its trees are large and slow to grow."""

    def make(row_count, seed=0):
        random = np.random.default_rng(seed)
        values = random.integers(0, 1_000_000, (row_count, 5))
        labels = values[:, 0] + random.integers(0, 1_000_000, row_count) > 1_000_000
        lines = [
            f"{','.join(map(str, row))},{'ab'[label]}\n"
            for row, label in zip(values.tolist(), labels.tolist(), strict=True)
        ]
        return {
            "content": "x0,x1,x2,x3,x4,y\n" + "".join(lines),
            "headers": {"Content-Type": "text/csv"},
        }

    return make


@pytest.fixture
def train(noisy_csv):
    def send(server, name="m", row_count=60, **options):
        params = {"name": name, "target": "y", **options}
        return server.client.post("/v1/models", params=params, **noisy_csv(row_count))

    return send


@pytest.fixture
def start_long_job(train):
    """Starts `long:1`, which takes some seconds, and returns once a trainer is well into it."""

    def start(server):
        answer = train(server, "long", 120_000, algorithm="cart", folds=100, wait=0)
        assert answer.status_code == 202, answer.text
        eventually(lambda: server.client.get("/v1/models/long:1").json()["progress"] > 0)

    return start
