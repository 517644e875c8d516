"""A ward board's rows. A patient whose level is uncertain is counted high, never left off."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from models.catalogue.diagnosis_titles import diagnosis_title
from models.cohort import Dataset
from models.cohort.dataset import STAYS_WITHOUT_AGE, CensusEntry
from models.cohort.ignored import MAY_BE_CRITICAL, IgnoredReport
from models.errors import InvalidInputError, TooLargeError
from models.inference import Acuity, Model, Reply
from models.inference.display import as_sent, definition_of, interpretation, is_normal
from models.inference.predict import predict, predict_from
from models.inference.reply import Used
from models.record import Records
from models.record.records import Diagnosis
from models.scores.severity import severity, severity_limits
from models.serialization import Json
from models.tasks import LEVELS, Level, Task

MAX_PATIENTS = 1_000

_MAX_REASONS = 3
# A smaller effect on the score, which runs from 0 to 3, is not shown.
_MIN_EFFECT = 0.02
# A result with no such effect is shown from this share of the way to its critical limit.
_MIN_SEVERITY = 0.2
_IDENTIFIERS = ("patient_id", "name", "bed")
_RISK_FIELDS = ("mortality_risk", "high_risk", "setting", "mortality_risk_by_setting")


def check_size(patients: int) -> None:
    if patients > MAX_PATIENTS:
        raise TooLargeError(
            f"a board holds up to {MAX_PATIENTS:,} patients, and this has {patients:,};"
            " send one ward at a time"
        )


def assess(
    models: Mapping[Task, Model], records: Records, identities: Sequence[Json]
) -> list[Json]:
    """A row for each record. `identities` has each one's `id`, and any encounter and ward."""
    preprocessor = models["acuity"].preprocessor
    report = IgnoredReport(preprocessor, records)
    intensive_tests = {
        test.name
        for test in preprocessor.definitions
        if test.kind == "flag" or test.organ == "brain"
    }
    needs = predict_from(models["acuity"], report, skip_invalid=True, explain=True)
    risks = predict(models["survival"], records, skip_invalid=True)
    rows = []
    for record, (identity, need, risk) in enumerate(zip(identities, needs, risks, strict=True)):
        age = float(records.age[record])
        if isinstance(need, InvalidInputError):
            row = unscored(identity, need.details[0]["detail"]) | {"ignored": need.details[1:]}
        else:
            assert "level" in need
            # An unreadable result counts as the floor would, had it been critical.
            floors = (3 if test in intensive_tests else 2 for test in report.unreadable(record))
            row = _scored(identity, need, max(floors, default=0), age)
        diagnoses = in_words(records.diagnoses[record])
        rows.append(_with_risk(row, risk) | {"age": age, "diagnoses": diagnoses})
    return rows


def assess_census(models: Mapping[Task, Model], census: Dataset) -> list[Json]:
    """A row for each patient, even one with no age."""
    stays, skipped = census.stays, census.source.left_out.get(STAYS_WITHOUT_AGE, 0)
    check_size(len(census) + skipped)
    ids = stays.patient_id.tolist()
    entries = census.census or [CensusEntry(id, "", "", []) for id in ids]
    columns = ids, stays.encounter_id.tolist(), stays.ward.tolist(), entries
    identities = [
        {"id": id, "encounter_id": encounter or None, "ward": ward or None}
        | {field: getattr(entry, field) or None for field in _IDENTIFIERS}
        for id, encounter, ward, entry in zip(*columns, strict=True)
    ]
    aged = np.flatnonzero(~np.isnan(census.records.age))
    scored = assess(models, census.records.take(aged), [identities[at] for at in aged])
    by_stay = dict(zip(aged.tolist(), scored, strict=True))
    reason = "a row of the census has no age; fill it in and send the census again"
    rows = [by_stay.get(at) or unscored(identity, reason) for at, identity in enumerate(identities)]
    for row, entry, diagnoses in zip(rows, entries, census.records.diagnoses, strict=True):
        row["warnings"] += entry.warnings
        unknown = {item.get("code") for item in row["ignored"] if item["reason"] == "unknown_code"}
        if any(diagnosis.code in unknown for diagnosis in diagnoses):
            row["warnings"].append("A diagnosis could not be read: give its ICD code.")
            _count_at_least(row, "intermediate")
    return rows + [
        unscored({"id": f"No age ({n + 1} of {skipped})"}, reason) for n in range(skipped)
    ]


