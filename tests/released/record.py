"""Writes a store with this release, and what it predicts, for later releases to be tested on.

Run it once for each release: python -m tests.released.record
"""

import gzip
import json
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.support.servers import ROOT, Server


def row(index):
    """A number, a category and a date, each with gaps, and a noisy label that needs all three."""
    size, colour, month = index * 37 % 101, index % 4, index % 12 + 1
    score = (size > 50) + (colour == 1) + (month > 9) + (index % 19 == 0)
    return {
        "size": size / 4 if index % 11 else None,
        "colour": ("red", "green", "blue", "grün")[colour] if index % 13 else None,
        "day": f"2024-{month:02}-15" if index % 17 else None,
        "kind": "abc"[score % 3],
    }


ROWS = [row(index) for index in range(200)]
ASKED = [*ROWS[:14], {"size": 12.5, "colour": "never seen", "day": "2030-01-01"}]
TRAININGS = [
    {},
    {"algorithm": "c4.5"},
    {"algorithm": "id3", "costs": [{"actual": "a", "predicted": "b", "cost": 5}]},
]


def record(server):
    def send(method, path, **body):
        return (
            server.client.request(method, f"/v1/models{path}", json=body).raise_for_status().json()
        )

    levels = {"shapes": ["auto"], "shapes@live": ["auto"]}
    for options in TRAININGS:
        version = send("POST", "", name="shapes", target="kind", rows=ROWS, **options)
        last = version["level_count"] - 1
        levels[f"shapes:{version['version']}"] = [0, last // 2, last, "auto"]
    send("PUT", "/shapes/aliases/live", version=2, prune_level=1)

    cases = []
    for reference, wanted in levels.items():
        for level in wanted:
            answer = send(
                "POST", f"/{reference}/predict", rows=ASKED, prune_level=level, probabilities=True
            )
            kept = {
                key: answer[key]
                for key in ("version", "prune_level", "predictions", "probabilities")
            }
            cases.append({"reference": reference, "level": level, "answer": kept})
    return {"rows": ASKED, "cases": cases}


def main():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    here = Path(__file__).parent
    with tempfile.TemporaryDirectory() as folder, closing(Server(Path(folder))) as server:
        expected = record(server)
        copy = Path(folder, "copy.db")
        server.run("backup", copy).check_returncode()
        (here / f"{release}.db.gz").write_bytes(gzip.compress(copy.read_bytes(), mtime=0))
    (here / f"{release}.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
