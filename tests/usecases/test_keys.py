import stat

import pytest
from msgspec.structs import replace

from service.errors import Forbidden, Invalid, Unauthenticated
from service.usecases.keys import Caller, Keyring, create_key, environment_keys, write_first_key


def test_a_key_works_from_its_making_to_its_revoking(store, settings):
    keyring = Keyring(store, settings)
    with pytest.raises(Unauthenticated):
        keyring.identify("")
    secret = create_key(store, "app", "read")
    assert keyring.identify(secret) == Caller("app", "read")
    assert keyring.identify(secret, store.generation()) == Caller("app", "read")

    store.keys.revoke("app")
    for tried, generation in [(secret, store.generation()), (secret, None), ("", None)]:
        with pytest.raises(Unauthenticated):
            keyring.identify(tried, generation)


def test_the_store_holds_nothing_that_opens_the_service(store, settings):
    secret = create_key(store, "app", "write")
    (key,) = store.keys.all()
    assert secret not in repr(key)
    with pytest.raises(Unauthenticated):
        Keyring(store, settings).identify(key.digest)


def test_a_name_must_be_plain(store):
    with pytest.raises(Invalid, match="name"):
        create_key(store, "two words", "read")


def test_a_scope_includes_the_lesser_ones():
    Caller("app", "read").require("predict")
    with pytest.raises(Forbidden, match="write"):
        Caller("app", "read").require("write")


def test_keys_come_from_the_variable_and_from_its_file(store, settings, tmp_path):
    file = tmp_path / "keys"
    file.write_bytes(b"c:write:three\r\nd:read:four\r\n")
    given = replace(settings, api_keys="a:predict:one, b:read:t:w:o", api_keys_file=str(file))
    keyring = Keyring(store, given)
    names = [keyring.identify(secret).name for secret in ("one", "t:w:o", "three", "four")]
    assert names == ["a", "b", "c", "d"]


@pytest.mark.parametrize("entry", ["hush", "app:admin:hush", "app:hush", "hush:read:"])
def test_a_bad_entry_is_refused_without_being_quoted(settings, entry):
    with pytest.raises(Invalid, match="Entry 2") as refusal:
        environment_keys(replace(settings, api_keys=f"a:read:one,{entry}"))
    assert "hush" not in refusal.value.detail


def test_a_key_file_that_cannot_be_read_is_an_error(settings, tmp_path):
    with pytest.raises(Invalid, match="SECATEUR_API_KEYS_FILE"):
        environment_keys(replace(settings, api_keys_file=str(tmp_path / "absent")))


def test_the_first_key_is_written_once_for_its_owner_alone(store, settings):
    assert write_first_key(store, replace(settings, api_keys="a:read:one")) is None
    path = write_first_key(store, settings)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert Keyring(store, settings).identify(path.read_text().strip()).scope == "write"
    store.keys.revoke("first")
    assert write_first_key(store, settings) is None
    assert store.keys.all() == []
