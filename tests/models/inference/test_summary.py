import pytest

from models.inference.predict import predict
from models.inference.summary import Summary, summarize
from models.tasks import LEVELS
from tests.records import START, WELL, columns, patient, starter_model


@pytest.mark.parametrize("task", ["survival", "acuity"])
def test_a_summary_has_the_replys_answer_and_is_none_for_a_refused_record(task):
    shock = {"systolic_bp": [(2, 60)], "lactate": [(1, 12)], "gcs": [(1, 3)], "spo2": [(1, 900)]}
    records = columns(
        patient(WELL), patient(shock, age=85), patient(WELL, age=5), patient({"spo2": 900})
    )
    model = starter_model(task)
    replies = predict(model, records, skip_invalid=True)
    preprocessed = model.preprocessor.transform(records)
    answers = model.answers(preprocessed.cohort)
    well, ill, child, unusable = summarize(model.preprocessor, records, preprocessed, answers)

    field = "mortality_risk" if task == "survival" else "score"
    assert well == Summary(None, replies[0][field], 0)
    top = 1 if task == "survival" else LEVELS.index("intensive")
    assert ill == Summary(START.timestamp() + 7200, replies[1][field], top)
    assert child is unusable is None
