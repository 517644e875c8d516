"""Reads Observations, with what each inherits from its report or panel."""

from typing import NamedTuple

from app.formats.assembler import RecordAssembler
from app.formats.concepts import Concept
from app.formats.fhir.contents import Contents, Located
from app.formats.fhir.resources import (
    DiagnosticReport,
    Observation,
    Quantity,
    Reference,
    ResultResource,
    Specimen,
    ValueHolder,
    as_tuple,
)
from app.formats.reference_ranges import ReferenceRange
from app.formats.specimens import (
    CORD,
    NOT_ARTERIAL,
    NOT_BLOOD,
    SpecimenSource,
    names_specimen,
    source_of,
    specimen_in_comments,
    specimen_in_text,
    specimen_of,
)
from app.formats.values import NOT_A_NUMBER, is_panic
from models.catalogue import Exclusion, Reason
from models.catalogue.definition import BLOOD
from models.record import ResultStatus

# UCUM and MDC.
_CODED_UNITS = (
    "http://unitsofmeasure.org",
    "https://unitsofmeasure.org",
    "urn:oid:2.16.840.1.113883.6.8",
    "urn:iso:std:iso:11073:10101",
)
_STATUSES: dict[str | None, ResultStatus] = {
    **dict.fromkeys(("cancelled", "entered-in-error"), ResultStatus.RETRACTED),
    **dict.fromkeys(("registered", "preliminary"), ResultStatus.PRELIMINARY),
    **dict.fromkeys(("final", "unknown", None), ResultStatus.FINAL),
    **dict.fromkeys(("amended", "corrected"), ResultStatus.CORRECTED),
}
_ABSENT = Exclusion(Reason.NO_VALUE, "the result has a dataAbsentReason")
_MODIFIED = Exclusion(Reason.BAD_VALUE, "a modifierExtension changes its meaning in an unknown way")
_HAS_FOCUS = Exclusion(Reason.NOT_IN_MODEL, "it has a `focus`, so it is not about the patient")
_UNKNOWN_STATUS = Exclusion(Reason.BAD_VALUE, "its status is not one of FHIR's, such as `final`")


class _Inherited(NamedTuple):
    """The defaults that a report or a panel gives its results."""

    effective: str | None = None
    issued: str | None = None
    source: SpecimenSource = SpecimenSource()
    retracted: bool = False
    location: str = ""
    retracted_at: str | None = None


_NO_GROUP = _Inherited()


class _Specimens:
    """A Bundle's specimens, each classified once however many results refer to it."""

    def __init__(self, contents: Contents) -> None:
        self._contents, self._kinds = contents, {}
        for item in contents.of_type(Specimen):
            kind, site = item.resource.type, item.resource.collection.body_site
            self._kinds[item.location] = specimen_of(kind.codes(), kind.texts(), site.texts())

    def describe(self, reference: Reference, container: str) -> tuple[str | None, str | None]:
        """A specimen's kind and collection time. A reference's text is often a tube's number."""
        displayed = specimen_in_text([reference.display]) if reference.display else None
        item = self._contents.resolve(reference, container, Specimen)
        if item is None:
            return displayed, None
        return self._kinds[item.location] or displayed, item.resource.collection.collected_date_time


