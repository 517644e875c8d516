"""`--baseline` and `--by`, from a site's files to the figures."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from app.cli.output import print_report
from models.cohort import Options
from models.cohort.selection import END
from models.errors import InvalidInputError
from models.evaluation import evaluate
from models.evaluation.comparisons import Comparisons
from models.readers import read_dataset
from tests.records import starter_model

STAYS = 120
RANDOM = np.random.default_rng(0)
DIED = np.arange(STAYS) % 3 == 0
PULSE = (85 + 25 * DIED + RANDOM.normal(0, 15, STAYS)).round().clip(55, 160)
NOISE = RANDOM.normal(size=STAYS).round(2)
START, LATER = "2025-03-01T08:00Z", "2025-03-04T08:00Z"


@pytest.fixture
def run(tmp_path):
    """Evaluates a starter model on patients with a pulse and these other columns."""

    def run(baseline=None, by=(), hours=48, task="survival", files=None, **columns):
        base = {"patient_id": range(STAYS), "age": [70] * STAYS, "admitted_at": [START] * STAYS}
        columns = base | {"died": DIED * 1, "heart_rate": PULSE} | columns
        rows = [columns, *zip(*columns.values(), strict=True)]
        files = {"patients.csv": "\n".join(",".join(map(str, row)) for row in rows)} | (files or {})
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        tables = [tmp_path / name for name in files if name.endswith(".csv")]
        mapping = tmp_path / "map.toml" if "map.toml" in files else None
        comparisons = Comparisons(baseline, by)
        dataset = read_dataset(tables, tmp_path / "scratch", mapping, named=comparisons.named)
        model = starter_model(task)
        answers = model.answers(model.preprocessor.transform(dataset.records).cohort).score
        return evaluate(model, dataset, Options(hours=hours), b"", comparisons), answers

    return run


def test_both_are_measured_on_the_stays_that_have_the_baseline(run):
    has = np.arange(STAYS) >= 20
    report, risk = run("mortality score", **{"Mortality Score": np.where(has, NOISE + DIED, "NA")})

    compared, theirs = report["baseline"], (NOISE + DIED)[has]
    assert (report["patients"], compared["patients"], compared["lacking"]) == (120, 100, 20)
    for figure, expected in (("auroc", roc_auc_score), ("auprc", average_precision_score)):
        ours, own = expected(DIED[has], risk[has]), expected(DIED[has], theirs)
        assert compared["baseline"][figure] == pytest.approx(own)
        assert compared["difference"][figure] == pytest.approx(ours - own)


def test_the_interval_is_paired(run):
    _, risk = run()
    compared = run("near", near=risk * (1 + NOISE / 100))[0]["baseline"]

    low, high = compared["intervals"]["difference"]["auroc"]
    assert high - low < 0.2 * np.ptp(compared["intervals"]["model"]["auroc"])
    assert compared["better"] is None
    assert compared["verdict"].startswith("The data cannot tell")


@pytest.mark.parametrize(
    ("score", "better", "lower_is_worse"),
    [(NOISE + 4 * DIED, "baseline", False), (NOISE - 4 * DIED, "baseline", True)],
)
def test_a_better_column_wins_in_either_direction(run, score, better, lower_is_worse):
    compared = run("own", own=score)[0]["baseline"]

    assert (compared["better"], compared["lower_is_worse"]) == (better, lower_is_worse)
    assert compared["verdict"].startswith("own ranks patients better than the model")


def test_the_model_beats_noise(run):
    assert run("own", own=NOISE)[0]["baseline"]["better"] == "model"


def test_four_deaths_give_no_verdict(run):
    compared = run("own", own=np.where(np.arange(STAYS) < 12, -NOISE, ""))[0]["baseline"]

    assert (compared["patients"], compared["difference"], compared["better"]) == (12, None, None)


def test_a_baseline_is_no_input_and_a_grouping_changes_no_answer(run):
    lactate = {"Lactate (mmol/L)": 1 + 6 * DIED}
    without, given = run()[0]["brier"], run(**lactate)[0]["brier"]

    assert given != without
    assert run("lactate", **lactate)[0]["brier"] == without
    assert run(by=["lactate"], **lactate)[0]["brier"] == given


def test_a_mapping_neither_hides_a_column_nor_gives_the_baseline_to_the_model(run):
    mapping = '[[patients]]\nfile = "patients.csv"\ncolumns = { "lactate (mmol/L)" = "LAC" }\n'
    columns = {"LAC": 1 + 6 * DIED, "team": ["red", "blue"] * 60}

    report, _ = run("LAC", ["team"], files={"map.toml": mapping}, **columns)

    assert report["baseline"]["baseline"]["auroc"] == 1
    assert report["brier"] == run()[0]["brier"]
    assert [row["group"] for row in report["subgroups"]["team"]] == ["blue", "red"]


def test_news2_is_the_charts_and_a_stay_with_no_vital_sign_lacks_it(run):
    has = np.arange(STAYS) >= 30
    columns = {"heart_rate": np.where(has, PULSE, ""), "sodium (mmol/L)": [140] * STAYS}

    compared = run("news2", **columns)[0]["baseline"]

    points = np.digitize(PULSE, [91, 111, 131])
    assert compared["baseline"]["auroc"] == pytest.approx(roc_auc_score(DIED[has], points[has]))
    assert (compared["lacking"], compared["incomplete"]) == (30, 90)


@pytest.mark.parametrize("baseline", ["EWS", "news2"])
def test_a_baseline_knows_nothing_after_the_moment(run, baseline):
    rows = [
        f"{stay},{code},{value},,{time}"
        for stay, died in enumerate(DIED)
        for code in ("EWS", "respiratory_rate")
        for time, value in ((LATER, 35 if died else 16), (START, 16))
    ]
    files = {"observations.csv": "\n".join(["patient_id,code,value,unit,time", *rows])}

    early, late = (
        run(baseline, hours=h, files=files, heart_rate=[70] * STAYS)[0] for h in (48, END)
    )

    assert (early["at"], early["baseline"]["baseline"]["auroc"]) == (48, 0.5)
    assert (late["at"], late["baseline"]["baseline"]["auroc"]) == ("end", 1)


def test_acuity_is_compared_over_the_boundaries_between_levels(run):
    level = np.arange(STAYS) % 3
    names = np.array(["minimum", "intermediate", "intensive"])[level]

    compared = run("own", task="acuity", acuity=names, own=NOISE + level)[0]["baseline"]

    expected = np.mean([roc_auc_score(level >= cut, NOISE + level) for cut in (1, 2)])
    assert compared["baseline"]["auroc"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (
            range(120),
            {"under 30": 30, "30 to under 60": 30, "60 to under 90": 30, "90 and over": 30},
        ),
        (["1", "1.0", "2", ""] * 30, {"1": 60, "2": 30, "unknown": 30}),
        (["<65", "65+"] * 60, {"65+": 60, "<65": 60}),
        (["a"] * 70 + ["b"] * 41 + ["rare"] * 9, {"a and others": 79, "b": 41}),
        ([f"note {number}" for number in range(120)], {}),
    ],
)
def test_any_column_makes_groups_of_ten_or_more(run, cells, groups):
    report, _ = run(by=["kind"], kind=cells)

    assert {row["group"]: row["patients"] for row in report["subgroups"]["kind"]} == groups
    assert bool(report["warnings"]) == (not groups)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"baseline": "apace"}, "no column 'apace': give news2, sofa or one of apache, .*team"),
        ({"by": ["teem"]}, "no column 'teem': give one of team, .*apache"),
        ({"baseline": "team"}, "most cells of team are not"),
        ({"baseline": "died"}, "the outcome itself"),
    ],
)
def test_a_column_that_cannot_serve_is_refused_with_the_cause(run, asked, cause):
    with pytest.raises(InvalidInputError, match=cause):
        run(**asked, apache=NOISE, team=["red"] * STAYS)


def test_stays_that_ended_before_the_moment_are_counted_in_a_warning(run):
    left = [LATER] * 100 + ["2025-03-02T08:00Z"] * 20

    [warning] = run(discharged_at=left)[0]["warnings"]

    assert warning.startswith("20 of 120 stays had ended by hour 48")


def test_the_terminal_gives_results_before_exclusions(run, capsys):
    report, _ = run("news2", ["team"], team=["red", "blue"] * 60, remark=["fine"] * STAYS)

    print_report(report["data"], report)

    printed = capsys.readouterr().out
    parts = "at hour 48", report["baseline"]["verdict"], "blue", "Left out"
    places = [printed.index(part) for part in parts]
    assert places == sorted(places)


def test_physionets_scores_are_columns_and_minus_one_is_unknown(tmp_path):
    header = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death"
    outcomes = [f"{n},10,{-1 if n < 3 else 9 * (n % 2)},5,-1,{n % 2}" for n in range(15)]
    (tmp_path / "Outcomes-a.txt").write_text("\n".join([header, *outcomes]))
    for n in range(15):
        stay = f"Time,Parameter,Value\n00:00,RecordID,{n}\n00:00,Age,60\n01:00,HR,{70 + n}\n"
        (tmp_path / f"{n}.txt").write_text(stay)
    comparisons = Comparisons("SOFA")

    dataset = read_dataset([tmp_path], tmp_path / "scratch", named=comparisons.named)
    compared = evaluate(starter_model("survival"), dataset, Options(), b"", comparisons)["baseline"]

    assert not compared["computed"]
    assert (compared["lacking"], compared["baseline"]["auroc"]) == (3, 1)
