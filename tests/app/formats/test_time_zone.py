"""Times with no zone, with and without WARDCAST_TIMEZONE."""

import json
from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest

from app.cohorts import read_cohort
from app.formats.native import JSON
from app.settings import Settings, read_environment
from models.errors import WardcastError
from models.record import iso
from tests.feeds import bundle, message, observation, obx, patient, read
from tests.records import record, result, starter_model

NEW_YORK = ZoneInfo("America/New_York")


def site(zone):
    return replace(starter_model("acuity").preprocessor, zone=zone)


def in_every_format(zone):
    native = record(result("K", 4, time="2026-07-01T06:00"), encounter_id="V1")
    return [
        JSON.read(json.dumps(native).encode(), site(zone)),
        read(bundle(patient(), observation(effectiveDateTime="2026-07-01T06:00:00")), site(zone)),
        read(message(obx(time="202607010600"), sent_at="202607010700"), site(zone)),
    ]


@pytest.mark.parametrize(
    ("zone", "expected"),
    [(NEW_YORK, ("2026-07-01T10:00:00Z", True)), (None, ("2026-07-01T06:00:00Z", False))],
)
def test_a_time_with_no_zone_is_in_the_sites_or_else_marked(zone, expected):
    found = [(iso(one.times[0]), one.registration.zoned) for one in in_every_format(zone)]

    assert found == [expected] * 3


def test_a_headers_own_offset_outranks_the_sites_zone():
    text = message(obx(time="202607010600"), sent_at="202607010700-0700")

    assert iso(read(text, site(NEW_YORK)).times[0]) == "2026-07-01T13:00:00Z"


# On 2 November 2025, New York's clocks showed 01:00 to 02:00 at 05:00 UTC and again at 06:00.
@pytest.mark.parametrize(
    ("taken", "sent", "expected"),
    [("0130", "0210", "06:30"), ("0150", "0110", "05:50"), ("0105", "0110", "06:05")],
)
def test_in_the_repeated_hour_a_result_is_not_after_its_message(taken, sent, expected):
    text = message(obx(time=f"20251102{taken}"), sent_at=f"20251102{sent}")

    assert iso(read(text, site(NEW_YORK)).times[0]) == f"2025-11-02T{expected}:00Z"


def test_a_cohorts_tables_take_the_zone(tmp_path):
    table = tmp_path / "patients.csv"
    table.write_text("patient_id,age,time,sodium\n1,70,2026-07-01 06:00,140\n")

    cohort = read_cohort([table], Settings(home=tmp_path, timezone="America/New_York"))

    assert iso(cohort.records.time[0]) == "2026-07-01T10:00:00Z"


@pytest.mark.parametrize("name", ["Mars/Olympus", "+01:00", "../zone", "Europe"])
def test_an_unknown_zone_is_refused_by_the_settings_name(monkeypatch, name):
    monkeypatch.setenv("WARDCAST_TIMEZONE", name)

    with pytest.raises(WardcastError, match=r"WARDCAST_TIMEZONE: .* IANA"):
        read_environment(Settings)
