"""Installs each peer apart from the product, in a virtual environment of its own."""

import subprocess
import venv
from pathlib import Path

from benchmarks.server import ROOT

NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OTEL_SDK_DISABLED": "true", "DO_NOT_TRACK": "1"}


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
