"""Every released store must open, and answer as it did then. `record.py` adds one."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_store_predicts_as_it_did(release, settings, start_server):
    expected = json.loads((HERE / f"{release}.json").read_text())
    settings.data_path.mkdir()
    stored = gzip.decompress((HERE / f"{release}.db.gz").read_bytes())
    (settings.data_path / "secateur.db").write_bytes(stored)
    client = start_server("--workers", "1", database_url=None).client

    for case in expected["cases"]:
        request = {"rows": expected["rows"], "prune_level": case["level"], "probabilities": True}
        answer = client.post(f"/v1/models/{case['reference']}/predict", json=request).json()
        np.testing.assert_allclose(answer["probabilities"], case["answer"].pop("probabilities"))
        assert {key: answer[key] for key in case["answer"]} == case["answer"]

    # Cross-validation reads the stored table as well as the stored tree.
    pruned = client.post("/v1/models/shapes:1/prune", json={"risk": "error", "folds": 3})
    assert pruned.status_code == 201, pruned.text
