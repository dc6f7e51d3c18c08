"""Starts the peers."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.tree import DecisionTreeClassifier

from benchmarks.environments import NO_TELEMETRY, installed
from benchmarks.server import free_port, running


@contextmanager
def fastapi(tree: DecisionTreeClassifier) -> Iterator[str]:
    """Gives the URL that predicts."""
    python, port = installed("fastapi") / "python", free_port()
    with _model_folder(tree) as folder:
        command = [python, Path(__file__).with_name("fastapi_peer.py"), "model.joblib", str(port)]
        with running(command, f"http://127.0.0.1:{port}/ready", NO_TELEMETRY, folder):
            yield f"http://127.0.0.1:{port}/predict"


@contextmanager
def mlserver(tree: DecisionTreeClassifier) -> Iterator[str]:
    """With its access log, metrics and compression off, and no hop to a pool of processes."""
    program, port = installed("mlserver") / "mlserver", free_port()
    settings = {
        "host": "127.0.0.1",
        "http_port": port,
        "grpc_port": free_port(),
        "debug": False,
        "metrics_endpoint": None,
        "gzip_enabled": False,
        "parallel_workers": 0,
    }
    model = {"name": "tree", "implementation": "mlserver_sklearn.SKLearnModel"}
    url = f"http://127.0.0.1:{port}/v2/models/tree"
    with _model_folder(tree) as folder:
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(json.dumps(model))
        with running([program, "start", "."], f"{url}/ready", NO_TELEMETRY, folder):
            yield f"{url}/infer"


@contextmanager
def _model_folder(tree: DecisionTreeClassifier) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(tree, Path(folder, "model.joblib"))
        yield Path(folder)
