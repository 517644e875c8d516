"""What the service does when its database is down or busy."""

import secrets
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from app.formats.examples import LAB_PANEL
from tests.installation import Installation, eventually
from tests.postgres import Cluster
from tests.retraining import cohort, ended, in_training, retrain, upload, versions

MARKER = "8675309"
RECORDED = LAB_PANEL | {"encounter_id": MARKER}


def test_predictions_go_on_without_postgresql_and_all_recovers_unaided(tmp_path):
    with Cluster() as cluster, Installation(tmp_path) as installation:
        installation.env["WARDCAST_DATABASE_URL"] = cluster.new_database()
        installation.env["WARDCAST_ADMIN_KEY"] = secrets.token_hex(32)
        known = {"Authorization": f"Bearer {installation.run('keys', 'add', 'ehr').stdout.strip()}"}
        client = installation.serve().client
        dataset = upload(client, cohort())
        job = retrain(client, dataset, options={"trees": 150}, activate="never")
        in_training(client, job)

        cluster.stop()
        eventually(lambda: "serving from memory" in installation.logs)
        assert client.post("/predict/survival", json=LAB_PANEL, headers=known).status_code == 200
        assert client.get("/health/ready").status_code == 200
        for refused in (
            client.post("/predict/survival", json=LAB_PANEL, headers={"Authorization": "Bearer x"}),
            client.post("/predict/survival", json=RECORDED),
            client.get("/admin/jobs"),
            client.post("/admin/retrain", json={"task": "survival", "dataset": dataset}),
            client.post("/admin/datasets", files={"file": cohort(60)}),
            client.post("/admin/models/survival/rollback"),
        ):
            assert refused.status_code == 503, refused.text

        cluster.start()
        assert client.post("/predict/survival", json=RECORDED).status_code == 200
        interrupted = ended(client, job)
        assert (interrupted["status"], interrupted["attempts"]) == ("succeeded", 1)
        assert ended(client, retrain(client, dataset, activate="never"))["status"] == "succeeded"
        assert versions(client) == {1: True, 2: False, 3: False}
        assert MARKER not in installation.logs


def test_a_large_upload_on_sqlite_holds_up_no_other_write(installation):
    client = installation.serve("--no-worker").client
    # Ids do not compress, and so make many chunks of a file that is quickly read.
    ids = np.random.default_rng(0).bytes(50_000 * 100).hex("\n", 100).split()
    table = ("patient_id,age,sodium\n" + "".join(f"{id},70,140\n" for id in ids)).encode()
    waits = []

    with ThreadPoolExecutor() as threads:
        uploading = threads.submit(upload, client, table)
        while not uploading.done():
            began = time.monotonic()
            client.post("/predict/survival", json=RECORDED).raise_for_status()
            waits.append(time.monotonic() - began)
            time.sleep(0.02)

    assert client.get(f"/admin/datasets/{uploading.result()}").json()["stays"] == 50_000
    # The file's size leaves out the pages that are still in the write-ahead log.
    with closing(sqlite3.connect(installation.home / "wardcast.db")) as database:
        size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        assert database.execute(size).fetchone()[0] > 16 * 2**20
    assert max(waits) < 3
