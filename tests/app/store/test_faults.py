"""What the service does when its database is frozen, locked or full."""

import resource
import secrets
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import func, select, text

from app.formats.examples import LAB_PANEL
from app.jobs.retry import retry
from app.settings import Settings
from app.store import postgresql
from app.store.database import Database
from models.errors import DiskFullError, UnavailableError
from tests.installation import eventually, paused
from tests.mllp import connect, framed, mllp_port, potassium, read_acks, send
from tests.retraining import cohort, ended, retrain, upload

RECORDED = LAB_PANEL | {"encounter_id": "8675309"}


def record(client):
    return client.post("/predict/survival", json=RECORDED)


def assert_refused_while_predictions_go_on(client, cause, *requests):
    began = time.monotonic()
    with ThreadPoolExecutor(60) as threads:
        replies = [threads.submit(request, client) for request in requests * (60 // len(requests))]
        assert client.get("/health/live").status_code == 200
        assert client.post("/predict/survival", json=LAB_PANEL).status_code == 200

    assert time.monotonic() - began < 12
    for reply in (reply.result() for reply in replies):
        assert (reply.status_code, cause in reply.text) == (503, True), reply.text
    assert cause in client.get("/health/ready").json()["problems"][0]


def assert_recovers(client):
    eventually(lambda: record(client).is_success, 10)
    assert client.get("/health/ready").json()["problems"] == []


@pytest.fixture
def on_postgresql(postgres, installation):
    installation.env["WARDCAST_DATABASE_URL"] = postgres.new_database()
    installation.env["WARDCAST_ADMIN_KEY"] = secrets.token_hex(32)
    return installation


@pytest.fixture
def database(postgres):
    with closing(Database(Settings(database_url=postgres.new_database()))) as database:
        yield database


def test_a_frozen_postgresql_is_named_and_the_service_recovers_or_stops(postgres, on_postgresql):
    on_postgresql.env["WARDCAST_MLLP_PORT"] = "0"
    server, message = on_postgresql.serve("--no-worker"), potassium("P1", "V1")
    record(server.client).raise_for_status()

    with postgres.frozen(), connect(mllp_port(server)) as sender:
        sender.sendall(framed(message))
        assert_refused_while_predictions_go_on(
            server.client,
            "not answering",
            record,
            lambda client: client.get("/admin/jobs"),
            lambda client: client.get("/models", headers={"Authorization": "Bearer unknown"}),
        )
        (ack,) = read_acks(sender, 1)
        assert (ack["MSA.F1"], "not answering" in str(ack)) == ("AR", True)
    assert_recovers(server.client)
    assert send(mllp_port(server), message) == ["AA"]

    with postgres.frozen():
        server.process.stop()


def test_a_long_statement_finishes(database):
    with database.read() as connection:
        assert connection.scalar(text("SELECT 7 FROM pg_sleep(5)")) == 7


def test_a_connection_whose_backend_alone_is_frozen_is_replaced(database):
    def backend():
        with database.read() as connection:
            return connection.scalar(select(func.pg_backend_pid()))

    with paused(frozen := backend()):
        assert backend() != frozen


def test_a_transaction_that_is_paused_loses_its_lock_to_one_that_waits(database, monkeypatch):
    monkeypatch.setattr(
        postgresql, "_END_PAUSED", postgresql._END_PAUSED.replace("'10 s'", "'1 s'")
    )
    with database.write() as connection:
        connection.execute(text("CREATE TABLE writers (name text)"))

    def write(name, meanwhile=lambda: None):
        with database.write("lock") as connection:
            connection.execute(text("INSERT INTO writers VALUES (:name)"), {"name": name})
            meanwhile()

    with ThreadPoolExecutor() as threads, pytest.raises(UnavailableError):
        write("paused", lambda: threads.submit(write, "waiting").result(20))

    with database.read() as connection:
        assert connection.scalars(text("SELECT name FROM writers")).all() == ["waiting"]


def test_a_locked_sqlite_file_is_named_and_can_still_be_read(installation):
    client = installation.serve("--no-worker").client

    with closing(sqlite3.connect(installation.home / "wardcast.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_refused_while_predictions_go_on(
            client, "locked", record, lambda client: client.post("/admin/models/acuity/rollback")
        )
        assert client.get("/models").status_code == 200
    assert_recovers(client)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_named_for_sqlite_and_for_uploads(installation):
    server = installation.serve("--no-worker")
    client, pid = server.client, server.process.popen.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert_refused_while_predictions_go_on(client, "is full", record)
    # The first is held in memory as it arrives, and the second is spooled.
    for content in (cohort(60), bytes(2 * 2**20)):
        refused = client.post("/admin/datasets", files={"file": content})
        assert (refused.status_code, "is full" in refused.text) == (503, True)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert_recovers(client)


def test_with_no_room_in_postgresql_a_job_fails_and_an_upload_leaves_nothing(on_postgresql):
    client = on_postgresql.serve().client
    dataset = upload(client, cohort())
    with psycopg.connect(on_postgresql.env["WARDCAST_DATABASE_URL"], autocommit=True) as other:
        other.execute("""
            CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_room BEFORE INSERT ON models EXECUTE FUNCTION no_room();
            CREATE TRIGGER no_room BEFORE INSERT ON dataset_chunks
                FOR EACH ROW WHEN (NEW.part = 'outline') EXECUTE FUNCTION no_room()""")

        job = retrain(client, dataset)
        refused = client.post("/admin/datasets", files={"file": cohort(60)})

        assert (refused.status_code, "disk is full" in refused.text) == (503, True)
        kept = other.execute("SELECT DISTINCT dataset FROM dataset_chunks").fetchall()
        assert kept == [(dataset,)]
    assert "the database's disk is full" in ended(client, job)["error"]


def test_a_job_outlasts_a_long_outage_and_a_moment_of_full_disk(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    faults = [UnavailableError()] * 100 + [DiskFullError()] * 2

    def work():
        if faults:
            raise faults.pop()
        return "done"

    assert retry(work) == "done"
