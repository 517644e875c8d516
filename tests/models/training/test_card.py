import json
from dataclasses import replace
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from app.cli.output import print_figures
from models.arrays import owners
from models.cohort import Options, select_labelled
from models.evaluation import evaluate, measure
from models.inference.predict import predict
from models.synth import synthesize
from models.training.card import write_card
from models.training.train import Plan, train
from tests.records import columns, record, result

OPTIONS = {
    "orcu": ("survival", {"trees": 10}),
    "orcu-paper": ("survival", {"learner": "bayes", "most_clusters": 2, "parallel": False}),
    "knn": ("acuity", {}),
    "pas": ("acuity", {}),
}
TRAIN, TEST = synthesize(500, seed=1), synthesize(300, seed=2)


@cache
def trained(method):
    task, options = OPTIONS[method]
    artifact = train(Plan.of(task, method, options), TRAIN)
    return artifact, artifact.open(method)


@cache
def report(method):
    artifact, model = trained(method)
    return evaluate(model, TEST, Options(), artifact.fingerprints)


def row(rows, name):
    return next(entry for entry in rows if entry["group"] == name)


@pytest.mark.parametrize("method", OPTIONS)
def test_evaluate_gives_what_the_card_gives_in_strict_json(method):
    card, measured = trained(method)[0].card, report(method)
    json.dumps([card, measured], allow_nan=False)
    extra = {"at", "data", "population", "warnings"}
    assert measured.keys() - extra == card["performance"].keys() - {"measured_on"}
    for performance in (card["performance"], measured):
        assert all(performance["by_what_was_sent"].values())
        assert list(performance["subgroups"]) == ["sex", "age", "site"]
        for rows in performance["subgroups"].values():
            assert sum(group["patients"] for group in rows) == performance["patients"]


@pytest.mark.parametrize("method", OPTIONS)
def test_each_source_attribute_is_answered_or_left_to_the_hospital(method):
    card = trained(method)[0].card
    attributes = card["source_attributes"]
    sections = [int(entry["paragraph"][0]) for entry in attributes]
    assert np.bincount(sections)[1:].tolist() == [4, 4, 2, 4, 2, 4, 5, 4, 2]
    for entry in attributes:
        assert entry["answer"] or entry["see"]
        for path in entry["see"]:
            assert reduce(getitem, path.split("."), card) is not None


@pytest.mark.parametrize("method", OPTIONS)
def test_the_card_tells_truly_whether_sex_is_read(method):
    # Sex predicts death here, so a method that can read it will.
    task, options = OPTIONS[method]
    dataset = replace(TRAIN, records=replace(TRAIN.records, sex=TRAIN.stays.died.copy()))
    artifact = train(Plan.of(task, method, options, holdout=0), dataset)
    model = artifact.open(method)
    (attribute,) = (
        entry for entry in artifact.card["source_attributes"] if entry["paragraph"] == "4(ii)"
    )
    cohort = model.preprocessor.transform(TEST.records).cohort
    women, men = (model.score(replace(cohort, sex=np.full(len(cohort), sex))) for sex in (0.0, 1.0))
    reads_sex = not np.array_equal(women.answer, men.answer)
    assert reads_sex == (method == "orcu")
    assert ("reads age and sex" if reads_sex else "does not read sex") in attribute["answer"]


def test_a_handful_of_held_out_patients_gives_no_figures():
    model = trained("orcu")[1]
    card = write_card(model, Options(), TRAIN, measure(model, TEST.take(np.arange(9))), {})
    (validity,) = (entry for entry in card["source_attributes"] if entry["paragraph"] == "7(i)")
    assert (card["performance"], validity["filled_by"], validity["see"]) == (None, "hospital", [])
    assert "unknown" in card["limits"][-1]


def test_the_label_follows_the_option_death():
    card = write_card(trained("orcu")[1], Options(death="any"), TRAIN, None, {})
    assert "any later time" in card["label"]
    assert card["label"] in card["intended_use"]


