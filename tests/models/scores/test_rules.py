"""Each standard rule, just inside and just outside its edges."""

import pytest

from models.scores.limits import standard_limits
from models.tasks import LEVELS
from tests.records import assess, rules

# NEWS2 gives these 3, 5 and 10 points, and a pulse of 91 and of 111 one and two more.
THREE = {"respiratory_rate": 22, "temperature": 38.5}
FIVE = THREE | {"on_oxygen": 1}
TEN = FIVE | {"spo2": 93, "acvpu": "C"}
TWO_IMPAIRED = {"bilirubin": 2.1, "creatinine": 2.1}


def series(test, *values, every=6):
    return {test: [(every * index, value) for index, value in enumerate(values)]}


def urine(hours, per_hour):
    return series("urine_output", *[per_hour] * hours, every=1)


def edge(test, inside, outside, **others):
    return others | {test: inside}, others | {test: outside}


def change(test, first, inside, outside):
    return series(test, first, inside), series(test, first, outside)


# By rule: its level, and then pairs of patients of whom only the first meets it.
EDGES = {
    "NEWS2 of 5 or more": ["intermediate", edge("heart_rate", 111, 110, **THREE)],
    "NEWS2 of 7 or more": ["semi-intensive", edge("heart_rate", 111, 110, **FIVE)],
    "NEWS2 of 12 or more": ["intensive", edge("heart_rate", 111, 110, **TEN)],
    "rising oxygen need": [
        "intermediate",
        edge("fio2", 35, 34),
        edge("oxygen_flow", 4, 3.5),
        edge("oxygen_flow", 3, 2.5, spo2=93),
        edge("spo2", 93, 94, oxygen_flow=3),
        edge("pf_ratio", 249, 250),
    ],
    "respiratory failure": ["semi-intensive", edge("pf_ratio", 149, 150)],
    "hypoxaemia despite oxygen": [
        "intensive",
        edge("pf_ratio", 99, 100),
        edge("spo2", 88, 89, fio2=60),
        edge("fio2", 60, 59, spo2=88),
        edge("oxygen_flow", 15, 14, spo2=88),
        edge("oxygen_device", "reservoir mask", "face mask", spo2=88),
    ],
    "slow breathing with impaired consciousness": [
        "intensive",
        edge("respiratory_rate", 8, 9, gcs=12),
        edge("gcs", 12, 13, respiratory_rate=8),
        edge("acvpu", "P", "V", respiratory_rate=8),
    ],
    "two impaired organs, or one failed": [
        "intermediate",
        edge("platelets", 99, 100, lactate=2.1),
        edge("inr", 1.6, 1.5, lactate=2.1),
        edge("bilirubin", 2.1, 2, platelets=99),
        edge("creatinine", 2.1, 2, platelets=99),
        edge("lactate", 2.1, 2, platelets=99),
        edge("ph", 7.29, 7.3, platelets=99),
        edge("bicarbonate", 14, 15, platelets=99),
        edge("mean_bp", 69, 70, platelets=99),
        edge("systolic_bp", 89, 90, platelets=99),
        edge("pf_ratio", 249, 250, platelets=99),
        edge("gcs", 14, 15, platelets=99),
        edge("platelets", 49, 50, inr=2),
        edge("bilirubin", 6, 5.9),
        edge("creatinine", 3.5, 3.4),
        edge("gcs", 9, 10),
        edge("lactate", 4, 3.9),
    ],
    "impaired kidneys with acidosis or high potassium": [
        "intermediate",
        edge("creatinine", 2.1, 2, bicarbonate=18),
        edge("bicarbonate", 18, 19, creatinine=2.1),
        edge("creatinine", 2.1, 2, potassium=5.5),
        edge("potassium", 5.5, 5.4, creatinine=2.1),
    ],
    "three impaired organs": ["semi-intensive", edge("platelets", 99, 100, **TWO_IMPAIRED)],
    "multiple organ failure": [
        "intensive",
        edge("platelets", 99, 100, lactate=2.1, **TWO_IMPAIRED),
        edge("platelets", 49, 50, bilirubin=6),
        edge("glucose", 450, 449, potassium=6, sodium=158, heart_rate=131),
    ],
    "shock": [
        "intensive",
        edge("lactate", 4, 3.9, mean_bp=64),
        edge("mean_bp", 64, 65, lactate=4),
        edge("systolic_bp", 90, 91, lactate=4),
    ],
    "fast breathing with a low pressure or saturation": [
        "intermediate",
        edge("respiratory_rate", 21, 20, systolic_bp=100),
        edge("systolic_bp", 100, 101, respiratory_rate=21),
        edge("spo2", 93, 94, respiratory_rate=21),
    ],
    "falling saturation": [
        "intermediate",
        change("spo2", 97, 92, 93),
        change("spo2", 100, 93, 94),
    ],
    "slow pulse with a low pressure": ["intermediate", edge("heart_rate", 45, 46, systolic_bp=100)],
    "fast pulse with a low pressure": [
        "intermediate",
        edge("heart_rate", 111, 110, systolic_bp=100),
        edge("systolic_bp", 100, 101, heart_rate=111),
    ],
    "fast pulse and breathing": [
        "intermediate",
        edge("heart_rate", 111, 110, respiratory_rate=21),
        edge("respiratory_rate", 21, 20, heart_rate=111),
    ],
    "possible arrest": [
        "intensive",
        edge("heart_rate", 0, 5),
        edge("respiratory_rate", 0, 1),
        edge("mean_bp", 0, 10),
        edge("blood_pressure", "0/0", "40/0"),
    ],
    "falling pressure": [
        "intermediate",
        change("systolic_bp", 140, 99, 100),
        change("systolic_bp", 160, 100, 101),
        change("systolic_bp", 170, 109, 110),
        change("systolic_bp", 190, 110, 111),
        (series("systolic_bp", 150, 120, 98, every=3), series("systolic_bp", 150, 120, 98)),
    ],
    "respiratory acidosis": [
        "semi-intensive",
        edge("ph", 7.34, 7.35, paco2=50),
        edge("paco2", 50, 49, ph=7.34),
        edge("venous_ph", 7.29, 7.3, pvco2=59),
    ],
    "raised lactate with NEWS2 of 5 or more": [
        "semi-intensive",
        edge("lactate", 2.1, 2, **FIVE),
        edge("heart_rate", 111, 110, lactate=2.1, **THREE),
    ],
    "raised lactate": ["intermediate", edge("lactate", 2.1, 2)],
    "long prothrombin time": ["intermediate", edge("pt", 30, 29)],
    "low ionised calcium": ["intermediate", edge("ionized_calcium", 0.89, 0.9)],
    "markedly abnormal result": [
        "intermediate",
        edge("heart_rate", 125, 124),
        edge("respiratory_rate", 9, 10),
        edge("temperature", 40, 39.9),
        edge("diastolic_bp", 130, 129),
        edge("diastolic_bp", 120, 119, systolic_bp=180),
        edge("systolic_bp", 180, 179, diastolic_bp=120),
        (series("sodium", 121, 136, every=24), series("sodium", 121, 136, every=25)),
        edge("sodium", 151, 150),
        edge("creatinine", 3, 2.9),
        edge("wbc", 25, 24),
        edge("ph", 7.29, 7.3),
        edge("base_excess", -8, -7),
        edge("anion_gap", 24, 23),
        edge("sodium", 124, 125),
        edge("platelets", 59, 60),
        edge("troponin_i", 0.1, 0.09),
        edge("ck", 5000, 4999),
        edge("ammonia", 100, 99),
        edge("alt", 1000, 999),
        edge("ast", 1000, 999),
        edge("glucose", 54, 55),
        edge("bicarbonate", 15, 16),
        edge("venous_ph", 7.27, 7.28),
        edge("ph", 7.56, 7.55),
        edge("pvco2", 62, 61),
        edge("svo2", 49, 50),
        edge("egfr", 15, 16),
        edge("egfr", "<15", ">60"),
        edge("direct_bilirubin", 5, 4.9),
        edge("lipase", 1000, 999),
        edge("triglycerides", 2000, 1999),
        edge("ck_mb", 25, 24),
    ],
    "severe inflammation": [
        "intermediate",
        edge("procalcitonin", 10, 9.9),
        edge("crp", 300, 299),
        edge("bands_percent", 25, 24),
        edge("ferritin", 10000, 9999),
    ],
    "raised natriuretic peptide with fast breathing": [
        "intermediate",
        edge("bnp", 1000, 999, respiratory_rate=21),
        edge("nt_probnp", 5000, 4999, respiratory_rate=21),
        edge("respiratory_rate", 21, 20, bnp=4500),
    ],
    "low platelets with impaired clotting": [
        "intermediate",
        edge("platelets", 99, 100, inr=1.6),
        edge("inr", 1.6, 1.5, platelets=99),
        edge("fibrinogen", 149, 150, platelets=99),
    ],
    "possible disseminated intravascular coagulation": [
        "semi-intensive",
        edge("platelets", 99, 100, inr=1.6, fibrinogen=149),
        edge("inr", 1.6, 1.5, platelets=99, fibrinogen=149),
        edge("fibrinogen", 149, 150, platelets=99, inr=1.6),
    ],
    "neutropenia with a low temperature and fast pulse": [
        "semi-intensive",
        edge("neutrophils", 0.9, 1, temperature=35.9, heart_rate=101),
        edge("temperature", 35.9, 36, neutrophils=0.9, heart_rate=101),
        edge("heart_rate", 101, 100, neutrophils=0.9, temperature=35.9),
    ],
    "sudden change of pulse": [
        "intermediate",
        change("heart_rate", 75, 115, 114),
        change("heart_rate", 60, 111, 110),
        change("heart_rate", 85, 45, 46),
        change("heart_rate", 110, 50, 51),
        (series("heart_rate", 70, 95, 120, every=3), series("heart_rate", 70, 95, 120)),
    ],
    "rapidly changing sodium": [
        "intermediate",
        change("sodium", 141, 131, 132),
        change("sodium", 150, 134, 135),
        change("sodium", 138, 148, 147),
        (series("sodium", 140, 135, 130, every=12), series("sodium", 140, 135, 130, every=13)),
    ],
    "rapidly falling platelets": [
        "intermediate",
        change("platelets", 190, 90, 91),
        change("platelets", 280, 130, 131),
        change("platelets", 400, 149, 150),
    ],
    "rising troponin": [
        "intermediate",
        change("troponin_i", 0.01, 0.06, 0.059),
        change("troponin_t", 0.008, 0.028, 0.027),
    ],
    "severe acidosis": [
        "semi-intensive",
        edge("ph", 7.24, 7.25),
        edge("base_excess", -12, -11),
        edge("venous_ph", 7.24, 7.25),
        edge("anion_gap", 30, 29),
        edge("bicarbonate", 14, 15, anion_gap=20),
        edge("glucose", 251, 250, bicarbonate=14),
    ],
    "severe rhabdomyolysis or hyperammonaemia": [
        "semi-intensive",
        edge("ck", 40000, 39999),
        edge("ammonia", 200, 199),
    ],
    "acute liver injury": [
        "semi-intensive",
        edge("alt", 1000, 999, inr=1.5),
        edge("inr", 1.5, 1.4, ast=4000),
    ],
    "hyperthermia with impaired consciousness": [
        "intensive",
        edge("gcs", 13, 14, temperature=41),
        edge("temperature", 41, 40.9, acvpu="V"),
    ],
    "falling haemoglobin with a fast pulse or low pressure": [
        "semi-intensive",
        edge("heart_rate", 111, 110, **series("hemoglobin", 13, 11)),
        edge("systolic_bp", 100, 101, **series("hemoglobin", 13, 11)),
    ],
    "rising creatinine": ["intermediate", change("creatinine", 1.1, 1.4, 1.39)],
    "acute kidney injury": [
        "semi-intensive",
        change("creatinine", 0.9, 1.8, 1.79),
        change("creatinine", 3.6, 4.1, 4.09),
        change("creatinine", 3, 4, 3.99),
    ],
    "oliguria": [
        "intermediate",
        (urine(6, 34), urine(6, 35)),
        (urine(6, 34), urine(5, 34)),
        edge("weight", 101, 100, **urine(6, 50)),
    ],
    "severe oliguria": [
        "semi-intensive",
        (urine(12, 20), urine(12, 21)),
        (urine(12, 0), urine(11, 0)),
    ],
    "falling haemoglobin": [
        "intermediate",
        change("hemoglobin", 13.1, 11.1, 11.2),
        change("hematocrit", 42, 36, 36.5),
        (series("hemoglobin", 14, 13, 12, every=12), series("hemoglobin", 14, 13, 12, every=13)),
        (series("hemoglobin", 14, 12, every=30), series("hemoglobin", 12, 14, every=30)),
    ],
    "rapidly falling haemoglobin": [
        "semi-intensive",
        change("hemoglobin", 16, 11, 11.1),
        change("hemoglobin", 12, 9, 9.1),
        change("hemoglobin", 14, 9.9, 10),
    ],
    "fever with neutropenia": [
        "semi-intensive",
        edge("temperature", 38, 37.9, neutrophils=0.9),
        edge("neutrophils", 0.9, 1, temperature=38),
        edge("wbc", 0.9, 1, temperature=38),
        edge("neutrophils_percent", 30, 34, wbc=3, temperature=38),
        edge("temperature", [(0, 39), (12, 37)], [(0, 39), (13, 37)], neutrophils=0.9),
    ],
}


