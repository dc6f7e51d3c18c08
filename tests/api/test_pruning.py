import json

import pytest

from tests.api.calls import loans, ok, refused, url

LOANS, FRESH = loans(), loans(200, seed=1)


def grown_tree(api, version):
    nodes = api.read(version, "/nodes", prune_level=0)["items"]
    return [(node["parent"], node["condition"], node["counts"]) for node in nodes]


@pytest.mark.parametrize("missing", ["branch", "fractional"])
@pytest.mark.parametrize(
    "options",
    [
        {"risk": "error", "folds": 3},
        {"pruning": "pessimistic", "confidence": 0.1},
        {"pruning": "reduced_error", "validation_rows": FRESH},
        {"costs": [{"actual": "bad", "predicted": "good", "cost": 5}], "selection": "none"},
    ],
)
def test_pruning_again_gives_what_training_with_those_options_would(api, options, missing):
    parent = api.train(LOANS, missing=missing)
    pruned = ok(api.prune(parent, **options), 201)
    assert (pruned["version"], pruned["pruned_from"]) == (2, 1)
    assert pruned["dataset"] == parent["dataset"]
    assert grown_tree(api, pruned) == grown_tree(api, parent)
    trained = api.train(LOANS, missing=missing, **options)
    assert api.read(pruned, "/levels")["levels"] == api.read(trained, "/levels")["levels"]
    assert pruned["selection"] == trained["selection"]


def test_only_cross_validation_needs_the_training_data(api):
    parent = api.train(dataset=api.upload(LOANS))
    assert api.delete(f"/v1/datasets/{parent['dataset']}").status_code == 204
    with api.leaving_nothing():
        refused(api.prune(parent, selection="cross_validation", wait=0), 422, "deleted")
    for options in ({"pruning": "pessimistic"}, {"selection": "none"}, {"validation_rows": FRESH}):
        assert grown_tree(api, ok(api.prune(parent, **options), 201)) == grown_tree(api, parent)


def test_the_pruning_set_comes_in_any_form_and_is_read_as_prediction_reads_it(api):
    coded = {"own": "007", "rent": "07", "other": "x", None: None}
    training, fresh = ([row | {"home": coded[row["home"]]} for row in t] for t in (LOANS, FRESH))
    fresh = [row for row in fresh if row["home"] != "x"]
    parent = api.train(training)
    arrays = [list(row.values()) for row in fresh]
    shouting = [name.upper() for name in fresh[0]]
    lines = "\n".join(json.dumps(row) for row in fresh)
    for request in [
        {"json": {"validation_rows": fresh}},
        {"json": {"validation_rows": arrays, "columns": shouting}},
        {"json": {"validation_dataset": api.upload(fresh)}},
        {"files": {"file": ("fresh.jsonl", lines)}},
    ]:
        pruned = ok(api.post(url(parent, "/prune"), **request), 201)
        assert pruned["selection"]["method"] == "holdout"
        assert pruned["validation_error"] == pytest.approx(api.error(pruned, fresh))


def test_costs_and_weights_are_kept_until_they_are_replaced(api):
    costs = [{"actual": "bad", "predicted": "good", "cost": 5}]
    parent = api.train(LOANS, costs=costs, class_weight="balanced", ignore=["debt"])
    kept = ok(api.prune(parent, risk="error"), 201)["options"]
    assert (kept["costs"], kept["class_weight"], kept["ignore"]) == (costs, "balanced", ["debt"])
    assert ok(api.prune(parent, costs=[]), 201)["options"]["metric"] != "cost"


def test_rows_that_grew_the_tree_cannot_validate_it(api):
    parent = api.train(LOANS)
    with api.leaving_nothing():
        refused(api.prune(parent, validation_fraction=0.2), 422, "validation_fraction")
        refused(api.prune(parent, validation_dataset=parent["dataset"]), 422, parent["dataset"])
        refused(api.prune(parent, pruning="reduced_error"), 422, "validation_rows")
        refused(api.prune(parent, criterion="gini"), 422, "criterion")
        refused(api.prune(parent | {"version": 9}), 404)
    for version in (
        api.train(LOANS, validation_rows=LOANS),
        ok(api.prune(parent, rows=LOANS), 201),
    ):
        assert [each["code"] for each in version["warnings"]] == ["validation_is_training_data"]


def test_the_seed_that_held_rows_out_cannot_change(api):
    parent = api.train(LOANS, validation_fraction=0.3)
    with api.leaving_nothing():
        refused(api.prune(parent, seed=5, wait=0), 422, "seed")
