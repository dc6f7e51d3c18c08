import pytest

from tests.api.calls import Api


@pytest.fixture(scope="session")
def api(server):
    return Api(server.client)
