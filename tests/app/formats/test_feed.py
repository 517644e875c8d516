"""What a live feed's HL7 v2 messages say of a patient and their stay."""

from contextlib import suppress
from math import isnan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.hl7v2.feed import read_feed
from models.errors import InvalidInputError
from models.record import iso
from tests.feeds import message, obx, read, segment
from tests.records import at, starter_model


def feed(text):
    body = text if isinstance(text, bytes) else text.encode()
    return read_feed(body, starter_model("acuity").preprocessor)


def stamp(hour):
    return f"20260301{hour:02}00"


def person(fields=()):
    return segment("PID", {3: "7^^^H^MR", 7: "19550615", 8: "F"} | dict(fields))


def visit(fields=()):
    return segment("PV1", {2: "I", 3: "7A^12^B", 19: "V1^^^H"} | dict(fields))


def adt(trigger, *more, evn=(), pid=(), pv1=()):
    """A message that is sent at 12:00, of an event that was recorded at 11:00."""
    head = segment("EVN", {2: stamp(11)} | dict(evn)) + "\r" + person(pid)
    lines = more or [visit(pv1)]
    return message(*lines, sent_at=f"{stamp(12)}+0000", kind=f"ADT^{trigger}", person=head)


def events(text):
    (record,) = feed(text)
    return [(e.kind, iso(e.time), iso(e.issued)) for e in record.registration.events]


def refusal(text, reader=feed):
    with pytest.raises(InvalidInputError) as caught:
        reader(text)
    return caught.value


def test_an_admission_names_the_patient_and_the_place():
    names = "Jo^^^^^^N~O\\T\\Neil&O^Mary^Ann^Jr^Dr^^L"
    (record,) = feed(adt("A01", pid={5: names}, pv1={44: stamp(9)}))
    about = record.registration

    assert (record.encounter_id, about.visit_authority, record.age) == ("V1", "H", 70)
    assert (about.name, about.born) == ("Mary Ann O&Neil Jr", "1955-06-15")
    assert [event[3:6] for event in about.events] == [("7A", "12-B", "inpatient")]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({3: "9^^^epi^PI~1^^^SSA^SS~2^^^X^DL~3^^^H^AN~7^^^h^MR"}, [("7", "H"), ("9", "EPI")]),
        ({3: "7^^^&1.2.840.1&ISO^MR"}, [("7", "urn:oid:1.2.840.1")]),
        ({3: "7^^^&https://h.example/mrn&URI"}, [("7", "https://h.example/mrn")]),
        ({3: "7~123456789^^^&2.16.840.1.113883.4.1&ISO"}, [("7", "")]),
        ({3: "8^^^H^PI~7^^^H^MR"}, [("7", "H")]),
        ({2: "5", 3: '""'}, [("5", "")]),
        ({3: "~".join(f"1^^^A{n}" for n in range(20))}, [("1", f"A{n}") for n in range(8)]),
    ],
)
def test_only_record_numbers_identify_a_patient(fields, expected):
    assert list(read(message(obx(), person=person(fields))).registration.patient_ids) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (adt("A01", pv1={44: stamp(9)}), [("admit", 9)]),
        (adt("A04", evn={6: stamp(8)}, pv1={44: stamp(9)}), [("admit", 8)]),
        (adt("A02", pv1={44: stamp(9)}), [("transfer", 11)]),
        (adt("A03", pv1={45: stamp(10)}), [("discharge", 10)]),
        (adt("A03", pv1={45: "20260301"}), [("discharge", 11)]),
        (adt("A08", pv1={45: stamp(10)}), [("update", 11), ("discharge", 10)]),
        (adt("A11", evn={6: stamp(8)}), [("cancel_admit", 11)]),
        (adt("A12"), [("cancel_transfer", 11)]),
        (adt("A13", pid={30: "Y"}, pv1={45: stamp(10)}), [("cancel_discharge", 11)]),
        (adt("A03", pv1={36: "20", 45: stamp(10)}), [("discharge", 10), ("death", 10)]),
        (adt("A03", pv1={36: "01", 45: stamp(10)}), [("discharge", 10)]),
        (adt("A03", pid={29: stamp(9)}), [("discharge", 11), ("death", 9)]),
        (adt("A03", pid={29: "20260301"}), [("discharge", 11), ("death", 11)]),
        (adt("A08", pid={29: "20260301"}, pv1={44: stamp(2)}), [("update", 11), ("death", 2)]),
        (adt("A08", pid={30: "Y"}), [("update", 11), ("death", 11)]),
    ],
)
def test_an_event_is_dated_when_it_happened_and_issued_when_it_was_recorded(text, expected):
    assert events(text) == [(kind, at(hour), at(11)) for kind, hour in expected]


@pytest.mark.parametrize(
    "fields",
    [
        {"pv1": {45: stamp(15)}},
        {"pv1": {45: "20260301"}},
        {"pv1": {44: stamp(9), 45: "202601101200"}},
        {"pid": {29: stamp(9), 30: "N"}},
        {"pid": {29: "19000101"}, "pv1": {44: stamp(9)}},
    ],
)
def test_an_expected_or_doubtful_end_leaves_the_patient_in_hospital(fields):
    assert {kind for kind, *_ in events(adt("A08", **fields))} - {"cancel_death"} == {"update"}


