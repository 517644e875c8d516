"""Training, the cards that it leads to, and the report that draws the same card."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser import MARKUP, check_page, press, rows

CHAPTERS = ["icd9_240-279", "icd9_580-629"]


def upload(page, cohort):
    page.get_by_label("Upload a cohort").set_input_files(sorted(cohort.glob("*.csv")))
    expect(page.locator(".figures strong").first).to_have_text("300")


def train(page, kind, options):
    page.get_by_label("What to train").select_option(kind)
    page.get_by_label("Activate it").select_option("never")
    page.get_by_label("Options, as JSON").fill(options)
    press(page, "Start training")
    return page.locator(".job").first


def test_a_cohort_is_trained_on_compared_activated_and_rolled_back(page, visit, site, cohort):
    visit("training")
    press(page, "Start training")
    expect(page.get_by_role("alert")).to_contain_text("choose a cohort first")
    upload(page, cohort)
    page.get_by_text("More settings").press("Enter")
    train(page, "survival", '{"tree": 20}')
    expect(page.get_by_role("alert")).to_contain_text("is not a known")

    job = train(page, "survival", '{"trees": 20}')

    expect(job.get_by_role("progressbar")).to_be_visible()
    expect(job.get_by_role("status")).to_have_text("Succeeded", timeout=300_000)
    done = site.client.get("/admin/jobs").json()[0]
    for side in ("new", "active"):
        expect(job.locator("tbody tr").first).to_contain_text(
            f"{done['gate'][side]['log_loss']:.3f}"
        )
    check_page(page)

    job.get_by_role("link").press("Enter")
    expect(page.get_by_role("heading", name=f"Survival model {done['version']}")).to_be_visible()
    expect(page.locator("figcaption strong")).to_have_text(
        ["ROC curve", "Precision and recall", "Calibration"]
    )
    expect(rows(page, "Performance by sex")).to_have_count(2)
    expect(rows(page, "Tests by member").first).to_contain_text("heart_rate")
    check_page(page)
    expect(page.locator(".card h2").first).to_contain_text("Synthetic")
    expect(rows(page, "Survival versions").filter(has_text="Synthetic")).to_have_count(1)

    def switch(button, version):
        press(page, button)
        expect(page.get_by_text(f"Survival model {version} is now active")).to_be_visible()
        assert site.client.get("/health/ready").json()["models"]["survival"] == version

    switch(f"Activate survival model {done['version']}", done["version"])
    page.get_by_role("link", name="Try a patient").press("Enter")
    press(page, "Septic shock")
    expect(page.get_by_role("heading", name="Risk of death Synthetic")).to_be_visible()
    page.get_by_role("link", name="Ward board").press("Enter")
    press(page, "Made-up ward")
    expect(page.locator(".board").get_by_text("learnt from synthetic data")).to_have_count(1)
    page.get_by_role("link", name="Models").press("Enter")
    switch("Roll back survival", 1)
    page.get_by_text("History (").press("Enter")
    expect(rows(page, "History").first).to_contain_text("Rolled back")


OMOP = {
    "person.csv": "person_id,gender_concept_id,year_of_birth\n1,8532,1950",
    "visit_occurrence.csv": "visit_occurrence_id,person_id,visit_concept_id,visit_start_datetime\n"
    "10,1,9201,2024-03-01 08:00:00",
    "measurement.csv": "person_id,measurement_concept_id,measurement_datetime,value_as_number\n"
    "1,3023103,2024-03-01 09:00:00,4.1",
}
STAY = {"subject": {"reference": "Patient/a"}, "status": "in-progress", "class": {"code": "IMP"}}
BULK_FHIR = {
    "Patient.ndjson": json.dumps({"resourceType": "Patient", "id": "a", "birthDate": "1950-06-01"}),
    "Encounter.ndjson": json.dumps(
        {"resourceType": "Encounter", "id": "e", "period": {"start": "2024-03-01"}, **STAY}
    ),
}


def choose(page, label, files):
    page.get_by_label(label).set_input_files(
        [
            {"name": n, "mimeType": "text/plain", "buffer": text.encode()}
            for n, text in files.items()
        ]
    )


@pytest.mark.parametrize("files", [OMOP, BULK_FHIR])
def test_a_hospitals_history_is_uploaded_as_it_is_kept(page, visit, files):
    visit("training")

    choose(page, "Upload a cohort", files)

    expect(page.locator(".figures div").first).to_have_text("Stays1")


def test_an_upload_is_read_by_its_column_mapping_and_its_warnings_are_shown(page, visit):
    mapping = '[[patients]]\npatient_id = "who"\nage = "yrs"\ncolumns = { glucose = "lab7" }'
    visit("training")

    choose(page, "Column mapping", {"site.toml": mapping})
    choose(page, "Upload a cohort", {"stays.csv": "who,yrs,lab7\nA,40,7\nB,50,6\n"})

    expect(page.locator(".figures div").first).to_have_text("Stays2")
    expect(page.locator(".notice").filter(has_text="glucose was not read")).to_be_visible()
    check_page(page)


def test_the_starters_cards_give_each_settings_threshold_and_fold_their_sites(page, visit, site):
    settings = site.client.get("/models/survival/1").json()["settings"]

    visit("models/survival/1")

    for name, label in (("emergency", "Emergency"), ("ward", "Ward"), ("icu", "ICU")):
        expect(page.locator(".facts").first).to_contain_text(
            f"{label}: {settings[name]['threshold']:.0%}"
        )
    page.goto("/#/models/acuity/1")
    folded = page.get_by_text("Performance by site (")
    expect(folded).to_be_visible()
    expect(rows(page, "Performance by site")).to_have_count(0)
    folded.press("Enter")
    expect(rows(page, "Performance by site").first).to_be_visible()


def test_a_pas_card_shows_how_its_levels_were_found(page, visit, cohort):
    visit("training")
    upload(page, cohort)
    page.get_by_text("More settings").press("Enter")

    job = train(page, "acuity/pas", json.dumps({"candidates": [CHAPTERS]}))
    expect(job).to_contain_text("Acuity by pas")
    job.get_by_role("link").click(timeout=300_000)

    expect(page.get_by_role("img", name="The k-distance curve")).to_be_visible()
    expect(rows(page, "Candidates").filter(has_text="Chosen")).to_have_count(1)
    expect(rows(page, "The explaining tree").first).to_contain_text("Minimum")
    check_page(page)


def test_a_card_with_next_to_nothing_on_it_is_still_drawn(page, visit):
    page.route(
        "**/models/acuity/1", lambda route: route.fulfill(json={"task": "acuity", "version": 1})
    )

    visit("models/acuity/1")

    expect(page.get_by_text("Not measured")).to_be_visible()


def test_the_report_is_one_file_with_the_evaluations_figures(page, site, cohort, tmp_path):
    named = shutil.copytree(cohort, tmp_path / "named")
    patients = named / "patients.csv"
    patients.write_text(patients.read_text().replace(",north,", f",{MARKUP},"))
    report = tmp_path / "card.html"
    options = "--baseline", "news2", "--by", "ward", "--json", "--report", report
    done = site.installation.run("evaluate", "survival", named, *options)

    page.goto(report.as_uri())

    auroc = json.loads(done.stdout)["auroc"]
    expect(page.locator(".figures strong").first).to_have_text(f"{auroc:.2f}")
    expect(page.locator(".plot")).to_have_count(3)
    expect(rows(page, "Performance by site").filter(has_text=MARKUP)).to_have_count(1)
    compared = json.loads(done.stdout)["baseline"]
    expect(page.get_by_text(compared["verdict"])).to_be_visible()
    expect(rows(page, "Against NEWS2").filter(has_text="AUROC")).to_contain_text(
        f"{compared['baseline']['auroc']:.3f}"
    )
    expect(page.get_by_role("table", name="Performance by ward")).to_contain_text("over NEWS2")
    expect(page.get_by_text("at hour 48 of each stay")).to_be_visible()
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert re.search(r"script-src( 'sha256-[^']+'){2}$", policy)
    check_page(page)


def test_a_report_never_overwrites_a_table(site, cohort):
    table = cohort / "patients.csv"

    done = site.installation.run("evaluate", "survival", cohort, "--report", table, fails=True)

    assert "an .html name" in done.stderr
    assert table.read_text().startswith("patient_id")
