import pytest

from tests.api.calls import loans, new_name, ok, refused

LOANS = loans()


@pytest.fixture
def model(api):
    """The path of a model with two versions."""
    name = new_name()
    for algorithm in ("auto", "cart"):
        api.train(LOANS, name=name, algorithm=algorithm)
    return f"/v1/models/{name}"


def served(api, reference, **options):
    answer = ok(api.post(f"{reference}/predict", json={"rows": LOANS[:1], **options}))
    return answer["version"], answer["prune_level"]


def test_an_alias_pins_a_version_and_a_level_and_rolls_back_from_its_history(api, model):
    alias, reference = f"{model}/aliases/production", f"{model}@production"
    ok(api.put(alias, json={"version": 1, "prune_level": 2}))
    assert served(api, reference) == served(api, reference, prune_level="auto") == (1, 2)
    assert served(api, reference, prune_level=0) == (1, 0)
    assert (
        ok(api.get(reference))["prune_level"]
        == ok(api.get(f"{reference}/nodes"))["prune_level"]
        == 2
    )

    moved = ok(api.put(alias, json={"version": 2, "prune_level": "auto"}))
    assert served(api, reference) == served(api, f"{model}:2")
    assert moved == ok(api.get(alias))
    moves = [{name: move[name] for name in ("version", "prune_level")} for move in moved["history"]]
    assert moves == [{"version": 2, "prune_level": None}, {"version": 1, "prune_level": 2}]

    ok(api.put(alias, json=moves[1]))
    assert served(api, reference) == (1, 2)


def test_a_bare_name_means_the_alias_default_while_there_is_one(api, model):
    pinned = ok(api.put(f"{model}/aliases/default", json={"version": 1, "max_leaves": 1}))
    assert served(api, model) == (1, ok(api.get(f"{model}:1"))["level_count"] - 1)
    del pinned["history"]
    assert ok(api.get(f"{model}/aliases")) == {"items": [pinned], "total": 1}
    refused(api.delete(f"{model}:1"), 409, "default")
    refused(api.delete(f"{model}@default"), 422)
    assert api.delete(f"{model}/aliases/default").status_code == 204
    assert served(api, model)[0] == 2


def test_an_alias_cannot_point_at_nothing(api, model):
    alias = f"{model}/aliases/production"
    refused(api.put(alias, json={"version": 3}), 404)
    refused(api.put(alias, json={"version": 1, "prune_level": 9999}), 422, "9999")
    refused(api.put(alias, json={}), 422, "version")
    refused(api.put(alias, json=[1]), 422, "object")
    refused(api.put(alias, content=b"{"), 400, "JSON")
    refused(api.put(f"{model}/aliases/two words", json={"version": 1}), 422, "two words")
    refused(api.get(alias), 404, "production")
    refused(api.delete(alias), 404, "production")
