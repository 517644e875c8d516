"""Turns records into replies, for every transport."""

from collections.abc import Iterable, Iterator
from typing import cast

from models.cohort import Preprocessor
from models.cohort.ignored import IgnoredReport
from models.errors import ErrorDetail, InvalidInputError
from models.inference.explanation import drivers
from models.inference.late import late_warning
from models.inference.model import Model
from models.inference.reply import Reply
from models.record import Records, iso
from models.record.times import HOUR
from models.record.validation import MAX_ERRORS

_INVALID = ("bad_value", "bad_unit")


def predict(
    model: Model, records: Records, skip_invalid: bool, explain: bool = False
) -> list[Reply | InvalidInputError]:
    """A reply for each record, or the error that refuses it."""
    report = IgnoredReport(model.preprocessor, records)
    return list(predict_from(model, report, skip_invalid, explain))


def predict_from(
    model: Model,
    report: IgnoredReport,
    skip_invalid: bool,
    explain: bool,
    fields: Iterable[object] | None = None,
) -> Iterator[Reply | InvalidInputError]:
    """The same from the report of the model's preprocessor, each made when it is asked for.

    `fields` are those of the model's `answers`, if it has given them already.
    """
    preprocessor, records = model.preprocessor, report.records
    cohort, _, as_of = report.preprocessed
    used, tests = model.used(records, cohort), model.results(cohort).series.test.tolist()
    ages, moments = records.age.tolist(), as_of.tolist()
    share, valid_seconds = preprocessor.shares.__getitem__, model.valid_hours * HOUR

    # The model gives the task's own fields, and the loop adds those that all replies have.
    for record, reply in enumerate(cast(Iterable[Reply], fields or model.answers(cohort).fields())):
        start, stop = used.offsets[record : record + 2]
        conditions, ignored = cohort.conditions[record], report.ignored(record)
        usable = start < stop or bool(conditions)
        if refusal := _refusal(preprocessor, ages[record], usable, ignored, skip_invalid):
            yield refusal
            continue
        reply["completeness"] = round(sum(map(share, tests[start:stop]), 0.0), 3)
        reply["used"] = used.of(record)
        reply["used_diagnoses"] = []
        for _, diagnosis, _ in conditions:
            reply["used_diagnoses"].append({"code": diagnosis.code, "system": diagnosis.system})
        reply["ignored"] = ignored
        reply["warnings"] += report.warnings(record)
        if moments[record] - records.admitted_at.item(record) > valid_seconds:
            reply["warnings"].append(late_warning(model.valid_hours))
        reply["as_of"] = iso(moments[record])
        if explain:
            reply["drivers"] = drivers(model, cohort, record)
        yield reply


def _refusal(
    preprocessor: Preprocessor,
    age: float,
    usable: bool,
    ignored: list[ErrorDetail],
    skip_invalid: bool,
) -> InvalidInputError | None:
    youngest, too_old = preprocessor.ages
    if not youngest <= age < too_old:
        fits = f"aged {youngest:g} or more" if age < youngest else f"under {too_old:g}"
        detail = f"this model is for patients {fits}, and this one is {age:g}"
        return InvalidInputError.at("age", "age_out_of_range", detail)
    if ignored and not skip_invalid:
        invalid = [entry for entry in ignored if entry["reason"] in _INVALID]
        if invalid:
            return InvalidInputError.of(invalid[:MAX_ERRORS])
    if not usable:
        detail = "the record holds nothing that this model can use; its card lists the tests"
        nothing = ErrorDetail(location="observations", reason="nothing_usable", detail=detail)
        return InvalidInputError.of([nothing, *ignored[:MAX_ERRORS]])
    return None
