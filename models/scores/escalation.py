"""Applies NEWS2, SOFA and a site's limits to a cohort, and words the result for a reply."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Ints, Mask
from models.catalogue import Definition, Limits, standard_catalogue
from models.cohort import Cohort, MappedDiagnosis, Preprocessor
from models.cohort.derivation import inputs_of
from models.cohort.preprocessing import ADULT
from models.inference.reply import ClinicalScore, ClinicalScores, EscalationFields, RuleMet
from models.scores.conditions import (
    ROW_WIDTH,
    as_condition,
    condition_row,
    parse_condition,
    sum_row,
)
from models.scores.kernels import EXCUSED, FLOOR, assess
from models.scores.limits import (
    COMPUTED,
    DIAGNOSED,
    SECOND_SCALE,
    SiteLimits,
    score_measures,
    score_tables,
)
from models.scores.severity import organ_numbers, severity_limits
from models.scores.trends import TREND_TESTS
from models.tasks import LEVELS

CHILD_WARNING = "Adult limits and scores do not apply to a child, and were not used."
_DIAGNOSIS_SOURCE = "Wardcast's own list of grave diagnoses, which is model-labelled"
_REPORTED = ("news2", "sofa")


class Assessment(NamedTuple):
    """What the limits and rules say of each record of a cohort."""

    # The columns are those named in `kernels`.
    summary: Ints
    # A sum that rises with every critical value's severity and with every rule that is met.
    burden: Floats
    # The record, test and grade of each critical value.
    grades: Ints
    # By record and rule.
    met: Mask
    # By series: whether a chronic state excuses it at any value, so that members do not read it.
    withheld: Mask


def with_escalation_inputs(preprocessor: Preprocessor, limits: SiteLimits) -> Preprocessor:
    """The preprocessor, reading every test and diagnosis that the scores and limits need."""
    conditions = [text for rule in limits.rules.values() for text in rule.when]
    conditions += [text for _, _, text in _score_conditions()]
    conditions += [text for _, text in _excuse_conditions(limits)]
    named = [measure for text in conditions for measure, _, _ in parse_condition(text)]
    tests = (name for name in (*limits.tests, *named) if name in standard_catalogue().index)
    groups = frozenset((*limits.diagnoses, *limits.excuses, *DIAGNOSED))
    # The added tests do not count towards completeness, which describes the members' inputs.
    expected = {name: n for name, n in preprocessor.expected.items() if name in preprocessor.column}
    wider = preprocessor.including((*tests, *TREND_TESTS))
    return replace(wider, diagnosis_groups=groups, expected=expected)


class Escalation:
    """The scores and limits, compiled for the columns of one preprocessor."""

    def __init__(self, preprocessor: Preprocessor, limits: SiteLimits) -> None:
        self._tests = [_with_limits(test, limits) for test in preprocessor.definitions]
        self._rules = {name: rule for name, rule in limits.rules.items() if rule.level != LEVELS[0]}
        self._diagnoses = {name: LEVELS.index(level) for name, level in limits.diagnoses.items()}
        states = dict.fromkeys((SECOND_SCALE, *limits.excuses))
        self._state_bits = {state: 1 << bit for bit, state in enumerate(states, len(DIAGNOSED))}
        # A diagnosis that is marked as not acute sets only the chronic states' bits.
        self._acute_bits = dict(self._state_bits)
        for bit, group in enumerate(DIAGNOSED):
            self._acute_bits[group] = self._acute_bits.get(group, 0) | 1 << bit

        # A test that a local code hides from this model is read from a measure that stays unknown.
        names = (*COMPUTED, "unknown", *score_measures())
        index = {name: at for at, name in enumerate(names, len(self._tests))}
        index = dict.fromkeys(standard_catalogue().index, index["unknown"]) | index
        index |= preprocessor.standard_columns
        first_rule = len(self._tests) + len(names)
        excuses = [
            condition_row(index[parse_condition(text)[0][0]], self._state_bits[state], text, index)
            for state, text in _excuse_conditions(limits)
        ]
        conditions = [
            condition_row(target, 1, text, index)
            for target, rule in enumerate(self._rules.values(), first_rule)
            for text in rule.when
        ]
        trend_of = np.full(first_rule, -1)
        trend_of[[index[name] for name in TREND_TESTS]] = range(len(TREND_TESTS))
        rules = [
            (LEVELS.index(rule.level), rule.ages != "children", rule.ages != "adults")
            for rule in self._rules.values()
        ]
        self._arrays = (
            severity_limits(self._tests),
            organ_numbers(self._tests),
            trend_of,
            _table(_score_rows(index)),
            _table(excuses),
            _table(conditions),
            np.array([(index[s] - len(score_tables()[s]), index[s]) for s in _REPORTED]),
            np.array(rules, np.int64).reshape(-1, 3),
            first_rule,
        )

    def __call__(self, cohort: Cohort) -> Assessment:
        """The cohort must hold its derived results."""
        states, series = np.array(self._states(cohort), np.int64), cohort.series
        results = series.offsets, series.spans, series.value, series.time, series.source
        arguments = cohort.age, states, *results, *self._arrays
        assessed = Assessment(*assess(*arguments))
        for record, conditions in enumerate(cohort.conditions):
            if conditions and (levels := self._grave(conditions).values()):
                assessed.summary[record, FLOOR] = max(assessed.summary[record, FLOOR], *levels)
                assessed.burden[record] += sum(levels) / 2
        return assessed

    def _states(self, cohort: Cohort) -> list[int]:
        """Each record's chronic states and groups of DIAGNOSED, as the kernel's bit set."""
        states, second_scale = [], self._state_bits[SECOND_SCALE]
        for scale, conditions in zip(cohort.spo2_scale.tolist(), cohort.conditions, strict=True):
            bits = second_scale * (scale == 2)
            for condition in conditions:
                of = self._state_bits if condition.original.acute is False else self._acute_bits
                for group in condition.groups:
                    bits |= of.get(group, 0)
            states.append(bits)
        return states

    def _grave(self, conditions: Sequence[MappedDiagnosis]) -> dict[str, int]:
        """The level of each grave group. A diagnosis marked as not acute belongs to none."""
        return {
            group: level
            for condition in conditions
            if condition.original.acute is not False
            for group in sorted(condition.groups)
            if (level := self._diagnoses.get(group))
        }

    def fields(
        self, cohort: Cohort, assessed: Assessment, own_levels: Ints
    ) -> Callable[[int], EscalationFields]:
        """Words a record's part of the reply. `own_levels` are the members', before escalation."""
        graded: dict[int, dict[int, int]] = {}
        for record, column, grade in assessed.grades.tolist():
            graded.setdefault(record, {})[column] = grade

        def of(record: int) -> EscalationFields:
            age = cohort.age.item(record)
            floor, news2, news2_missing, sofa, sofa_missing = assessed.summary[record].tolist()
            scores: ClinicalScores = {"news2": None, "sofa": None}
            if age >= ADULT:
                scores["news2"] = _score("news2", news2, news2_missing)
                scores["sofa"] = _score("sofa", sofa, sofa_missing)
            fields: EscalationFields = {
                "escalated_by": [],
                "critical": [],
                "excused": [],
                "rules": [],
                "scores": scores,
                "warnings": [] if age >= ADULT else [CHILD_WARNING],
            }
            if record in graded:
                self._add_critical(fields, graded[record], own_levels.item(record))
            if floor:
                fields["rules"] += self._rules_met(assessed.met[record], cohort.conditions[record])
                fields["rules"].sort(key=lambda rule: -LEVELS.index(rule["level"]))
            return fields

        return of

    def _add_critical(self, fields: EscalationFields, grades: dict[int, int], own: int) -> None:
        by_name = {self._tests[column].name: grade for column, grade in grades.items()}
        for column, grade in grades.items():
            test, level = self._tests[column], abs(grade)
            if grade == EXCUSED:
                fields["excused"].append(test.name)
            # A derived value that only repeats one of its inputs is not named again.
            elif grade > 0 or all(by_name.get(name, 0) < level for name in inputs_of([test.name])):
                word, limit = (
                    ("extreme", test.intensive) if level == 3 else ("critical", test.critical)
                )
                rule: RuleMet = {
                    "name": f"{word} {test.name}",
                    "level": LEVELS[level],
                    "source": limit.source or "",
                }
                fields["critical"].append(test.name)
                fields["rules"].append(rule)
                fields["escalated_by"] += [test.name] * (level > own)

    def _rules_met(self, met: Mask, conditions: Sequence[MappedDiagnosis]) -> Iterator[RuleMet]:
        for name, rule in compress(self._rules.items(), met.tolist()):
            yield {"name": name, "level": rule.level, "source": rule.source}
        for group, level in self._grave(conditions).items():
            yield {"name": group, "level": LEVELS[level], "source": _DIAGNOSIS_SOURCE}


def _with_limits(test: Definition, limits: SiteLimits) -> Definition:
    if test.kind == "local" or not (own := limits.tests.get(test.name)):
        return test
    return replace(
        test, critical=Limits(**vars(own.critical)), intensive=Limits(**vars(own.intensive))
    )


def _score_conditions() -> Iterator[tuple[str, int, str]]:
    """Each part of each score, with a number of points and a condition that gives them."""
    for score, parts in score_tables().items():
        for part, bands in parts.items():
            for points, conditions in bands.items():
                yield from ((f"{score}.{part}", int(points), text) for text in conditions)


def _table(rows: list[list[float]]) -> Floats:
    return np.array(rows, np.float64).reshape(-1, ROW_WIDTH)


def _score_rows(index: dict[str, int]) -> list[list[float]]:
    rows = []
    for score, parts in score_tables().items():
        rows += [
            condition_row(index[part], points, text, index)
            for part, points, text in _score_conditions()
            if part.startswith(f"{score}.")
        ]
        rows += [sum_row(index[score], index[f"{score}.{part}"]) for part in parts]
    return rows


def _excuse_conditions(limits: SiteLimits) -> Iterator[tuple[str, str]]:
    """Each chronic state, with a condition under which it excuses the first measure named."""
    for state, excuses in limits.excuses.items():
        yield from ((state, as_condition(excuse)) for excuse in excuses)


def _score(name: str, total: int, missing: int) -> ClinicalScore:
    return {"total": total, "missing": list(_missing_parts(name, missing))}


@cache
def _missing_parts(score: str, bits: int) -> tuple[str, ...]:
    return tuple(part for bit, part in enumerate(score_tables()[score]) if bits >> bit & 1)
