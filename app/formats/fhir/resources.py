"""The parts of FHIR R4 that Wardcast reads. The parser checks their types and skips the rest."""

from typing import TypeVar

from msgspec import Raw, Struct, field

from app.formats.concepts import Coding, Concept

_EMPTY = Concept()
_Item = TypeVar("_Item")


class Element(Struct, rename="camel", frozen=True, gc=False):
    """A JSON object with camelCase keys."""


class Identifier(Element, frozen=True):
    """A business identifier, such as a visit number."""

    type: Concept = _EMPTY
    system: str | None = None
    value: str | None = None
    use: str | None = None


class Meta(Element, frozen=True):
    """When a resource last changed, and its security labels."""

    last_updated: str | None = None
    security: tuple[Coding, ...] = ()


class Reference(Element, frozen=True):
    """A link to a resource, by URL or by identifier."""

    reference: str | None = None
    identifier: Identifier | None = None
    display: str | None = None


class _Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class _Repeat(Element, frozen=True):
    bounds_period: _Period | None = None


class _Timing(Element, frozen=True):
    event: tuple[str, ...] = ()
    repeat: _Repeat | None = None


class Quantity(Element, frozen=True):
    """A number and its unit."""

    value: float | str | None = None
    comparator: str | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class _Range(Element, frozen=True):
    low: Quantity = Quantity()
    high: Quantity = Quantity()
    text: str | None = None


class _Ratio(Element, frozen=True):
    numerator: Quantity = Quantity()
    denominator: Quantity = Quantity()


class ValueHolder(Element, frozen=True):
    """The elements common to an Observation and its components."""

    code: Concept = _EMPTY
    value_quantity: Quantity | None = None
    value_integer: float | None = None
    value_string: str | None = None
    value_boolean: bool | None = None
    value_codeable_concept: Concept | None = None
    value_range: Element | None = None
    value_ratio: _Ratio | None = None
    value_sampled_data: Element | None = None
    data_absent_reason: Concept | None = None
    # A list in R4, and one concept in earlier versions.
    interpretation: tuple[Concept, ...] | Concept = ()
    reference_range: tuple[_Range, ...] = ()
    modifier_extension: tuple[Element, ...] = ()


class ResultResource(ValueHolder, frozen=True, tag_field="resourceType"):
    """The elements common to an Observation and a DiagnosticReport."""

    id: str | None = None
    meta: Meta = Meta()
    contained: tuple[Raw, ...] = ()
    status: str | None = None
    subject: Reference | None = None
    encounter: Reference | None = None
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: _Period | None = None
    effective_timing: _Timing | None = None
    issued: str | None = None


class Observation(ResultResource, frozen=True):
    """A result, or a panel of results."""

    focus: tuple[Reference, ...] = ()
    specimen: Reference | None = None
    body_site: Concept | None = None
    method: Concept | None = None
    note: tuple[Concept, ...] = ()
    based_on: tuple[Reference, ...] = ()
    has_member: tuple[Reference, ...] = ()
    component: tuple[ValueHolder, ...] = ()


class DiagnosticReport(ResultResource, frozen=True):
    """A laboratory's report of several results."""

    specimen: tuple[Reference, ...] = ()
    result: tuple[Reference, ...] = ()


class Dosage(Element, frozen=True):
    """How a medicine is given."""

    text: str | None = None
    route: Concept = _EMPTY
    rate_quantity: Quantity | None = None
    rate_ratio: _Ratio | None = None


class Treatment(ResultResource, frozen=True):
    """The elements of the resources that may record organ support."""

    medication_codeable_concept: Concept = _EMPTY
    medication_reference: Reference | None = None
    dosage: tuple[Dosage, ...] | Dosage = ()
    dosage_instruction: tuple[Dosage, ...] = ()
    device: Reference | tuple[Reference, ...] = ()
    performed_date_time: str | None = None
    performed_period: _Period | None = None
    timing_date_time: str | None = None
    timing_period: _Period | None = None


class MedicationAdministration(Treatment, frozen=True):
    """A dose or an infusion."""


class MedicationStatement(Treatment, frozen=True):
    """An entry in a list of the patient's medicines."""


class MedicationRequest(Treatment, frozen=True):
    """An order for a medicine."""


class Procedure(Treatment, frozen=True):
    """Something done to the patient."""

    category: Concept | tuple[Concept, ...] = ()


class DeviceUseStatement(Treatment, frozen=True):
    """The use of a device."""


class _Resource(Element, frozen=True, tag_field="resourceType"):
    id: str | None = None
    meta: Meta = Meta()


class HumanName(Element, frozen=True):
    """A person's name. Earlier versions have a list of family names."""

    use: str | None = None
    text: str | None = None
    family: tuple[str | None, ...] | str | None = None
    given: tuple[str | None, ...] | str | None = None
    suffix: tuple[str | None, ...] | str | None = None


class _PatientLink(Element, frozen=True):
    other: Reference = Reference()
    type: str | None = None


