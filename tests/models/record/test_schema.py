import pytest

from models.errors import InvalidInputError
from models.record.schema import MAX_OBSERVATIONS, decode_record, read_record
from tests.records import START, reasons, record, result


@pytest.mark.parametrize(
    ("document", "location", "reason", "advice"),
    [
        ({"observations": []}, "age", "missing_field", "required"),
        (record(age="70"), "age", "bad_field", "number"),
        (record(age=True), "age", "bad_field", "number"),
        (record(age=-1), "age", "bad_field", "0"),
        (record(sex="F"), "sex", "bad_field", "'female'"),
        (record(observation=[]), "observation", "unknown_field", "observations"),
        (record(result("K", 4, units="x")), "observations[0].units", "unknown_field", "unit,"),
        (record({"code": "K"}), "observations[0].value", "missing_field", "required"),
        (record(result("K", 4, time="03/04/2026")), "observations[0].time", "bad_time", "ISO"),
        (record(result("K", 4, time=1772323200)), "observations[0].time", "bad_field", "string"),
        (record(admitted_at="0001-01-01T00:00+14:00"), "admitted_at", "bad_time", "ISO"),
        (record(diagnoses=[{"code": "428"}]), "diagnoses[0].system", "missing_field", "required"),
        ([], "body", "bad_field", "JSON object"),
    ],
)
def test_an_error_names_the_field_and_what_is_accepted(document, location, reason, advice):
    with pytest.raises(InvalidInputError) as refusal:
        read_record(document)

    assert reasons(refusal.value.details) == [(location, reason)]
    assert advice in str(refusal.value)


def test_too_many_observations_are_refused_with_the_limit():
    with pytest.raises(InvalidInputError, match="50000"):
        read_record(record(*[result("K", 4)] * (MAX_OBSERVATIONS + 1)))


def hours(*times):
    parsed = read_record(record(*(result("K", 4, time=time) for time in times)))
    return [(seconds - START.timestamp()) / 3600 for seconds in parsed.times]


def test_a_time_with_no_zone_takes_the_zone_of_the_others():
    assert hours("2026-03-01T09:00:00+05:00", "2026-03-01T10:00", "2026-03-02") == [4, 5, 19]


def test_times_that_all_lack_a_zone_are_read_as_utc():
    assert hours("2026-03-01T09:00:00", "2026-03-01 10:30") == [9, 10.5]


def test_a_time_with_no_zone_among_several_zones_is_refused():
    with pytest.raises(InvalidInputError, match=r"observations\[2\].time"):
        hours("2026-03-01T09:00:00+05:00", "2026-03-01T09:00:00Z", "2026-03-01T10:00:00")


def test_a_record_names_its_patient_and_may_leave_its_age_to_the_encounter():
    parsed = decode_record(b'{"encounter_id": "V1", "patient_id": "7", "name": "Ida", "bed": "2"}')
    about = parsed.registration

    assert (about.patient_ids, about.name, about.bed) == ((("7", ""),), "Ida", "2")
    assert str(parsed.no_age) == "age is required (age)"
