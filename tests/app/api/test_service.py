import re
import sqlite3
import stat
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import httpx
import pytest

from app.formats.examples import LAB_PANEL
from tests.installation import Installation, eventually
from tests.records import record, result


def call(server, method, template, headers=None):
    path = re.sub(r"\{.*?\}", "predict-survival", template)
    return httpx.request(method, server.url + path, headers=headers, trust_env=False)


def bearer(key):
    return {"Authorization": f"Bearer {key.strip()}"}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        ("/predict/survival", 405),
        ("/models/x/1", 422),
        ("/models/acuity/9", 404),
    ],
)
def test_every_error_is_a_problem_document(api, path, status):
    response = api.get(path)

    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"


def test_the_registry_lists_the_starters_and_their_cards(api):
    listed = {(row["task"], row["version"], row["active"]) for row in api.get("/models").json()}
    card = api.get("/models/survival/1").json()

    assert listed == {("survival", 1, True), ("acuity", 1, True)}
    assert (card["method"], card["data"]["stays"]) == ("orcu", 8000)


def test_every_name_and_unit_in_the_catalogue_route_is_accepted(api):
    tests = api.get("/catalog").json()["tests"]
    # A pair is read as its parts, which are listed too.
    tests = [test for test in tests if not test["parts"]]
    observations = [
        result(
            test["name"],
            test["choices"][-1][0] if test["choices"] else test["possible"][1],
            test["unit"],
        )
        for test in tests
    ]

    reply = api.post("/predict/acuity", json=record(*observations)).json()

    assert len(tests) > 60
    assert len(reply["used"]) + len(reply["ignored"]) == len(tests)
    assert {entry["reason"] for entry in reply["ignored"]} <= {"not_in_model"}


def test_the_reference_page_loads_nothing_from_another_host(api):
    page = api.get("/docs").raise_for_status().text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)

    assert "http" not in page.replace("http-equiv", "")
    assert any(asset.endswith(".js") for asset in assets)
    for asset in assets:
        assert api.get(asset).status_code == 200


def test_serving_loads_no_learning_library(server):
    maps = Path(f"/proc/{server.process.popen.pid}/maps")
    if not maps.exists():
        pytest.skip("needs Linux's /proc")

    assert "numba" in maps.read_text()
    assert not re.search("sklearn|lightgbm|duckdb", maps.read_text())


def test_the_home_folder_is_private_and_the_database_holds_no_key(server):
    home, key = server.installation.home, server.installation.admin_key

    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "admin.key").stat().st_mode) == 0o600
    stored = b"".join(file.read_bytes() for file in home.glob("wardcast.db*"))
    assert sha256(key.encode()).hexdigest().encode() in stored
    assert key.encode() not in stored


def test_keys_have_scopes_and_can_be_revoked_while_two_processes_serve(installation):
    server = installation.serve("--workers", 2, "--no-worker")
    key = bearer(installation.run("keys", "add", "ward-7").stdout)

    def status():
        url = f"{server.url}/predict/survival"
        return httpx.post(url, json=LAB_PANEL, headers=key, trust_env=False).status_code

    assert [status() for _ in range(8)] == [200] * 8
    assert call(server, "GET", "/admin/code-map", key).status_code == 403
    counted = 'seconds_count{route="/predict/survival",status="200"} 8.0'
    assert counted in server.client.get("/metrics").text
    installation.run("keys", "add", "ward-7", fails=True)
    installation.run("keys", "revoke", "ward-7")
    eventually(lambda: all(status() == 401 for _ in range(8)), seconds=10)


@pytest.mark.parametrize("key", ["short", "changeme-changeme-changeme-1234", "a" * 40])
def test_a_weak_admin_key_is_refused_and_not_shown(tmp_path, key):
    stderr = (
        Installation(tmp_path, WARDCAST_ADMIN_KEY=key).run("serve", "--port", 0, fails=True).stderr
    )

    assert "WARDCAST_ADMIN_KEY" in stderr
    assert key not in stderr


@pytest.mark.parametrize("damage", ["frozen = substr(frozen, 2)", "card = '{'"])
def test_a_damaged_row_is_refused_by_name_and_the_other_task_is_served(installation, damage):
    installation.run("models")
    with closing(sqlite3.connect(installation.home / "wardcast.db")) as database, database:
        database.execute(f"UPDATE models SET {damage} WHERE task = 'survival'")

    api = installation.serve("--no-worker").client

    for response in (api.get("/health/ready"), api.post("/predict/survival", json=LAB_PANEL)):
        assert response.status_code == 503
        assert "survival model 1" in response.json()["detail"]
    assert api.post("/predict/acuity", json=LAB_PANEL).status_code == 200
    refusal = installation.run("models", "activate", "survival", 1, fails=True)
    assert "survival model 1" in refusal.stderr


def test_nothing_sent_reaches_the_log_or_the_metrics(server, api):
    marker = "Zq7marker"
    api.post("/predict/survival", json=record(result(marker, marker, marker), **{marker: 1}))
    api.post("/predict/acuity", json=record(result("K", marker), result(marker, 1)))
    api.post(f"/predict/survival?{marker}=1", content=marker)
    api.get(f"/models/{marker}/1")
    api.get(f"/{marker}")

    assert 'route="/models/{task}/{version}"' in api.get("/metrics").text
    assert marker not in server.process.output + api.get("/metrics").text