class _Ingredient(Element, frozen=True):
    item_codeable_concept: Concept = _EMPTY
    item_reference: Reference = Reference()


class Medication(_Resource, frozen=True):
    """A medicine, to which a treatment refers."""

    code: Concept = _EMPTY
    form: Concept = _EMPTY
    ingredient: tuple[_Ingredient, ...] = ()


class Device(_Resource, frozen=True):
    """A device, to which a treatment refers."""

    type: Concept | tuple[Concept, ...] = ()


class Patient(_Resource, frozen=True):
    """A patient's demographics."""

    identifier: tuple[Identifier, ...] = ()
    name: tuple[HumanName | str, ...] | HumanName | str | None = None
    gender: str | None = None
    birth_date: str | None = None
    deceased_boolean: bool | None = None
    deceased_date_time: str | None = None
    link: tuple[_PatientLink, ...] = ()


class Condition(_Resource, frozen=True):
    """A diagnosis."""

    subject: Reference | None = None
    encounter: Reference | None = None
    code: Concept = _EMPTY
    category: tuple[Concept, ...] = ()
    clinical_status: Concept = _EMPTY
    verification_status: Concept = _EMPTY
    onset_date_time: str | None = None
    recorded_date: str | None = None
    abatement_date_time: str | None = None
    abatement_string: str | None = None
    abatement_age: Element | None = None
    abatement_period: Element | None = None
    abatement_range: Element | None = None


class Place(Element, frozen=True):
    """The elements of a Location, in types that also fit any other contained resource."""

    id: str | None = None
    name: str | tuple[Element, ...] | Element | None = None
    physical_type: Concept = _EMPTY
    part_of: Reference | tuple[Reference, ...] | None = None


class Location(Place, frozen=True, tag_field="resourceType"):
    """A ward, a room, a bed or a larger place."""


class _Hospitalization(Element, frozen=True):
    discharge_disposition: Concept | None = None


class EncounterLocation(Element, frozen=True):
    """A place where the patient is, was or will be."""

    physical_type: Concept = _EMPTY
    location: Reference = Reference()
    status: str | None = None
    period: _Period = _Period()


class _EncounterDiagnosis(Element, frozen=True):
    condition: Reference = Reference()


class Encounter(_Resource, frozen=True):
    """A stay or an outpatient visit."""

    identifier: tuple[Identifier, ...] = ()
    status: str | None = None
    kind: Coding = field(default=Coding(), name="class")
    subject: Reference | None = None
    period: _Period = _Period()
    location: tuple[EncounterLocation, ...] = ()
    contained: tuple[Place, ...] = ()
    hospitalization: _Hospitalization = _Hospitalization()
    type: tuple[Concept, ...] = ()
    diagnosis: tuple[_EncounterDiagnosis, ...] = ()


class _Collection(Element, frozen=True):
    body_site: Concept = _EMPTY
    collected_date_time: str | None = None


class Specimen(_Resource, frozen=True):
    """The sample that a result was measured in."""

    type: Concept = _EMPTY
    collection: _Collection = _Collection()


class _Issue(Element, frozen=True):
    severity: str | None = None
    code: str | None = None
    details: Concept = _EMPTY
    diagnostics: str | None = None


class OperationOutcome(_Resource, frozen=True):
    """A server's errors and warnings."""

    issue: tuple[_Issue, ...] = ()


class _Link(Element, frozen=True):
    relation: str | None = None
    url: str | None = None


class _Search(Element, frozen=True):
    mode: str | None = None


class _Response(Element, frozen=True):
    status: str = ""


class _Entry(Element, frozen=True):
    """Its resource is parsed once its type is known."""

    full_url: str | None = None
    resource: Raw = Raw()
    search: _Search | None = None
    response: _Response | None = None


class Bundle(_Resource, frozen=True):
    """A list of resources."""

    type: str | None = None
    total: int | None = None
    link: tuple[_Link, ...] = ()
    entry: tuple[_Entry, ...] = ()


class _Parameter(Element, frozen=True):
    name: str = ""
    resource: Raw = Raw()
    value_boolean: bool | None = None
    value_integer: int | None = None


class Parameters(_Resource, frozen=True):
    """An operation's arguments."""

    parameter: tuple[_Parameter, ...] = ()


class OtherResource(Element, frozen=True):
    """A resource of any other type."""

    resource_type: str


def as_tuple(element: tuple[_Item, ...] | _Item) -> tuple[_Item, ...]:
    """An element that is a list in some resources or versions, and single in others."""
    return element if isinstance(element, tuple) else (element,)


TREATMENTS = (
    MedicationAdministration,
    MedicationStatement,
    MedicationRequest,
    Procedure,
    DeviceUseStatement,
)
KnownResource = (
    Observation
    | DiagnosticReport
    | Patient
    | Condition
    | Encounter
    | Location
    | Specimen
    | MedicationAdministration
    | MedicationStatement
    | MedicationRequest
    | Medication
    | Procedure
    | DeviceUseStatement
    | Device
    | OperationOutcome
    | Bundle
    | Parameters
)
