import json

import numpy as np
import pytest

from benchmarks.pas_cohort import REPORTED, WINNER, draw_table, write_table
from models.acuity.pas.clustering import defects
from models.acuity.pas.estimator import Pas
from models.errors import InvalidInputError
from models.tasks import LEVELS
from models.training.plan import Plan

CANDIDATES = (tuple(WINNER),)
UNINFORMATIVE = ("age", "SystolicBP_Max")


def counts(details):
    return list(details["candidates"][details["chosen"]]["counts"].values())


def test_the_command_finds_the_reports_levels_in_a_table_of_its_shape(installation, tmp_path):
    columns = {name.lower(): values for name, values in draw_table()[0].items()}
    options = tmp_path / "options.json"
    options.write_text(json.dumps({"candidates": [WINNER], "features": [*WINNER, "Age"]}))
    path = write_table(columns, tmp_path / "table.csv")
    arguments = "train", "acuity", path, "--method", "pas", "--options", options, "--json"
    card = json.loads(installation.run(*arguments).stdout)

    (entry,) = card["details"]["candidates"]
    figures = {"eps", "counts", "noise", "silhouette", "accuracy", "weighted_error"}
    assert entry.keys() == {"features", "eliminated", *figures}
    assert entry["features"] == [name.lower() for name in WINNER]
    assert entry["eliminated"] is None
    np.testing.assert_allclose(counts(card["details"]), REPORTED, rtol=0.03)
    assert sum(counts(card["details"])) + entry["noise"] == pytest.approx(0.8 * 9948, abs=1)
    assert (card["validated"], card["holds_patient_data"], card["active"]) == (False, True, False)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_new_patients_get_their_planted_level_whatever_the_seed(read_table, seed):
    fitted = Pas(candidates=CANDIDATES, seed=seed).fit(read_table(draw_table(5000, seed)[0]))
    columns, group = draw_table(500, seed + 100)
    assert np.mean(fitted.predict(read_table(columns)) == group) > 0.97


def test_levels_planted_in_vital_signs_are_found_with_no_options(make_records):
    random = np.random.default_rng(0)
    level = random.integers(4, size=600)
    centres = {"heart_rate": (70, 12), "spo2": (99, -2), "lactate": (0.8, 0.6), "wbc": (6, 3)}
    results = [
        {test: base + step * random.normal(n, 0.08) for test, (base, step) in centres.items()}
        for n in level
    ]
    records = make_records([(50, [], values) for values in results])
    model = Pas().fit(records).model_
    votes = model.vote(model.preprocessor.transform(records).cohort)
    np.testing.assert_array_equal(votes.probabilities.argmax(axis=1), level)


@pytest.mark.parametrize(("gap", "transform"), [(0.21, "square root"), (0.4, "log(1+x)")])
def test_a_root_that_cuts_every_cluster_in_two_is_replaced(read_table, gap, transform):
    columns, _ = draw_table(3000)
    random = np.random.default_rng(0)
    # Both chapters then have a gap of 1/3, which only a narrower one in AcuteFreq leaves at four.
    columns["Icd9_240-279"] = columns["Icd9_240-279"].clip(max=9)
    columns["Icd9_280-289"][np.flatnonzero(columns["Icd9_280-289"])[:4]] = 7
    columns["AcuteFreq"] = (random.random(3000) < 0.34) * random.uniform(gap, 1, 3000) ** 2
    details = Pas(candidates=CANDIDATES).fit(read_table(columns)).details_
    assert details["transforms"]["AcuteFreq"] == transform
    assert details["pool"][0]["transform"] in {"square root", "cube root"} - {transform}
    np.testing.assert_allclose(counts(details), REPORTED * 2400 / REPORTED.sum(), atol=10)


def test_the_tree_states_the_reports_rules_in_counts_of_diagnoses(pas):
    rules = pas.details_["tree"]["rules"]
    none, some = "at most 0", "above 0"
    assert [(rule["level"], rule["when"]) for rule in rules] == [
        (level, [f"Icd9_240-279 is {endocrine}", f"Icd9_280-289 is {blood}"])
        for level, endocrine, blood in zip(
            LEVELS, (none, none, some, some), (none, some, none, some), strict=True
        )
    ]
    assert [rule["patients"] for rule in rules] == counts(pas.details_)


