import random

import pytest

from models_store import Missing, WrongState, blobs
from tests.support.stored import finish, queue, table


@pytest.mark.parametrize("size", [1, 99, 100, 101, 1000])
def test_a_table_comes_back_whole_whatever_its_chunks(store, monkeypatch, size):
    monkeypatch.setattr(blobs, "CHUNK_BYTES", 100)
    content = random.Random(size).randbytes(size)
    dataset = store.datasets.create(table(content))
    assert store.datasets.parquet(dataset.id) == content
    assert store.datasets.get(dataset.id) == dataset


def test_datasets_are_listed_newest_first_with_their_users(store):
    first, second, third = (store.datasets.create(table()).id for _ in range(3))
    queue(store, "a", dataset=first, validation=second)
    queue(store, "b", dataset=second)
    page = store.datasets.page(limit=2, offset=1)
    assert [(each.id, each.used_by) for each in page.items] == [
        (second, ["a:1", "b:1"]),
        (first, ["a:1"]),
    ]
    assert page.total == 3
    assert store.datasets.get(third).used_by == []


def test_a_dataset_can_be_deleted_once_no_job_needs_it_and_its_models_stay(store):
    dataset = store.datasets.create(table())
    version = queue(store, dataset=dataset.id)
    with pytest.raises(WrongState, match="m:1"):
        store.datasets.delete(dataset.id)
    version = finish(store, version)
    store.datasets.delete(dataset.id)
    with pytest.raises(Missing):
        store.datasets.parquet(dataset.id)
    assert store.versions.get("m", 1) == version
    assert queue(store, dataset=None, parent=version).dataset_id == dataset.id


def test_an_inline_dataset_goes_with_its_last_version_and_an_uploaded_one_stays(store):
    uploaded = store.datasets.create(table())
    parent = finish(store, queue(store, validation=uploaded.id))
    queue(store, dataset=None, parent=parent, validation=table())
    finish(store, store.versions.get("m", 2))
    store.versions.delete("m", 1)
    assert store.datasets.get(parent.dataset_id).used_by == ["m:2"]
    store.versions.delete("m", 2)
    assert store.datasets.page(10).items == [uploaded]


@pytest.mark.parametrize("dataset_id", ["", "nothing", "a\0b", "\ud800"])
def test_an_unknown_dataset_is_missing(store, dataset_id):
    with pytest.raises(Missing):
        store.datasets.get(dataset_id)


def test_deleted_rows_are_in_no_file(store, settings):
    if settings.database_url:
        pytest.skip("PostgreSQL's files are its own")

    def on_disk(secret):
        return any(secret in file.read_bytes() for file in settings.data_path.iterdir())

    uploaded = store.datasets.create(table(b"ada@example.org" * 10_000))
    queue(store, dataset=table(b"bo@example.org"), request={"note": "cy@example.org"})
    assert on_disk(b"ada@")
    store.datasets.delete(uploaded.id)
    assert not on_disk(b"ada@")
    assert on_disk(b"bo@")
    store.versions.delete("m")
    assert not on_disk(b"bo@")
    assert not on_disk(b"cy@")
