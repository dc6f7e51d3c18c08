"""Installs and starts the peers, each in a virtual environment of its own."""

import json
import subprocess
import tempfile
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.tree import DecisionTreeClassifier

from benchmarks.server import ROOT, free_port, running

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1"}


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


def installed(peer: str) -> Path:
    """The folder of the peer's programs. It is made again when its requirements change."""
    requirements = ROOT / "benchmarks" / f"requirements-{peer}.txt"
    folder = ROOT / f".venv-{peer}"
    stamp = folder / "requirements.txt"
    if not stamp.exists() or stamp.read_text() != requirements.read_text():
        print(f"Installing {peer} in {folder.name}", flush=True)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        pip = [folder / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--requirement", requirements], check=True)
        stamp.write_text(requirements.read_text())
    return folder / "bin"


@contextmanager
def _model_folder(tree: DecisionTreeClassifier) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(tree, Path(folder, "model.joblib"))
        yield Path(folder)
