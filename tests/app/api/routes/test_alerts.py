import pytest

from app.store.credentials import keys
from tests.installation import Installation
from tests.records import WELL, patient
from tests.stored import writing

ILL = {"potassium": 6.6}
SHOCK = {"systolic_bp": 60, "lactate": 12, "gcs": 3}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("alerts")) as installation:
        yield installation.serve("--no-worker")


def key_for(site, name, *wards):
    with writing(site.installation) as connection:
        return {"Authorization": f"Bearer {keys.add(connection, name, ['view'], list(wards))}"}


def admit(site, id, values, ward, task="acuity", **more):
    """The encounter's alerts after this record."""
    sent = patient(values, encounter_id=id, ward=ward, **more)
    site.client.post(f"/predict/{task}", json=sent).raise_for_status()
    return site.client.get("/alerts", params={"encounter_id": id}).json()


@pytest.mark.parametrize("task", ["survival", "acuity"])
def test_one_message_that_meets_several_rules_raises_one_alert_that_names_them(site, task):
    (alert,) = admit(site, f"shock-{task}", SHOCK, "1A", task, age=85)

    assert alert["triggers"] == ["semi-intensive", "intensive", "high_risk"]
    assert alert["reason"].startswith("Needs intensive care. High risk of death. Critical: ")
    assert "Lactate 12 mmol/L" in alert["reason"]


def test_an_alert_is_on_the_board_until_its_first_acknowledgement_which_stands(site):
    (alert,), api, nurse = admit(site, "seen", ILL, "2A"), site.client, key_for(site, "desk", "2a")
    path = f"/alerts/{alert['id']}/acknowledge"

    def shown():
        (row,) = api.post("/wards/board", json={"ward": "2A"}).json()["patients"]
        listed = api.get("/alerts?open=true", headers=nurse).json()
        return row["alerts"], api.get("/encounters/seen").json()["alerts"], listed

    assert shown() == ([alert],) * 3
    first = api.post(path, headers=nurse, json={"acknowledged_by": "the charge nurse"}).json()
    assert first["acknowledged_by"] == "the charge nurse"
    assert api.post(path).json() == first
    assert shown() == ([],) * 3
    trail = api.get("/admin/audit?actor=desk&encounter_id=seen").json()
    assert [entry["action"] for entry in trail] == ["acknowledge", "read"]


def test_a_key_reaches_the_alerts_of_those_who_are_on_its_wards_or_left_from_them(site):
    (alert,), api = admit(site, "moved", ILL, "3A"), site.client
    old, new = key_for(site, "old", "3A"), key_for(site, "new", "3b")
    admit(site, "moved", {"potassium": 6.7}, "3B")
    api.post("/encounters/moved/end").raise_for_status()
    path = f"/alerts/{alert['id']}/acknowledge"

    assert api.get("/alerts", headers=old).json() == []
    assert api.get("/alerts?ward=3B", headers=old).status_code == 403
    assert api.post(path, headers=old).status_code == 404
    assert [(one["id"], one["open"]) for one in api.get("/alerts", headers=new).json()] == [
        (alert["id"], False)
    ]
    assert api.post(path, headers=new).json()["acknowledged_by"] == "new"


def test_alerts_come_in_pages_the_newest_first(site):
    ids = [admit(site, f"page-{number}", ILL, "4A")[0]["id"] for number in range(3)]

    def page(**more):
        found = site.client.get("/alerts", params={"ward": "4A", "limit": 2} | more).json()
        return [alert["id"] for alert in found]

    assert page() + page(before=ids[1]) == ids[::-1]


def test_a_wards_own_rules_apply_at_once_and_come_back_as_they_were_put(site):
    wards = {"5A": {"acuity": [], "survival": [], "news2": [3]}}
    site.client.put("/admin/alert-rules", json={"wards": wards}).raise_for_status()

    assert site.client.get("/admin/alert-rules").json()["wards"] == wards
    assert admit(site, "own-1", ILL, "5A") == []
    (alert,) = admit(site, "own-2", WELL | {"respiratory_rate": 25}, "5A", "survival")
    assert (alert["triggers"], alert["news2"]) == (["news2>=3"], 3)


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ({"survival": [30]}, "high_risk, or a risk above 0 and up to 1 (survival[0])"),
        ({"wards": {"A": {"acuity": ["high"]}}}, "semi-intensive, intensive, or a score"),
        ({"wards": {"A": {}, "a": {}}}, "give each ward once"),
        ({"quiet": 3}, "quiet_hours"),
    ],
)
def test_bad_rules_are_refused_with_what_is_accepted(site, rules, said):
    response = site.client.put("/admin/alert-rules", json=rules)

    assert response.status_code == 422
    assert said in response.json()["detail"]
