import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.api.schemas.training import TrainRequest
from service.errors import Invalid

SCHEMA = TrainRequest()
REQUIRED = {"name": "votes", "target": "party"}


def read(*pairs):
    return SCHEMA.read([*REQUIRED.items(), *pairs])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("min_leaf", 3),
        ("se_rule", 0.5),
        ("header", False),
        ("ignore", ["a,b", "1"]),
        ("types", {"zip": "categorical"}),
        ("class_weight", {"1": 2.0}),
        ("costs", [{"actual": 1, "predicted": True, "cost": 2.0}]),
    ],
)
def test_json_text_reads_as_the_value_does(name, value):
    assert read((name, value)) == read((name, json.dumps(value))) == REQUIRED | {name: value}


def test_text_stays_text_where_text_is_meant():
    assert read(("weight", "1"), ("ignore", "1"), ("ignore", "null value")) == REQUIRED | {
        "weight": "1",
        "ignore": ["1", "null value"],
    }


@pytest.mark.parametrize("nothing", [None, ""])
def test_null_means_the_default(nothing):
    assert read(*((name, nothing) for name in SCHEMA.fields)) == REQUIRED


def test_null_as_text_means_the_default_unless_it_could_be_a_name():
    nulls = ((name, "null") for name in ("criterion", "max_depth", "features", "weight"))
    assert read(*nulls) == REQUIRED | {"weight": "null"}


@pytest.mark.parametrize("value", [True, 2.5, "two", float("nan"), float("inf"), [2], 0, 1 << 64])
def test_a_whole_number_is_never_guessed(value):
    with pytest.raises(Invalid, match="`min_leaf` is"):
        read(("min_leaf", value))


def test_an_option_given_twice_must_agree():
    assert read(("seed", "1"), ("seed", 1.0))["seed"] == 1
    with pytest.raises(Invalid, match="two values"):
        read(("seed", "1"), ("seed", 2))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(sorted(SCHEMA.fields.keys() - REQUIRED)), VALUES)
def test_any_value_is_taken_or_refused_by_name(name, value):
    try:
        assert read((name, value)).keys() <= {*REQUIRED, name}
    except Invalid as error:
        assert name in error.detail
