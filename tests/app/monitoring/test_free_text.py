"""What monitoring keeps of the text that callers send as codes, units and specimens."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config

import migrations
from app.settings import Settings
from app.store import traffic, value_counts
from app.store.database import Database
from models.monitoring.counts import DailyCounts
from tests.installation import eventually
from tests.records import record, result

FREE_TEXT = [
    result("MARK phoned the daughter", 1),
    result("creatinine", 1, "MARK's unit"),
    result("potassium", 4, "mmol/L{MARK}"),
    result("glucose", 100, "mg/dL") | {"specimen": "MARK's drain"},
    result("MARK ^ chloride", 100),
]


def stored(installation):
    """The bytes of SQLite's files, or a dump of PostgreSQL's rows."""
    if url := installation.env.get("WARDCAST_DATABASE_URL"):
        return subprocess.check_output(["pg_dump", url])
    return subprocess.check_output(["cat", *installation.home.glob("wardcast.db*")])


def holds_free_text(installation):
    content = stored(installation)
    texts = (b"MARK phoned", b"MARK's", b"{MARK}", b"MARK ^")
    return any(form in content for text in texts for form in (text, text.hex().encode()))


def ignored(client):
    report = client.get("/admin/monitoring").raise_for_status().json()
    return {entry["code"]: entry["records"] for entry in report["survival"]["ignored"]}


def drafted(client):
    return {line["code"] for line in client.get("/admin/code-map/draft").json()["codes"]}


def test_one_patients_text_is_not_kept_and_a_sites_codes_are(any_installation):
    client = any_installation.serve("--no-worker").client

    def send(*observations, **more):
        body = record(result("sodium", 140), *observations, **more)
        client.post("/predict/survival?invalid=skip", json=body).raise_for_status()

    # One patient, over a birthday and a mistyped age, in many stays and with no encounter.
    stays = [f"stay{number}" for number in range(12)]
    for stay, age in zip(stays, [70.2, 70.9, 71.0] * 4, strict=True):
        send(*FREE_TEXT, age=age)
        send(*FREE_TEXT, age=age, encounter_id=stay, patient_id="7")
    send(*FREE_TEXT, age=77, encounter_id=stays[0], patient_id="7")
    for age in (30, 55, 80):
        send(result("ZQ1", 1), age=age)
    for number in range(10):
        send(result("ZQ2", 1), age=64, encounter_id=f"V{number}")
    codes = ignored(client)
    for stay in stays:
        client.delete(f"/admin/encounters/{stay}").raise_for_status()

    assert codes.keys() == {"rare codes", "creatinine", "ZQ1", "ZQ2"}
    assert drafted(client) == {"ZQ1", "ZQ2"}
    assert not holds_free_text(any_installation)


def test_an_upgrade_drops_the_text_that_monitoring_already_holds(any_installation):
    home, url = any_installation.home, any_installation.env.get("WARDCAST_DATABASE_URL")
    home.mkdir()
    ours, text = ("ZQ1", "mg/dL", None), ("MARK phoned the daughter", None, None)
    shapes = {(age, frozenset([ours]), False): 2 for age in (30, 55, 80)}
    shapes |= {(age, frozenset([ours, text]), False): 50 for age in (55, 60)}
    day = DailyCounts(106)
    day.ignored.update({(ours[0], "unknown_code"): 106, (text[0], "unknown_code"): 100})
    database = Database(Settings(home=home, database_url=url))
    with closing(database), database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "0009")
        counts = {traffic.StoredShape(*shape): count for shape, count in shapes.items()}
        traffic.add(connection, "survival", counts)
        value_counts.add(connection, "survival", day, {})
    assert holds_free_text(any_installation)

    client = any_installation.serve("--no-worker").client

    assert ignored(client) == {"ZQ1": 106, "rare codes": 100}
    assert "Requests: 106 (mg/dL)" in json.dumps(client.get("/admin/code-map/draft").json())
    eventually(lambda: not holds_free_text(any_installation))