def add_results(contents: Contents, assembler: RecordAssembler) -> None:
    specimens = _Specimens(contents)
    groups = _groups(contents, specimens)
    named = _named_specimens(contents, groups)
    for item in contents.of_type(Observation):
        observation, location = item.resource, item.location
        group = _group_of(item, groups) if groups else _NO_GROUP
        time = observation.effective_date_time or _effective(observation) or group.effective
        source = group.source
        if named and (kinds := named.get(_draw(item, group))):
            source = source_of([*kinds, source.for_code])
        if observation.specimen:
            kind, collected = specimens.describe(observation.specimen, item.container)
            source, time = _with_specimen(source, kind), time or collected
        if observation.body_site or observation.method or observation.note or observation.based_on:
            source = _with_signs(source, observation)
        time = time or observation.issued or group.issued
        issued = observation.issued or observation.meta.last_updated or group.issued
        status, exclusion = _STATUSES.get(observation.status), None
        if status is None or group.retracted or observation.focus or observation.modifier_extension:
            status, exclusion = _status(observation, group)
            issued = group.retracted_at or issued
        value, unit = _value(observation)
        panic = _has_panic_flag(observation) if observation.interpretation else False
        # A panel such as blood pressure has no value but its components', which take its flag.
        if value is not None or not observation.component:
            normal = _reference_range(observation, unit) if observation.reference_range else None
            identity = assembler.identify((observation.code, unit, source), normal)
            value = exclusion or value
            assembler.add_result(location, identity, value, time, status, issued, panic)
            if not observation.component:
                continue
            panic = False
        elif panic:
            panic = not any(map(_has_panic_flag, observation.component))
        for index, part in enumerate(observation.component):
            path = f"{location}{item.resource_path}.component[{index}]"
            value, unit = _value(part)
            identity = assembler.identify((part.code, unit, source), _reference_range(part, unit))
            flagged = panic or _has_panic_flag(part)
            assembler.add_result(path, identity, exclusion or value, time, status, issued, flagged)


def _group_of(item: Located[Observation], groups: dict[str, _Inherited]) -> _Inherited:
    return groups.get(item.location) or groups.get(item.container, _NO_GROUP)


def _draw(item: Located[Observation], group: _Inherited) -> object:
    """What the results of one sample share: a report or panel, else a specimen, else a time."""
    observation = item.resource
    return group.location or observation.specimen or _effective(observation) or item.location


def _named_specimens(contents: Contents, groups: dict[str, _Inherited]) -> dict[object, set[str]]:
    """By draw, the kinds that results such as `Specimen source: Venous` name."""
    named: dict[object, set[str]] = {}
    results = contents.of_type(Observation)
    for item in [r for r in results if not r.resource.value_quantity or r.resource.component]:
        for holder in (item.resource, *item.resource.component):
            if holder.value_quantity or not names_specimen(
                holder.code.codes(), holder.code.texts()
            ):
                continue
            answer = holder.value_codeable_concept or Concept(text=holder.value_string)
            kind, group = specimen_of(answer.codes(), answer.texts()), _group_of(item, groups)
            # Urine and blood are often taken at one time, so a time alone tells only of gases.
            applies = group.location or kind in (*NOT_ARTERIAL, "arterial")
            if kind and applies and _status(item.resource, group)[0]:
                named.setdefault(_draw(item, group), set()).add(kind)
    return named


def _with_specimen(source: SpecimenSource, kind: str | None) -> SpecimenSource:
    """A result's own specimen outranks its report's, unless it says less."""
    says_less = kind == "blood" or (kind in BLOOD and source.for_code == CORD)
    if kind is None or (says_less and source.for_code in NOT_ARTERIAL):
        return source
    return SpecimenSource(kind, kind)


def _with_signs(source: SpecimenSource, observation: Observation) -> SpecimenSource:
    """The source, given a result's order, site, method and notes."""
    if observation.based_on and not any(source):
        source = source_of([], [order.display or "" for order in observation.based_on])
    for concept in filter(None, (observation.body_site, observation.method)):
        kind = specimen_in_text(concept.texts())
        if kind in NOT_ARTERIAL or (kind in NOT_BLOOD and concept is observation.body_site):
            source = source.with_sign(kind)
    return source.with_sign(specimen_in_comments(note.text or "" for note in observation.note))


def _has_panic_flag(holder: ValueHolder) -> bool:
    flags = as_tuple(holder.interpretation)
    return any(is_panic(name) for flag in flags for name in (*flag.codes(), *flag.texts()))


