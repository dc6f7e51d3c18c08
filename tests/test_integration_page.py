"""Runs the examples of docs/integration.md, and compares what they print with what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.support.servers import ROOT

EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
INTERPRETERS = {"sh": ["bash", "-e", "-c"], "python": [sys.executable, "-c"]}
MEMBERS = 450_000


@pytest.mark.slow
def test_every_example_prints_what_the_page_shows(start_server, tmp_path):
    server = start_server("--workers", "1")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    votes = pyarrow.csv.read_csv(ROOT / "examples/votes.csv")
    ids = np.arange(MEMBERS)
    members = votes.take(ids % len(votes)).append_column("member", [ids])
    pq.write_table(members, tmp_path / "members.parquet")
    variables = os.environ | {
        "URL": server.url,
        "KEY": server.keys["write"],
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "no_proxy": "127.0.0.1",
    }

    examples = EXAMPLE.findall((ROOT / "docs/integration.md").read_text())
    assert len(examples) == 6
    for language, code, shown in examples:
        command = [*INTERPRETERS[language], code]
        run = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
        assert not shown or run.stdout == shown

    by_curl = pyarrow.csv.read_csv(tmp_path / "scored.csv")["prediction"]
    in_chunks = pq.read_table(tmp_path / "scored.parquet")
    assert np.array_equal(in_chunks["member"], ids)
    assert in_chunks["prediction"].to_pylist() == by_curl.take(ids % len(votes)).to_pylist()
