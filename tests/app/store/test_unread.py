from contextlib import closing
from datetime import timedelta

import pytest

from app.settings import Settings
from app.store.database import Database
from app.store.patients import unread
from app.store.tables import now

TEXTS = dict.fromkeys(("sender", "type", "control_id", "location", "detail"), "a\0b")


@pytest.fixture(scope="module")
def database(new_installation):
    with new_installation() as installation:
        installation.run("models")
        url = installation.env.get("WARDCAST_DATABASE_URL")
        with closing(Database(Settings(home=installation.home, database_url=url))) as database:
            yield database


@pytest.fixture
def connection(database):
    with database.write() as connection:
        unread.remove(connection)
        yield connection


def keep(connection, body, **numbers):
    unread.keep(connection, body, len(body), TEXTS | {"reason": "no_encounter"}, numbers)
    return unread.id_of(body)


def bodies(connection):
    return [unread.find(connection, id)["body"] for id in unread.all_ids(connection)]


def test_past_either_limit_the_oldest_are_dropped(connection, monkeypatch):
    monkeypatch.setattr(unread, "MAX_MESSAGES", 3)
    monkeypatch.setattr(unread, "MAX_BYTES", 10)

    for body in (b"a", b"b", b"c", b"a", b"d"):
        keep(connection, body)
    assert bodies(connection) == [b"c", b"a", b"d"]

    keep(connection, b"123456789")
    assert bodies(connection) == [b"d", b"123456789"]


def test_old_messages_await_no_admission_and_then_expire(connection, monkeypatch):
    then = now() - timedelta(2)
    with monkeypatch.context() as patch:
        patch.setattr(unread, "now", lambda: then)
        keep(connection, b"old", visit=["V1", "V2"], patient=["P1"])
    new = keep(connection, b"new", visit=["V1"], patient=["P1"])

    newest = unread.by_visit(connection, ["V1", "V2", "V3", "P1"])
    assert newest == {"V1": unread.find(connection, new)["received_at"], "V2": then}
    assert unread.by_patient(connection, ["V1", "P1"]) == {"P1": newest["V1"]}
    assert unread.curable_ids(connection, ["P1"]) == [new]
    assert (unread.expire(connection, 1), bodies(connection)) == (1, [b"new"])


@pytest.mark.parametrize(
    ("body", "is_erased"),
    [
        (b"MSH|^~\\&|\rZZZ|1001", True),
        (b"MSH|^~\\&|\rZZZ|7~1001^^^H|", True),
        (b"MSH!$*@%!\rZZZ!1001$H", True),
        ("MSH|^~\\&|\rZZZ|1001\r".encode("utf-16"), True),
        ("MSH|^~\\&|\rZZZ|É7\r".encode("latin-1"), True),
        (b'{"visit": "1001"}', True),
        (b"MSH|^~\\&|\rZZZ|10010|V-1001|1001.5", False),
        (b"21001", False),
        (b"MSH|^~\\&|\rZZZ|1|", False),
    ],
)
def test_erasure_finds_a_number_that_is_a_whole_field_or_component(connection, body, is_erased):
    keep(connection, body)

    assert len(unread.of_stay(connection, ["1001", "1"], ["É7", ""])) == is_erased
