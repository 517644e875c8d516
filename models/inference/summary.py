"""A record's answer, with none of a reply's details."""

from math import isnan

from msgspec import Struct

from models.cohort.preprocessing import Preprocessed, Preprocessor
from models.inference.model import Answers
from models.record import Records


class Summary(Struct, gc=False):
    """What is stored of an answer, and what alerts go by."""

    as_of: float | None
    # The risk of death, or the acuity score.
    score: float
    # 1 for a high risk, or an index into LEVELS.
    level: int


def summarize(
    preprocessor: Preprocessor, records: Records, preprocessed: Preprocessed, answers: Answers
) -> list[Summary | None]:
    """Each record's summary, or None if `predict` refuses it even with bad values skipped."""
    scorable = preprocessor.can_score(records, preprocessed.cohort)
    columns = scorable, preprocessed.as_of, answers.score, answers.level
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [
        Summary(None if isnan(as_of) else as_of, score, level) if is_scorable else None
        for is_scorable, as_of, score, level in rows
    ]