def unscored(identity: Json, reason: str) -> Json:
    """The row of a patient with no score, who counts at the highest level to be safe."""
    unknown = ("encounter_id", "ward", "age", "level", "score", "completeness", "as_of")
    row: Json = dict.fromkeys((*unknown, *_IDENTIFIERS, "news2", *_RISK_FIELDS))
    lists = "reasons", "rules", "warnings", "ignored", "news2_missing", "diagnoses"
    rest: Json = {name: [] for name in (*lists, "trend", "alerts")}
    return row | rest | identity | {"counted_as": LEVELS[-1], "refusal": reason, "overdue": False}


def in_words(diagnoses: Iterable[Diagnosis]) -> list[Json]:
    titles = {one.code: diagnosis_title(one.code, one.system) for one in diagnoses}
    return [{"code": code, "title": title} for code, title in titles.items()]


def flag_doubt(row: Json, warning: str) -> None:
    """Say that a critical result may be missing, and count the patient as if it were there."""
    row["warnings"].append(warning)
    _count_at_least(row, "semi-intensive")


def _count_at_least(row: Json, level: Level) -> None:
    row["counted_as"] = max(row["counted_as"], level, key=LEVELS.index)


def ranked(rows: Sequence[Json]) -> list[Json]:
    """Those with no score first, since someone must look at them, and then by need.

    A result under an unknown name that may be a critical test's counts as critical.
    """
    for row in rows:
        if any(MAY_BE_CRITICAL in warning for warning in row["warnings"]):
            _count_at_least(row, "semi-intensive")
    return sorted(
        rows,
        key=lambda row: (
            not row["refusal"],
            -LEVELS.index(row["counted_as"]),
            -(row["score"] or 0),
        ),
    )


def _scored(identity: Json, reply: Acuity, floor: int, age: float) -> Json:
    kept = ("level", "score", "completeness", "as_of", "rules", "warnings", "ignored")
    news2 = reply["scores"]["news2"]
    return {
        **unscored(identity, ""),
        **{field: value for field, value in reply.items() if field in kept},
        "refusal": None,
        "counted_as": LEVELS[max(floor, LEVELS.index(reply["level"]))],
        "news2": news2 and news2["total"],
        "news2_missing": news2["missing"] if news2 else [],
        "reasons": _reasons(reply, age),
    }


def _reasons(reply: Acuity, age: float) -> list[Json]:
    """Every critical value, then what raised the score most, and then the most abnormal results."""
    critical, used = reply["critical"], {result["code"]: result for result in reply["used"]}
    raising = [driver["code"] for driver in reply["drivers"] if driver["effect"] >= _MIN_EFFECT]
    raising = [code for code in raising if code not in used or not is_normal(used[code], age)]
    named = dict.fromkeys(critical + raising + _most_abnormal(reply["used"], age))
    codes = list(named)[: max(_MAX_REASONS, len(critical))]
    return [
        {"code": code, **_shown(used.get(code), age), "critical": code in critical}
        for code in codes
    ]


def _most_abnormal(results: Iterable[Used], age: float) -> list[str]:
    """A rule or a diagnosis that sets the level leaves these with next to no effect."""
    sent = [one for one in results if "derived" not in one and interpretation(one, age)]
    limits = severity_limits([test for one in sent if (test := definition_of(one["code"]))])
    grades = {one["code"]: severity(one["value"], limits[at]) for at, one in enumerate(sent)}
    ordered = sorted(grades, key=lambda code: -grades[code])
    return [code for code in ordered if grades[code] >= _MIN_SEVERITY]


def _shown(used: Used | None, age: float) -> Json:
    """A diagnosis has no result."""
    if used is None:
        return dict.fromkeys(
            ("value", "unit", "sent_value", "sent_unit", "comparator", "interpretation")
        )
    value, unit = as_sent(used)
    sent = {"sent_value": used["sent_value"], "sent_unit": used["sent_unit"]}
    sent["comparator"] = used.get("comparator")
    return {"value": value, "unit": unit, **sent, "interpretation": interpretation(used, age)}


def _with_risk(row: Json, reply: Reply | InvalidInputError) -> Json:
    if isinstance(reply, InvalidInputError):
        reason = reply.details[0]["detail"]
        risk, warnings = {}, [] if reason == row["refusal"] else [f"No risk of death: {reason}."]
    else:
        assert "mortality_risk" in reply
        risk = {field: value for field, value in reply.items() if field in _RISK_FIELDS}
        warnings = reply["warnings"]
    return row | risk | {"warnings": list(dict.fromkeys(row["warnings"] + warnings))}