@pytest.mark.parametrize("name", EDGES)
def test_a_rule_sets_its_level_from_its_edge(name):
    level, *pairs = EDGES[name]
    for inside, outside in pairs:
        reply = assess(inside)
        assert rules(reply).get(name) == level, inside
        assert LEVELS.index(reply["level"]) >= LEVELS.index(level)
        assert name not in rules(assess(outside)), outside


# By rule: a diagnosis, and then pairs as above.
DIAGNOSED_EDGES = {
    "bleeding with a fast pulse, low pressure or anaemia": [
        "K92.2",
        edge("heart_rate", 121, 120),
        edge("heart_rate", 101, 100, systolic_bp=100),
        edge("hemoglobin", 7.9, 8, heart_rate=101),
    ],
    "severe hypertension in pregnancy": [
        "Z3A.34",
        edge("systolic_bp", 160, 159),
        edge("diastolic_bp", 110, 109),
    ],
    "asthma with rising carbon dioxide": ["J45.901", edge("paco2", 46, 45, respiratory_rate=21)],
}


@pytest.mark.parametrize("name", DIAGNOSED_EDGES)
def test_a_rule_about_a_diagnosis_needs_it_to_be_current(name):
    code, *pairs = DIAGNOSED_EDGES[name]
    past = [{"code": code, "system": "icd10", "acute": False}]
    for inside, outside in pairs:
        assert rules(assess(inside, code)).get(name) == "semi-intensive", inside
        for reply in (assess(outside, code), assess(inside), assess(inside, diagnoses=past)):
            assert name not in rules(reply)


def test_the_second_saturation_scale_has_its_own_edge():
    low, enough = (assess({"spo2": value}, spo2_scale=2) for value in (83, 84))

    assert rules(low) == {"low saturation on the second scale": "semi-intensive"}
    assert (rules(enough), enough["excused"]) == ({}, ["spo2"])


def test_every_adult_rule_has_its_edges_tested():
    adult = {name for name, rule in standard_limits().rules.items() if rule.ages != "children"}
    apart = {"the laboratory's panic flag", "low saturation on the second scale"}

    assert adult - apart == {*EDGES, *DIAGNOSED_EDGES}


def test_a_reply_lists_the_highest_rule_first_and_each_with_a_source():
    met = assess({"fio2": 40, "potassium": 6.2, "lactate": 5, "mean_bp": 60})["rules"]

    levels = [LEVELS.index(rule["level"]) for rule in met]
    assert levels == sorted(levels, reverse=True)
    assert set(levels) == {1, 2, 3}
    assert all(rule["source"] for rule in met)
