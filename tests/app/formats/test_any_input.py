"""A damaged document gets a reply or a client error, and never a crash."""

import json
from contextlib import suppress
from copy import deepcopy
from functools import cache, partial

import pytest
from fhir.resources.R4B.operationoutcome import OperationOutcome
from fhir.resources.R4B.riskassessment import RiskAssessment
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import problem
from app.formats.cds.call import CallOptions, NoCardError, read_call
from app.formats.cds.cards import write_cards
from app.formats.fhir import FHIR
from app.formats.fhir.outcome import operation_outcome
from app.formats.format import Format
from app.formats.hl7v2 import HL7V2
from app.serving.model_cache import LoadedModel
from app.serving.predictor import PredictionContext, Query, answer_offline
from app.store.site import Site
from models.errors import InvalidInputError
from models.starters import starter
from tests import feeds
from tests.feeds import ago, bundle, condition, encounter, observation, patient, resource

CDS = Format(partial(read_call, CallOptions()), write_cards, is_feed=True)
RECENT = observation(effectiveDateTime=ago(1), status="corrected", issued=ago(0))
PRESSURE = {"code": feeds.concept("8480-6"), "valueQuantity": feeds.quantity(80, "mm[Hg]")}
CONTAINED = [observation(id="k", component=[PRESSURE]), resource("Specimen", id="s", type={})]
REPORT = resource("DiagnosticReport", contained=CONTAINED, specimen=[{"reference": "#s"}])
STAY = encounter(period={"start": "2026-02"}, location=[{"location": {"display": "4W"}}])
BUNDLE = bundle(patient(), RECENT, REPORT, condition(onsetDateTime="2026"), STAY)
CALL = feeds.call(RECENT, RECENT, conditions=bundle(condition()), encounters=bundle(STAY))
MESSAGE = feeds.message(
    feeds.segment("PV1", {3: "4W", 19: "V1", 44: "20260228"}),
    feeds.obr(specimen="BLD&Blood"),
    feeds.obx(),
    feeds.obx("2951-2^^LN", "<^120", kind="SN", time="202603010610"),
    "SPM|1|||SER",
    "DG1|1||J18.9^^I10",
)

TEXT = st.text(max_size=8) | st.sampled_from(
    ["", " ", "\x00", "\ud800", "0001-01-01", "9998-12-31T23:59:59-12:00", "1e999", "#", "Bundle"]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


@cache
def loaded():
    return LoadedModel.open(1, starter("acuity"), Site())


def answer(wire_format, body):
    """The reply, or None for a refusal, which must be a valid client error."""
    try:
        return json.loads(answer_offline(loaded(), wire_format, body, Query()))
    except InvalidInputError as error:
        refusal = problem(error)
    assert refusal["status"] in (412, 422)
    OperationOutcome.model_validate(operation_outcome(refusal))
    return None


def positions(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from positions(child)


@st.composite
def damaged(draw, document):
    document = deepcopy(document)
    choices = list(positions(document))
    node, key = choices[draw(st.integers(0, len(choices) - 1))]
    node[key] = draw(TEXT if isinstance(node[key], str) else JUNK)
    return json.dumps(document).encode()


def replies_to(wire_format, bodies, examples):
    """The replies to generated bodies, of which some must be answered and some refused."""
    replies = []

    @settings(max_examples=examples)
    @given(bodies)
    def collect(body):
        with suppress(NoCardError):
            replies.append(answer(wire_format, body))

    collect()
    assert 0 < replies.count(None) < 0.9 * len(replies)
    return filter(None, replies)


def test_a_damaged_bundle_gives_a_valid_assessment_or_outcome():
    for reply in replies_to(FHIR, damaged(BUNDLE), 300):
        RiskAssessment.model_validate(reply)


def test_a_damaged_call_gives_a_card_or_a_refusal():
    for reply in replies_to(CDS, damaged(CALL), 200):
        assert len(reply["cards"][0]["summary"]) < 140


def test_a_card_that_cannot_be_written_refuses_its_own_call_alone():
    old = observation(effectiveDateTime=ago(90))
    unreadable = observation(feeds.SODIUM, None, valueString="see note", effectiveDateTime=ago(1))
    context = PredictionContext(loaded(), CDS, Query())
    bodies = (json.dumps(call).encode() for call in (feeds.call(old, unreadable), CALL))

    refused, answered = context.score([context.parse(body, False).stateless[0] for body in bodies])

    assert refused.content.details[0]["reason"] == "nothing_usable"
    assert json.loads(answered.content)["cards"]


def test_a_time_in_the_year_1_is_treated_as_unreadable():
    stay = encounter(period={"start": "0001-01-01"})

    assert answer(FHIR, json.dumps(bundle(patient(), RECENT, stay)).encode())


def test_a_damaged_message_gives_a_reply_or_a_refusal():
    bodies = st.builds(
        lambda start, length, text: (MESSAGE[:start] + text + MESSAGE[start + length :]).encode(),
        st.integers(0, len(MESSAGE)),
        st.integers(0, 9),
        st.text('|^~\\&\r"09+-.MSHOBX é', max_size=6),
    )

    for reply in replies_to(HL7V2, bodies, 300):
        assert 0 <= reply["score"] <= 3


@pytest.mark.parametrize("wire_format", [FHIR, CDS, HL7V2], ids=["FHIR", "CDS Hooks", "HL7 v2"])
@given(st.binary(max_size=40))
def test_random_bytes_are_refused(wire_format, body):
    assert answer(wire_format, body) is None


def test_the_undamaged_documents_are_answered():
    bodies = {FHIR: json.dumps(BUNDLE), CDS: json.dumps(CALL), HL7V2: MESSAGE}

    assert all(answer(wire_format, body.encode()) for wire_format, body in bodies.items())
