from playwright.sync_api import expect

from tests.browser import MARKUP, check_page, rows
from tests.installation import eventually
from tests.records import at, result


def record(number):
    results = {"heart_rate": 70 + number, MARKUP: 1}
    observations = [{"code": code, "value": value} for code, value in results.items()]
    # A value in mmol/L, sent as mg/dL.
    observations.append({"code": "glucose", "value": 5 + number / 20, "unit": "mg/dL"})
    return {"age": 70, "encounter_id": f"watched-{number}", "observations": observations}


def test_monitoring_shows_performance_drift_and_alarms(page, visit, site):
    api, records = site.client, list(map(record, range(60)))
    api.post("/predict/survival/batch?invalid=skip", json={"records": records})
    on_day_6 = {"admitted_at": at(0), "observations": [result("heart_rate", 90, hour=130)]}
    late = [on_day_6 | {"age": 70, "encounter_id": f"late-{number}"} for number in range(10)]
    api.post("/predict/survival/batch", json={"records": late})
    for number, body in enumerate(late):
        api.post("/outcomes", json={"encounter_id": body["encounter_id"], "died": number < 3})
    for number, body in enumerate(records):
        api.post("/outcomes", json={"encounter_id": body["encounter_id"], "died": number >= 45})
    eventually(lambda: api.get("/admin/monitoring").json()["alarms"])

    visit("monitoring")

    expect(page.get_by_text("Survival alarm:").first.locator("..")).to_contain_text("glucose")
    expect(rows(page, "Performance by month")).to_contain_text(["25%"])
    expect(rows(page, "Performance by time in the stay")).to_contain_text(["Days 5 to 7"])
    expect(rows(page, "Drift by test").first).to_contain_text("Glucose Alarm")
    expect(rows(page, "Codes not used").filter(has_text=MARKUP)).to_have_count(1)
    page.get_by_role("combobox", name="Test to chart").select_option(label="Heart rate")
    expect(page.get_by_role("img", name="Values, in /min")).to_be_visible()
    check_page(page)
    page.get_by_role("radio", name="Survival").press("ArrowRight")
    expect(page.get_by_text("No outcomes yet")).to_be_visible()
