import os
import pty
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import update

from app.store import tables
from app.store.credentials import sign_in
from app.store.tables import now
from tests.installation import WARDCAST, eventually
from tests.stored import writing


def call(method, url, bearer):
    headers = {"Authorization": f"Bearer {bearer}"}
    return httpx.request(method, url, headers=headers, timeout=120, trust_env=False)


def serve_on_a_terminal(installation, *arguments):
    """Start the service on a pseudo-terminal, and return what it prints."""
    screen, terminal = pty.openpty()
    command = [WARDCAST, "serve", "--port", "0", "--no-worker", *arguments]
    installation.callback(os.close, screen)
    process = subprocess.Popen(command, env=installation.env, stdout=terminal)
    installation.enter_context(process)
    installation.callback(process.terminate)
    os.close(terminal)
    printed = b""
    while b"curl " not in printed:
        printed += os.read(screen, 4096)
    return printed.decode()


def test_a_link_is_not_printed_to_a_log(server):
    refusal = server.installation.run("keys", "link", fails=True)

    assert "sign-in" not in server.process.output + refusal.stdout
    assert "only to a terminal" in refusal.stderr


def link_on_a_terminal(installation, *wrapper):
    """What `wardcast keys link` prints on a pseudo-terminal."""
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb"):
        command = [*wrapper, WARDCAST, "keys", "link"]
        subprocess.run(command, env=installation.env, stdout=terminal, stderr=terminal)
        return shown.read(4096).decode()


def test_the_command_makes_a_link_on_a_terminal(server):
    code = re.search(r"/#sign-in=(\S+)", link_on_a_terminal(server.installation))[1]

    assert call("POST", f"{server.url}/sign-in", code).is_success


def test_a_link_is_not_printed_to_the_terminal_of_a_containers_first_process(server):
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"]).returncode:
        pytest.skip("this system gives no process namespace")

    assert "container's log" in link_on_a_terminal(server.installation, *container)


def test_a_link_signs_in_once_across_processes_and_its_key_can_be_revoked_or_expire(
    any_installation,
):
    printed = serve_on_a_terminal(any_installation, "--workers", "2")
    url, code = re.search(r"(http://\S+)/#sign-in=(\S+)", printed).groups()

    def status(key):
        return call("GET", f"{url}/admin/jobs", key).status_code

    def new_code():
        with writing(any_installation) as connection:
            return sign_in.create_code(connection, "test")

    def expire(table):
        with writing(any_installation) as connection:
            connection.execute(
                update(table).where(table.c.expires_at > now()).values(expires_at=now())
            )

    assert any_installation.admin_key not in printed
    assert status(code) == 401
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda _: call("POST", f"{url}/sign-in", code), range(6)))
    assert sorted(response.status_code for response in responses) == [200, 401, 401, 401, 401, 401]
    (key,) = (response.json()["key"] for response in responses if response.is_success)
    assert {status(key) for _ in range(6)} == {200}

    for bearer in (key, any_installation.admin_key):
        call("DELETE", f"{url}/session", bearer).raise_for_status()
    eventually(lambda: all(status(key) == 401 for _ in range(4)), seconds=10)
    assert status(any_installation.admin_key) == 200

    key = call("POST", f"{url}/sign-in", new_code()).json()["key"]
    expire(tables.keys)
    eventually(lambda: all(status(key) == 401 for _ in range(4)), seconds=10)

    late = new_code()
    expire(tables.sign_in_codes)
    assert call("POST", f"{url}/sign-in", late).status_code == 401
