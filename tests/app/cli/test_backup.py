"""`wardcast backup`, and the restore that the manual gives."""

import resource
import shutil
import stat
import subprocess

import pytest

from tests.installation import WARDCAST
from tests.records import record, result, used


def test_a_backup_of_a_running_service_restores_its_keys_and_encounters(new_installation, tmp_path):
    file = tmp_path / "it's a backup"
    with new_installation() as old, new_installation() as new:
        client = old.serve("--no-worker").client
        key = old.run("keys", "add", "restored", "--scope", "admin").stdout.strip()
        first = record(result("potassium", 6.8, hour=0), encounter_id="V1")
        client.post("/predict/survival", json=first).raise_for_status()

        old.run("backup", file)

        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert list(tmp_path.iterdir()) == [file]
        if url := new.env.get("WARDCAST_DATABASE_URL"):
            subprocess.run(["pg_restore", "--no-owner", "--dbname", url, file], check=True)
        else:
            new.home.mkdir()
            shutil.copy(file, new.home / "wardcast.db")
            new.env["WARDCAST_ADMIN_KEY"] = old.admin_key
        later = record(result("sodium", 140, hour=1), encounter_id="V1")
        reply = new.serve("--no-worker").client.post(
            "/predict/survival", json=later, headers={"Authorization": f"Bearer {key}"}
        )
        assert used(reply.json()) == {"potassium": 6.8, "sodium": 140}


def test_a_file_is_never_overwritten(server, tmp_path):
    (file := tmp_path / "backup.db").write_text("last week's")

    assert "exists" in server.installation.run("backup", file, fails=True).stderr
    assert file.read_text() == "last week's"


def test_a_backup_that_runs_out_of_space_leaves_no_file(server, tmp_path):
    done = subprocess.run(
        [WARDCAST, "backup", tmp_path / "backup.db"],
        env=server.installation.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )

    assert done.stderr.startswith("error: cannot back up")
    assert not list(tmp_path.iterdir())


def test_a_home_with_no_database_gives_no_empty_backup(installation, tmp_path):
    error = installation.run("backup", tmp_path / "backup.db", fails=True).stderr

    assert "there is no database" in error
    assert not list(tmp_path.glob("backup*"))


@pytest.fixture
def programs(installation, tmp_path):
    """The only folder on the PATH."""
    (folder := tmp_path / "programs").mkdir()
    installation.env["PATH"] = str(folder)
    return folder


def write_pg_dump(programs, script):
    (programs / "pg_dump").write_text(f"#!/bin/sh\n{script}\n")
    (programs / "pg_dump").chmod(0o700)


@pytest.mark.parametrize("form", ["wardcast:p%40ss@{}", "wardcast@{}?password=p%40ss"])
def test_the_password_is_on_no_command_line(installation, programs, postgres, tmp_path, form):
    place = postgres.new_database().partition("@")[2]
    installation.env["WARDCAST_DATABASE_URL"] = f"postgresql://{form.format(place)}"
    notes = f'echo "$@" >{tmp_path}/arguments; echo "$PGPASSWORD" >{tmp_path}/password'
    write_pg_dump(programs, f'{notes}; exec {postgres.binaries}/pg_dump "$@"')

    installation.run("backup", tmp_path / "backup.dump")

    assert (tmp_path / "backup.dump").read_bytes().startswith(b"PGDMP")
    assert (tmp_path / "password").read_text() == "p@ss\n"
    arguments = (tmp_path / "arguments").read_text()
    assert "p@ss" not in arguments
    assert "p%40ss" not in arguments


def test_a_missing_or_old_pg_dump_is_named(installation, programs, postgres, tmp_path):
    installation.env["WARDCAST_DATABASE_URL"] = postgres.new_database()
    file = tmp_path / "backup.dump"
    missing = installation.run("backup", file, fails=True).stderr
    refusal = "pg_dump: error: server version: 15.1; pg_dump version: 13.2"
    write_pg_dump(programs, f"echo '{refusal}' >&2; exit 1")
    old = installation.run("backup", file, fails=True).stderr

    assert "pg_dump is not on the PATH" in missing
    assert "13.2; install PostgreSQL's client programs, of the server's version or later" in old
    assert not list(tmp_path.glob("backup*"))