def _reference_range(holder: ValueHolder, unit: str | None) -> ReferenceRange | None:
    """The result's range, if it has only one and that is in its unit."""
    if len(holder.reference_range) != 1:
        return None
    normal = holder.reference_range[0]
    low, high = (
        end.value if isinstance(end.value, float) and _unit(end) in (unit, None) else None
        for end in (normal.low, normal.high)
    )
    return normal.text if low is None and high is None else (low, high)


def _status(observation: Observation, group: _Inherited) -> tuple[ResultStatus, Exclusion | None]:
    status = ResultStatus.RETRACTED if group.retracted else _STATUSES.get(observation.status)
    # An excluded result is at most PRELIMINARY, so that it replaces no valid one.
    if status is None:
        return ResultStatus.PRELIMINARY, _UNKNOWN_STATUS
    if observation.focus or observation.modifier_extension:
        exclusion = _HAS_FOCUS if observation.focus else _MODIFIED
        return min(status, ResultStatus.PRELIMINARY), exclusion
    return status, None


def _value(holder: ValueHolder) -> tuple[object, str | None]:
    """The value as it was sent, and its unit."""
    value: object
    if quantity := holder.value_quantity:
        value, unit = quantity.value, _unit(quantity)
        if quantity.comparator and value is not None:
            value = f"{quantity.comparator}{value}"
    else:
        value, unit = _other_value(holder), None
    if holder.modifier_extension:
        return _MODIFIED, unit
    return _ABSENT if holder.data_absent_reason else value, unit


def _unit(quantity: Quantity) -> str | None:
    if quantity.code and (quantity.system in _CODED_UNITS or not quantity.unit):
        return quantity.code
    return quantity.unit


def _other_value(holder: ValueHolder) -> object:
    if concept := holder.value_codeable_concept:
        return concept
    if (ratio := holder.value_ratio) and ratio.numerator.value and ratio.denominator.value:
        return f"{ratio.numerator.value}/{ratio.denominator.value}"
    if holder.value_range or holder.value_ratio or holder.value_sampled_data:
        return NOT_A_NUMBER
    values = holder.value_integer, holder.value_string, holder.value_boolean
    return next((value for value in values if value is not None), None)


def _effective(event: ResultResource) -> str | None:
    """When a result was taken. A period counts from its start, as a collection does in HL7 v2."""
    period = event.effective_period
    if timing := event.effective_timing:
        if timing.event:
            return timing.event[0]
        period = timing.repeat.bounds_period if timing.repeat else None
    if period:
        return period.start or period.end
    return event.effective_date_time or event.effective_instant


def _groups(contents: Contents, specimens: _Specimens) -> dict[str, _Inherited]:
    """What is inherited, by the location of each report, panel and result listed in one."""
    groups: dict[str, _Inherited] = {}

    def add_group(
        item: Located[Observation] | Located[DiagnosticReport],
        samples: tuple[Reference, ...],
        members: tuple[Reference, ...],
    ) -> None:
        event, parent = item.resource, groups.get(item.location, _NO_GROUP)
        kinds = [specimens.describe(reference, item.container)[0] for reference in samples]
        source = source_of(kinds, event.code.texts() + event.code.codes())
        retracted = _STATUSES.get(event.status) is ResultStatus.RETRACTED
        group = groups[item.location] = _Inherited(
            _effective(event) or parent.effective,
            event.issued or parent.issued,
            source if any(source) else parent.source,
            retracted or parent.retracted,
            item.location,
            (event.issued or event.meta.last_updated) if retracted else parent.retracted_at,
        )
        for reference in members:
            if member := contents.resolve(reference, item.container, Observation):
                # A result that a withdrawn report shares with its replacement still counts.
                earlier = groups.get(member.location)
                groups[member.location] = earlier if earlier and group.retracted else group

    for report in contents.of_type(DiagnosticReport):
        add_group(report, report.resource.specimen, report.resource.result)
    for panel in contents.of_type(Observation):
        if members := panel.resource.has_member:
            add_group(panel, (panel.resource.specimen,) if panel.resource.specimen else (), members)
    return groups
