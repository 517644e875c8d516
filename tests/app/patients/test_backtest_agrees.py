"""The same stays, backtested and sent as a live feed, give the same alerts."""

import json
from contextlib import closing

import numpy as np

from app.cohorts import read_cohort
from app.jobs.backtesting import Backtesting
from app.settings import Settings
from app.store.startup import open_database
from models.arrays import owners
from models.evaluation.backtest.follow_up import follow_up
from models.evaluation.backtest.tallies import alerts_by_rules
from models.record import iso
from models.synth import synthesize, write_tables
from models.tasks import SETTINGS

RULES = {
    "survival": ["high_risk", 0.004],
    "news2": [5],
    "wards": {"surgery": {"acuity": ["intermediate"], "news2": [2], "quiet_hours": 4}},
}


def messages(dataset, stay, start, end, event):
    """A record for each moment at which something arrived, until the stay's event or end."""
    records, rows = dataset.records, np.arange(*dataset.records.offsets[stay : stay + 2])
    arrived = records.arrivals()[rows]
    known = [
        (start if one.present_on_admission else one.time, one) for one in records.diagnoses[stay]
    ]
    for moment in sorted({*arrived.tolist(), *(time for time, _ in known if time)}):
        if moment > end or moment >= event:
            return
        observations = [
            dict(
                zip(("code", "unit", "specimen"), records.keys[records.key_index[row]], strict=True)
            )
            | {"value": records.value[row], "time": iso(records.time[row])}
            | ({"value": records.texts[records.key_index[row]]} if records.exclusion[row] else {})
            for row in rows[arrived == moment]
        ]
        yield {
            "encounter_id": dataset.stays.encounter_id[stay],
            "age": records.age[stay],
            "sex": {0: "female", 1: "male"}.get(records.sex[stay]),
            "admitted_at": iso(start),
            "ward": dataset.stays.ward[stay],
            "setting": SETTINGS[int(records.setting[stay])],
            "spo2_scale": 2 if records.spo2_scale[stay] == 2 else None,
            "observations": observations,
            "diagnoses": [
                {"code": one.code, "system": one.system, "acute": one.acute}
                for time, one in known
                if time == moment
            ],
        }


def test_a_live_feed_raises_the_alerts_that_the_backtest_counts(installation, tmp_path):
    hospital, folder = synthesize(200, seed=3, days=1.5), tmp_path / "cohort"
    with_event = ~np.isnan(np.fmin(hospital.stays.icu_at, hospital.stays.died_at))
    write_tables(
        hospital.take(np.r_[np.flatnonzero(with_event)[:5], np.flatnonzero(~with_event)[:7]]),
        folder,
    )
    client = installation.serve("--no-worker").client
    client.put("/admin/alert-rules", json=RULES).raise_for_status()

    settings = Settings(home=installation.home)
    with closing(open_database(settings)) as database, database.read() as connection:
        backtesting = Backtesting.load(connection, settings)
    dataset, scorer = read_cohort([folder], settings, None), backtesting.scorer
    followed, _ = follow_up(dataset, scorer.models)
    scored = scorer.score(dataset.records, followed)
    rules = backtesting.active.site.alert_rules
    raised = alerts_by_rules(scored, dataset.stays.ward[followed.stay], rules)
    ids = dataset.stays.encounter_id[followed.stay][owners(scored.offsets)]
    expected = sorted(zip(ids[raised].tolist(), map(iso, scored.as_of[raised]), strict=True))

    for stay in zip(*followed, strict=True):
        for message in messages(dataset, *stay):
            reply = client.post("/predict/acuity?invalid=skip", json=message)
            assert reply.status_code == 200 or "nothing_usable" in reply.text, reply.text
    # An alert that diagnoses alone raised, on admission, has no `as_of`.
    admitted = dict(zip(dataset.stays.encounter_id, dataset.records.admitted_at, strict=True))
    live = sorted(
        (one["encounter_id"], one["as_of"] or iso(admitted[one["encounter_id"]]))
        for one in client.get("/alerts").json()
    )
    assert len(live) > 15
    assert live == expected
    result = json.loads(installation.run("backtest", folder, "--json").stdout)
    assert result["alert_rules"]["alerts"] == len(live)
