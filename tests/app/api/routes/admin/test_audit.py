"""The audit trail, on both kinds of database."""

import csv
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DatabaseError

from app.formats.examples import LAB_PANEL
from app.store.credentials import keys
from tests.records import record, result
from tests.stored import writing


@pytest.fixture(scope="module")
def site(new_installation):
    with new_installation() as installation:
        yield installation.serve("--no-worker")


def key_for(site, name, *scopes, wards=()):
    with writing(site.installation) as connection:
        return {"Authorization": f"Bearer {keys.add(connection, name, scopes, wards)}"}


def trail(site, **filters):
    return site.client.get("/admin/audit", params=filters).raise_for_status().json()


def acts(site, **filters):
    """The oldest first."""
    return [(entry["actor"], entry["action"]) for entry in reversed(trail(site, **filters))]


def admit(site, id, ward, headers=None):
    stay = record(result("potassium", 6.87), encounter_id=id, ward=ward, name="Zq Marker")
    site.client.post("/predict/acuity", json=stay, headers=headers).raise_for_status()


def test_an_encounters_whole_life_is_found_by_its_id_after_erasure(site):
    api, id = site.client, "life/Xk93"
    engine, nurse = key_for(site, "engine", "feed"), key_for(site, "nurse", "view", wards=["7A"])
    outsider, eraser = key_for(site, "outsider", "view", wards=["9"]), key_for(site, "dpo", "admin")

    admit(site, id, "7A", engine)
    api.get(f"/encounters/{id}", headers=nurse)
    api.post("/wards/board", json={"ward": "7A"}, headers=nurse)
    api.get(f"/encounters/{id}", headers=outsider)
    assert trail(site, actor="outsider")[0]["encounter_id"] == id
    api.delete(f"/admin/encounters/{id}", headers=nurse)
    assert trail(site, actor="nurse")[0]["detail"].startswith("403 for DELETE /admin/encounters/{")
    api.post(f"/encounters/{id}/end", headers=nurse)
    api.post("/outcomes", json={"encounter_id": id, "died": False}, headers=engine)
    api.delete(f"/admin/encounters/{id}", headers=eraser).raise_for_status()

    assert acts(site, encounter_id=id) == [
        ("engine", "record"),
        ("nurse", "read"),
        ("nurse", "read"),
        ("outsider", "refuse"),
        ("nurse", "refuse"),
        ("nurse", "end"),
        ("engine", "outcome"),
        ("dpo", "erase"),
    ]
    assert {entry["encounter_id"] for entry in trail(site, encounter_id=id)} == {id}
    whole = api.get("/admin/audit").text
    assert [
        secret for secret in ("Xk93", "Zq Marker", ":6.87", "potassium") if secret in whole
    ] == []
    files = ["cat", "/dev/null", *site.installation.home.glob("wardcast.db*")]
    assert b"Xk93" not in subprocess.check_output(files)


def test_a_board_and_an_export_name_each_patient_and_pages_leave_none_out(site):
    ids = [f"board-{number}" for number in range(5)]
    for id in ids:
        admit(site, id, "8B")
    site.client.post("/wards/board", json={"ward": "8B"}, headers=key_for(site, "charge", "view"))

    first = trail(site, actor="charge", limit=3)
    second = trail(site, actor="charge", limit=3, before=first[-1]["id"])
    site.installation.run("answers")

    assert sorted(entry["encounter_id"] for entry in first + second) == ids
    for id in ids:
        newest = trail(site, encounter_id=id)[0]
        assert newest["actor"].endswith("(command line)")
        assert (newest["action"], newest["detail"]) == ("read", "answers")


def test_a_refused_record_is_found_by_its_encounter(site):
    admit(site, "sought", "3A")
    batch = {"records": [LAB_PANEL | {"encounter_id": "sought"}]}

    for key in (key_for(site, "app", "predict"), key_for(site, "pump", "feed", wards=["3B"])):
        assert "403" in site.client.post("/predict/acuity/batch", json=batch, headers=key).text

    assert acts(site, encounter_id="sought")[1:] == [("app", "refuse"), ("pump", "refuse")]


def test_stateless_predictions_add_nothing(site):
    before = trail(site) and trail(site)
    probe = LAB_PANEL | {"encounter_id": "passing"}

    site.client.post("/predict/survival?record=false", json=probe).raise_for_status()
    site.client.post("/wards/board", json={"records": [probe]}).raise_for_status()

    assert trail(site) == before


def test_administrative_acts_are_recorded_from_routes_and_commands(site, tmp_path):
    api, run, admin = site.client, site.installation.run, key_for(site, "operator", "admin")

    api.put("/admin/wards/4B", json={"setting": "ward"}, headers=admin)
    api.get("/admin/jobs", headers=admin)
    api.post("/admin/models/acuity/9/activate", headers=admin)
    run("keys", "add", "=cmd", "--scope", "view", "--ward", "4B")
    run("models", "export", "acuity", 1, tmp_path / "model")

    assert [(entry["action"], entry["detail"]) for entry in trail(site, limit=5)][::-1] == [
        ("administer", "PUT /admin/wards/4B"),
        ("administer", "POST /admin/models/acuity/9/activate"),
        ("fail", "404 for POST /admin/models/acuity/9/activate"),
        ("administer", "keys add =cmd: view on 4B"),
        ("administer", "models export acuity 1"),
    ]


def test_the_export_is_safe_in_a_spreadsheet(site):
    admit(site, "=1+1", "9C", key_for(site, "@SUM(A1)", "feed"))

    printed = site.installation.run("audit", "--actor", "@SUM(A1)", "--since", "2020-01-01").stdout

    (row,) = csv.DictReader(printed.splitlines())
    assert (row["actor"], row["action"], row["encounter_id"]) == ("'@SUM(A1)", "record", "'=1+1")


def test_a_flood_of_bad_keys_is_counted_in_a_few_entries_that_quote_none_of_it(site):
    def guess(number):
        headers = {"Authorization": f"Bearer wc_guess{number}"}
        return site.client.get(f"/encounters/guess{number}", headers=headers).status_code

    with ThreadPoolExecutor(30) as pool:
        assert set(pool.map(guess, range(300))) == {401}

    entries = trail(site, actor="unknown (no valid key)")
    counts = (entry["detail"].partition(", ")[2].removesuffix(" times") for entry in entries)
    assert sum(int(count or 1) for count in counts) == 300
    assert len(entries) <= 4
    assert "guess" not in str(entries)


@pytest.mark.parametrize("change", ["UPDATE audit SET actor = 'nobody'", "DELETE FROM audit"])
def test_the_database_refuses_any_change(site, change):
    assert trail(site) + trail(site)

    with pytest.raises(DatabaseError, match="append-only"), writing(site.installation) as database:
        database.execute(text(change))


def test_a_patient_is_neither_shown_nor_changed_when_the_entry_cannot_be_stored(site):
    admit(site, "guarded", "2C")
    later = record(result("sodium", 150), encounter_id="guarded")
    with writing(site.installation) as connection:
        connection.execute(text("ALTER TABLE audit RENAME TO away"))
    try:
        replies = [
            site.client.get("/encounters/guarded"),
            site.client.post("/wards/board", json={"ward": "2C"}),
            site.client.post("/predict/acuity", json=later),
        ]
    finally:
        with writing(site.installation) as connection:
            connection.execute(text("ALTER TABLE away RENAME TO audit"))

    assert [reply.is_server_error for reply in replies] == [True] * 3
    assert "sodium" not in site.client.get("/encounters/guarded").text
