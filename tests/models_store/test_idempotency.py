from concurrent.futures import ThreadPoolExecutor

import pytest

from models_store import Idempotency, KeyReused, Missing, idempotency
from tests.support.stored import finish, queue, table, trained

ONCE = Idempotency("key", "request")


@pytest.mark.parametrize(
    ("create", "datasets"),
    [
        (lambda store: store.datasets.create(table(), ONCE), 1),
        (lambda store: queue(store, once=ONCE), 1),
        (lambda store: store.versions.add_ready("m", trained(), ONCE), 0),
    ],
)
def test_racing_retries_create_one_thing(store, create, datasets):
    with ThreadPoolExecutor(4) as pool:
        assert len({thing.id for thing in pool.map(create, [store] * 4)}) == 1
    assert store.datasets.page(10).total == datasets


def test_a_retry_gets_the_current_state_and_revives_nothing(store):
    assert store.versions.recall(ONCE) is None
    assert finish(store, queue(store, once=ONCE)) == store.versions.recall(ONCE)
    store.versions.delete("m")
    with pytest.raises(Missing):
        queue(store, once=ONCE)


def test_a_key_cannot_serve_another_request_until_it_expires(store, monkeypatch):
    other = Idempotency("key", "another request")
    queue(store, once=ONCE)
    with pytest.raises(KeyReused):
        queue(store, once=other)
    monkeypatch.setattr(idempotency, "KEPT_SECONDS", -1)
    assert queue(store, once=other).number == 2


def test_a_refused_request_does_not_use_up_its_key(store):
    store.versions.discard(queue(store, once=ONCE))
    assert store.versions.recall(ONCE) is None
