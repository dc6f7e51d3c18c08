from models_store import StoreUnavailable
from tests.api.calls import in_process


def test_a_server_without_its_store_is_live_but_not_ready(store, settings, monkeypatch):
    _, api = in_process(store, settings)

    def statuses():
        paths = ("/healthz", "/v2/health/live", "/readyz", "/v2/health/ready")
        return [api.get(path).status_code for path in paths]

    def unreachable():
        raise StoreUnavailable("store_unavailable", "The database is away.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "generation", unreachable)
        assert statuses() == [200, 200, 503, 503]
    assert statuses() == [200] * 4
