"""A small tree whose answers can be worked out by hand, and ways to have it served.

    age <= 30.5   job is clerk or cook: bad (node 3); nurse: good (4); any other stops at 1: bad
    age > 30.5    age <= 60 or missing: good (5); else bad (6)

Level 1 makes all who are over 30.5 good, level 2 all the others bad, and level 3 everyone good.
"""

import uuid

from service import exports
from service.usecases import documents
from tests.exports.models import loans

ROWS = [
    {"age": 20, "job": "clerk"},
    {"age": 25.5, "job": "nurse"},
    {"age": 40, "job": "vet"},
    {"age": 70, "job": "cook"},
]
ANSWERS = ["bad", "good", "good", "bad"]


def serve(server, model=None, name=None):
    """Imports a model, and gives its name."""
    name = name or f"m{uuid.uuid4().hex}"
    content = exports.export(model or loans(), "json", 0).content
    response = server.client.post("/v1/models/import", params={"name": name}, content=content)
    assert response.status_code == 201, response.text
    return name


def put_in(store, name="loans"):
    return store.versions.add_ready(name, documents.trained(loans(), {}))