def test_the_cards_figures_follow_from_its_confusion_matrix(table):
    costs = ((0, 0, 0, 0), (0, 0, 0, 0), (0, 0, 0, 0), (7, 7, 7, 0))
    details = Pas(candidates=CANDIDATES, features=UNINFORMATIVE, costs=costs).fit(table).details_
    (entry,), confusion = details["candidates"], np.array(details["confusion"])
    assert 590 < confusion.sum() <= details["split"]["test"] == 600
    assert entry["accuracy"] == confusion.trace() / confusion.sum() < 0.6
    assert entry["weighted_error"] == pytest.approx(7 * confusion[3, :3].sum() / confusion.sum())


def test_the_curve_is_thinned_and_rises_through_the_knee(pas):
    curve = pas.details_["k_distance"]
    assert curve["k"] == 8
    assert 50 < len(curve["share"]) == len(curve["distance"]) <= 200
    assert (curve["share"][0], curve["share"][-1]) == (0, 1)
    assert curve["distance"] == sorted(curve["distance"])
    assert curve["distance"][0] < curve["knee"] < curve["distance"][-1]


def test_the_order_of_the_clusters_can_be_overridden(pas, table):
    order = ("intermediate", "minimum", "semi-intensive", "intensive")
    first, second, *rest = counts(pas.details_)
    details = Pas(candidates=CANDIDATES, order=order).fit(table).details_
    assert counts(details) == [second, first, *rest]


def test_labels_change_nothing(pas, table):
    labelled = Pas(candidates=CANDIDATES).fit(table, np.arange(len(table)) % 4.0)
    assert labelled.details_ == pas.details_


@pytest.mark.parametrize(
    ("sizes", "noise", "defect"),
    [
        ([9000, 300, 500, 200], 0, "lower two levels hold 93%"),
        ([5000, 9, 4000, 991], 0, "intermediate holds only 0.09%"),
        (REPORTED, 63, "much noise: 0.8%"),
    ],
)
def test_what_the_report_eliminated_has_a_defect_and_its_winner_has_none(sizes, noise, defect):
    assert defect in defects(np.array(sizes), noise)
    assert defects(REPORTED, 5) is None


def test_a_lopsided_candidate_is_kept_only_if_every_other_has_a_defect(table):
    lopsided = ("age", "Icd9_140-239", "Icd9_280-289")
    fitted = Pas(candidates=(lopsided, ("Temperature_Std",) * 2, *CANDIDATES)).fit(table)
    first, *_, last = fitted.details_["candidates"]
    assert "lopsided" in first["eliminated"]
    assert (last["eliminated"], fitted.details_["chosen"], fitted.model_.caveat) == (None, 2, None)

    model = Pas(candidates=(lopsided,)).fit(table).model_
    first = model.preprocessor.transform(table.take(np.arange(1))).cohort
    reply = next(model.answers(first).fields())
    assert "lopsided" in reply["warnings"][1]


def test_without_four_clusters_training_says_what_each_candidate_gave(read_table):
    records = read_table(
        {"age": np.full(200, 50), "a": np.arange(200) % 2, "b": np.arange(200) % 3}
    )
    with pytest.raises(InvalidInputError, match=r"\[age\].* gives 1,.*\[a, b\].* gives 6,"):
        Pas(candidates=(("age",), ("a", "b"))).fit(records)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (49, {}, "needs 50 patients"),
        (60, {}, "features that differ"),
        (60, {"features": ("age", "pulse_max")}, r"no feature 'pulse_max'.*options.features\[1\]"),
        (60, {"features": ("sodium_std",)}, "no training patient has a value of sodium_std"),
    ],
)
def test_an_unusable_cohort_is_refused(make_records, size, options, message):
    with pytest.raises(InvalidInputError, match=message):
        Pas(**options).fit(make_records([(50, [], {"sodium": 140})] * size))


@pytest.mark.parametrize(
    "options",
    [{"candidates": [[]]}, {"order": ["minimum"] * 4}, {"costs": [[1] * 4] * 4}, {"costs": [[0]]}],
)
def test_bad_options_are_named(options):
    with pytest.raises(InvalidInputError, match=f"options.{next(iter(options))}"):
        Plan.of("acuity", "pas", options)