def test_a_subgroups_figures_are_those_of_its_patients_alone():
    women = TEST.take(np.flatnonzero(TEST.records.sex == 0))
    alone = evaluate(trained("orcu")[1], women, Options())
    measured = row(report("orcu")["subgroups"]["sex"], "female")
    assert {"patients", "auroc", "intervals"} <= measured.keys()
    assert measured == {"group": "female"} | {
        name: alone[name] for name in measured.keys() - {"group"}
    }


def test_the_first_hours_are_measured_as_if_the_rest_had_not_happened():
    early = evaluate(trained("orcu")[1], TEST, Options(hours=6))
    measured = row(report("orcu")["by_what_was_sent"]["views"], "first 6 hours")
    assert (measured["patients"], measured["brier"]) == (early["patients"], early["brier"])


def test_a_cohort_without_times_claims_nothing_of_its_first_hours():
    untimed = replace(TEST, records=replace(TEST.records, time=TEST.records.time * np.nan))
    views = evaluate(trained("knn")[1], untimed, Options())["by_what_was_sent"]["views"]
    assert [view["group"] for view in views] == ["whole stay", "one draw", "some tests"]


def test_a_members_row_is_what_callers_get_who_send_its_tests():
    artifact, model = trained("orcu")
    member, dataset = artifact.card["members"][-1], select_labelled(TEST, "survival", Options())
    cohort, preprocessor = model.preprocessor.transform(dataset.records).cohort, model.preprocessor
    last = [{} for _ in range(len(cohort))]
    for stay, test, value in zip(owners(cohort.offsets), cohort.test, cohort.value, strict=True):
        if (name := preprocessor.tests[test]) in member["tests"]:
            last[stay][name] = result(name, float(value), preprocessor.units[test])
    tested = [stay for stay, results in enumerate(last) if results]
    records = columns(*(record(*last[stay].values()) for stay in tested))
    records = replace(records, age=cohort.age[tested], sex=cohort.sex[tested])
    replies = predict(model, records, skip_invalid=False)

    measured = row(report("orcu")["by_what_was_sent"]["members"], member["name"])
    risks = [reply["mortality_risk"] for reply in replies]
    assert measured["auroc"] == pytest.approx(roc_auc_score(dataset.stays.died[tested], risks))
    completeness = np.mean([reply["completeness"] for reply in replies])
    assert measured["completeness"] == pytest.approx(completeness, abs=1e-3)


def test_each_whole_stay_is_in_its_band_and_no_stay_is_there_twice():
    preprocessor = trained("orcu")[1].preprocessor
    records = select_labelled(TEST, "survival", Options()).records
    completeness = preprocessor.completeness(preprocessor.transform(records).cohort).round(3)
    bands = report("orcu")["by_what_was_sent"]["completeness"]
    assert [band["from"] for band in bands] == [0, 0.2, 0.4, 0.6, 0.8]
    whole_stays = np.histogram(completeness, [0, 0.2, 0.4, 0.6, 0.8, 1])[0]
    assert whole_stays.sum() == len(records)
    assert (whole_stays <= [band["patients"] for band in bands]).all()
    assert max(band["patients"] for band in bands) <= len(TEST)


def test_evaluating_on_the_training_stays_brings_a_warning():
    artifact, model = trained("knn")
    (warning,) = evaluate(model, TRAIN, Options(), artifact.fingerprints)["warnings"]
    assert "100%" in warning
    assert report("knn")["warnings"] == []


@pytest.mark.parametrize(("method", "figure"), [("orcu", "brier"), ("knn", "accuracy")])
def test_the_plain_report_gives_figures_with_intervals_and_no_json(method, figure, capsys):
    measured = report(method)
    print_figures("Performance", measured)
    printed, (low, high) = capsys.readouterr().out, measured["intervals"][figure]
    assert f"{measured[figure]:.3f} ({low:.3f} to {high:.3f})" in printed
    assert "first 6 hours" in printed
    assert not set("{}[]_") & set(printed)