def test_a_discharge_that_is_dated_in_the_future_is_refused():
    assert refusal(adt("A03", pv1={45: "299901011200"})).details[0]["location"] == "PV1-45"


def test_a_result_shows_only_a_past_discharge_and_any_cancellation_outranks_it():
    assert events(message(visit({45: stamp(5)}), obx())) == [("discharge", at(5), iso(0))]
    assert events(message(visit({45: stamp(9)}), obx())) == []


def test_a_message_with_no_time_leaves_its_event_undated():
    assert events(message(visit(), sent_at="", kind="ADT^A02")) == [("transfer", None, None)]


def test_a_swap_moves_both_patients():
    other = person({3: "8^^^H^MR"}), visit({3: "4W^1", 19: "V2"})
    moves = [
        (r.encounter_id, r.registration.events[0].ward) for r in feed(adt("A17", visit(), *other))
    ]

    assert moves == [("V1", "7A"), ("V2", "4W")]


def test_each_merge_in_a_message_is_a_record_of_its_own():
    merges = feed(adt("A40", "MRG|5^^^H^MR", person({3: "8^^^H^MR"}), "MRG|6^^^H^MR"))

    assert [(r.registration.patient_ids, r.registration.prior_patient_ids) for r in merges] == [
        ((("7", "H"),), (("5", "H"),)),
        ((("8", "H"),), (("6", "H"),)),
    ]
    assert not any(r.encounter_id or r.registration.events for r in merges)


def test_a_visit_is_renumbered_or_moved_without_merging_patients():
    (renumbered,) = feed(adt("A50", "MRG|||||V0", visit()))
    (moved,) = feed(adt("A45", "MRG|5^^^H^MR||||V1", visit()))
    (merged,) = feed(adt("A40", "MRG|5^^^H^MR", visit()))

    assert (renumbered.encounter_id, renumbered.registration.prior_visit) == ("V1", "V0")
    assert (moved.encounter_id, moved.registration.prior_patient_ids) == ("V1", (("5", "H"),))
    assert (moved.registration.moves_visit, merged.registration.moves_visit) == (True, False)
    assert feed(adt("A45", "MRG|7^^^H^MR||||V1", visit())) == []


@pytest.mark.parametrize(
    "header",
    ["ADT^A05|1|P", "ADT^A31|1|P", "ADT^A41|1|P", "ORM^O01|1|P", "ORU^R01|1|T", "ADT^A01|1|D"],
)
def test_other_messages_are_passed_over_unread(header):
    assert feed(f"MSH|^~\\&|A|H|B|H|2026||{header}\rnot a segment") == []


def test_a_result_behind_a_message_that_is_passed_over_is_not_lost_in_silence():
    assert refusal(adt("A31") + message(obx())).details[0]["location"] == "MSH[2]"


def test_a_prediction_route_points_an_admission_to_the_feed():
    assert "POST /messages" in str(refusal(adt("A01"), read))


@pytest.mark.parametrize("born", ["", "15061955"])
def test_a_discharge_is_read_without_a_usable_date_of_birth(born):
    (record,) = feed(adt("A03", pid={7: born}))

    assert isnan(record.age)
    assert (record.no_age.details[0]["location"], record.registration.born) == ("PID-7", None)


def test_a_correction_is_issued_with_its_report_or_else_with_its_message():
    reported = segment("OBR", {7: stamp(5), 22: stamp(6)})
    record = read(message(reported, obx(), obx(status="C"), "OBR|2", obx(status="D")))

    assert {row: iso(time) for row, time in record.issued.items()} == {1: at(6), 2: at(7)}
    assert iso(record.registration.issued) == at(6)


@settings(max_examples=300)
@given(
    st.sampled_from(["A01", "A03", "A08", "A17", "A40", "A42", "A45"]),
    st.integers(0, 260),
    st.integers(0, 9),
    st.text('|^~\\&\r"09+-.PIDVMRG1', max_size=6),
)
def test_a_damaged_message_is_read_or_refused(trigger, start, length, text):
    whole = adt(trigger, "MRG|5||||V0", visit({44: stamp(2), 45: "20260301"}), pid={29: stamp(9)})
    with suppress(InvalidInputError):
        records = feed(whole[:start] + text + whole[start + length :])
        assert all(record.no_age or record.age >= 0 for record in records)


def test_published_samples_give_their_events(open_data):
    def kinds(name):
        records = feed((open_data / "hl7v2-samples" / f"ADT-{name}-01.hl7").read_bytes())
        return [record.registration.events[0].kind for record in records]

    found = [kinds(name) for name in ("A01", "A02", "A03", "A05", "A13")]

    assert found == [["admit"], ["transfer"], ["discharge"], [], ["cancel_discharge"]]
