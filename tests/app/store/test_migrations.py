import json
import time
from contextlib import closing
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, insert

import app.store
import migrations
from app.settings import Settings
from app.store.database import Database
from app.store.tables import metadata
from tests.records import record, result
from tests.stored import writing


def test_the_migrations_build_the_tables_that_the_code_declares(any_installation):
    for module in walk_packages(app.store.__path__, "app.store."):
        import_module(module.name)
    any_installation.run("models")
    url = any_installation.env.get("WARDCAST_DATABASE_URL")

    def is_declared(name, kind, parents):
        """The job library keeps tables of its own."""
        return kind != "table" or name in metadata.tables

    settings = Settings(home=any_installation.home, database_url=url)
    with closing(Database(settings)) as database, database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_declared})
        assert compare_metadata(context, metadata) == []


def reading(value, status=2, retracted=False):
    return [["K", None, None], value, status, retracted, False]


def fill_as_released(connection, now):
    """Rows as format 1 stored them: a potassium that was replaced, a move and a death."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(migrations.__file__).parent))
    command.upgrade(config, "0008")
    (schema := MetaData()).reflect(connection)

    def add(table, **row):
        documents = {
            name: json.dumps(cell).encode() for name, cell in row.items() if type(cell) is list
        }
        connection.execute(insert(schema.tables[table]), row | documents)

    sepsis = [["A41.9", "icd10", None, now - 900, None, "an earlier message", False]]
    for id, idle in (("moved", 60), ("dead", 60), ("damaged", 60), ("quiet", 2e5), ("gone", 1e7)):
        updated = datetime.fromtimestamp(now - idle, UTC)
        outcome = {"died": True, "died_known": now, "outcome_at": updated} if id == "dead" else {}
        facts = {"age": 70, "ward": "7a ", "diagnoses": [], "opened": now - idle - 840}
        add("encounters", id=id, updated_at=updated, **facts, **outcome)
        readings = b"[[" if id == "damaged" else [reading(6.9), reading(3.0, 0, True)]
        add("draws", encounter=id, time=now - idle - 1000, known=now - idle, readings=readings)
    for value, known in ((6.9, now - 900), (4.1, now - 500)):
        add(
            "replaced_draws",
            encounter="moved",
            time=now - 1060,
            known=known,
            readings=[reading(value)],
        )
    add("replaced_facts", encounter="moved", replaced=now - 60, age=69, diagnoses=sepsis)
    score = {"task": "acuity", "version": 1, "month": "2026-03", "score": 1.9, "level": 2}
    add("scores", encounter="moved", known=now - 60, as_of=now - 1060, **score)


def test_released_encounters_keep_their_results_answers_and_outcomes(any_installation):
    any_installation.home.mkdir()
    with writing(any_installation) as connection:
        fill_as_released(connection, time.time())

    api = any_installation.serve("--no-worker").client

    moved, dead, gone = (api.get(f"/encounters/{id}").json() for id in ("moved", "dead", "gone"))
    assert [[one["value"] for one in chart["observations"]] for chart in (moved, dead, gone)] == [
        [6.9]
    ] * 3
    assert (moved["age"], moved["diagnoses"], moved["history"][0]["score"]) == (70, [], 1.9)
    assert [(chart["status"], chart["died"]) for chart in (dead, gone)] == [
        ("discharged", True),
        ("discharged", None),
    ]
    rows = api.post("/wards/board", json={"ward": "7A"}).json()["patients"]
    assert {row["id"]: (row["level"], row["overdue"]) for row in rows} == {
        "moved": ("semi-intensive", False),
        "quiet": ("semi-intensive", True),
        "damaged": (None, False),
    }
    later = record(result("sodium", 140), encounter_id="moved")
    assert api.post("/predict/acuity", json=later).json()["critical"] == ["potassium"]
