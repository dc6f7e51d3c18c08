"""Stand-in content for tests of the store and the jobs, which never look inside it."""

import math

from models_store import NewDataset, Trained


def table(content=b"parquet", rows=10):
    return NewDataset(content, rows, 2, {"columns": ["a", "b"]})


def trained(nodes=b"nodes", level_count=2):
    falling = list(range(level_count, 0, -1))
    undefined = [math.nan] * level_count
    levels = {
        "alpha": [math.nan] + [0.5] * (level_count - 1),
        "leaves": falling,
        "depth": falling,
        "train_error": [0.25] * level_count,
        "validation_error": undefined,
        "validation_loss": undefined,
    }
    return Trained({"min_leaf": 2}, {"leaves": 1}, "{}", nodes, levels)


def queue(store, name="m", **given):
    defaults = {"dataset": table(), "request": {"target": "a"}, "max_queued": 100}
    return store.versions.queue(name, options={}, summary={}, **defaults | given)


def finish(store, version):
    assert store.jobs.finish(store.jobs.claim(version.id, "trainer", 60), trained())
    return store.versions.get(version.name, version.number)


def ready(store, name="m"):
    return store.versions.add_ready(name, trained())
