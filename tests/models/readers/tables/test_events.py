import numpy as np
import pytest

from models.cohort.packing import pack, unpack
from models.cohort.selection import truncate
from models.errors import InvalidInputError

HEADER = "patient_id,age,admitted_at,died,died_at,discharged_at,icu_at\n"
DAY = 86_400


def test_a_time_of_death_implies_death_unless_it_follows_the_discharge(read):
    rows = (
        "a,70,1970-01-01,,1970-01-04,,1970-01-03\n"
        "b,70,1970-01-01,,1970-03-01,1970-01-05,\n"
        "c,70,1970-01-01,,,1970-01-05,\n"
    )
    dataset = unpack(pack(read(patients=HEADER + rows)))
    np.testing.assert_equal(dataset.stays.died, [1, 0, np.nan])
    np.testing.assert_equal(dataset.stays.died_at, [3 * DAY, np.nan, np.nan])
    np.testing.assert_equal(dataset.stays.discharged_at, [np.nan, 4 * DAY, 4 * DAY])
    np.testing.assert_equal(dataset.stays.icu_at, [2 * DAY, np.nan, np.nan])
    assert not len(dataset.records.value)


@pytest.mark.parametrize(
    ("row", "error"),
    [
        ("a,70,1970-01-01,0,1970-01-04,,", "died says no.*row 2"),
        ("a,70,1970-02-01,,,,1970-01-04", "icu_at is more than a day before.*row 2"),
        ("a,70,1970-01-01,,,Tuesday,", "not a date.*row 2, column discharged_at"),
    ],
)
def test_an_impossible_event_is_refused_at_its_row(read, row, error):
    with pytest.raises(InvalidInputError, match=error):
        read(patients=HEADER + row)


def test_a_result_counts_from_its_arrival_and_never_before_it_was_taken(read):
    dataset = read(
        patients=HEADER + "a,70,1970-01-01,0,,,",
        observations="patient_id,code,value,unit,time,available_at\n"
        "a,sodium,130,,1970-01-02,1970-01-04\n"
        "a,sodium,131,,1970-01-02,\n"
        "a,sodium,132,,1970-01-05,1970-01-01\n",
    )
    assert dataset.records.arrivals().tolist() == [3 * DAY, DAY, 4 * DAY]
    assert truncate(dataset, 48, False).records.value.tolist() == [131]
