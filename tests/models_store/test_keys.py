import pytest

from models_store import Missing, WrongState


def test_a_store_remembers_that_it_has_had_a_key(store):
    assert not store.keys.has_had_any()
    assert store.keys.add("first", "write", "digest", only_if_first=True)
    store.keys.revoke("first")
    assert not store.keys.add("first", "write", "digest", only_if_first=True)
    assert store.keys.all() == []
    assert store.keys.has_had_any()


def test_names_are_unique_and_checked(store):
    store.keys.add("app", "predict", "digest")
    with pytest.raises(WrongState):
        store.keys.add("app", "write", "other")
    with pytest.raises(Missing):
        store.keys.revoke("ap")
    assert [(key.name, key.scope) for key in store.keys.all()] == [("app", "predict")]
