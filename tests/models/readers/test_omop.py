import gzip
from datetime import UTC, datetime

import duckdb
import numpy as np
import pytest

from models.catalogue import standard_catalogue
from models.errors import InvalidInputError
from models.readers import read_dataset
from models.readers.omop.vocabulary import known_concepts
from models.tasks import SETTINGS

VISIT = (
    "visit_occurrence_id,person_id,visit_concept_id,visit_start_datetime,visit_end_datetime,"
    "discharge_to_concept_id\n"
)
MEASUREMENT = (
    "person_id,visit_occurrence_id,measurement_concept_id,measurement_date,measurement_datetime,"
    "value_as_number,unit_concept_id,measurement_source_value,unit_source_value,value_source_value\n"
)
CDM = {
    "person": "person_id,gender_concept_id,year_of_birth\n1,8532,1950\n2,8507,1980\n3,8507,\n",
    "visit_occurrence": VISIT
    + "10,1,9203,2024-03-01 08:00:00,2024-03-01 12:00:00,\n"
    + "11,1,9201,2024-03-01 12:30:00,2024-03-09 10:00:00,\n"
    + "20,2,32037,2024-05-01 08:00:00,2024-05-04 10:00:00,581476\n"
    + "21,2,9202,2024-06-01 08:00:00,2024-06-01 09:00:00,\n"
    + "30,3,9201,2024-06-01 08:00:00,2024-06-03 09:00:00,\n",
    "measurement": MEASUREMENT
    + "1,10,3016723,2024-03-01,2024-03-01 09:00:00,212,8749,50912,,\n"
    + "1,,0,2024-03-02,2024-03-02 09:00:00,131,0,NA,mmol/L,\n"
    + "1,11,3023103,2024-03-03,,6.8,9557,K,,\n"
    + "2,20,3047181,2024-05-01,2024-05-01 09:00:00,,8753,,,>15\n"
    + "2,20,0,2024-05-01,2024-05-01 09:00:00,,,Note,,seen with her son\n"
    + "2,21,3023103,2024-06-01,2024-06-01 08:30:00,4,9557,K,,\n",
    "death": "person_id,death_date\n1,2024-03-09\n2,2024-09-01\n",
}


def at(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


def test_hospital_visits_become_stays_with_their_results(read, results):
    dataset = read(**CDM, drug_exposure="person_id,drug_concept_id\n1,5\n")
    assert dataset.stays.encounter_id.tolist() == ["10", "11", "20"]
    assert dataset.records.age.tolist() == [74, 74, 44]
    assert dataset.records.sex.tolist() == [0, 0, 1]
    settings = [SETTINGS.index("emergency"), np.nan, SETTINGS.index("icu")]
    np.testing.assert_array_equal(dataset.records.setting, settings)
    assert results(dataset, 0) == [("creatinine", "umol/L", 212, at(2024, 3, 1, 9))]
    assert results(dataset, 1) == [
        ("NA", "mmol/L", 131, at(2024, 3, 2, 9)),
        ("potassium", "meq/L", 6.8, at(2024, 3, 3, 23, 59, 59)),
    ]
    assert results(dataset, 2) == [("lactate", "mmol/L", 15, at(2024, 5, 1, 9))]
    assert sorted(dataset.source.left_out.values()) == [1] * 5


def test_a_death_counts_for_its_admission_and_the_emergency_visit_before_but_not_months_later(read):
    stays = read(**CDM).stays
    assert stays.died.tolist() == [1, 1, 0]
    assert stays.died_ever.tolist() == [1, 1, 1]


def test_a_death_with_only_a_date_is_at_the_end_of_the_stay(read):
    stays = read(**CDM).stays
    np.testing.assert_equal(stays.died_at[1:], [at(2024, 3, 9, 10), np.nan])
    assert stays.discharged_at[2] == at(2024, 5, 4, 10)


def test_visit_details_give_the_first_move_into_an_icu_from_elsewhere(read):
    details = (
        "person_id,visit_occurrence_id,visit_detail_concept_id,visit_detail_start_datetime\n"
        "1,11,32037,2024-03-08 01:00:00\n1,11,9201,2024-03-04 06:00:00\n"
        "1,11,32037,2024-03-04 06:00:00\n1,11,9201,2024-03-06 00:00:00\n"
        "2,20,32037,2024-05-02 08:00:00\n"
    )
    stays = read(**CDM, visit_detail=details).stays
    np.testing.assert_equal(stays.icu_at, [np.nan, at(2024, 3, 4, 6), np.nan])


def test_with_no_death_table_only_a_disposition_gives_a_label(read):
    tables = {name: text for name, text in CDM.items() if name != "death"}
    np.testing.assert_array_equal(read(**tables).stays.died, [np.nan, np.nan, 0])
    tables["visit_occurrence"] = tables["visit_occurrence"].replace("581476", "4216643")
    assert read(**tables).stays.died[2] == 1


def test_billing_codes_dated_at_admission_are_undated(read):
    conditions = (
        "person_id,visit_occurrence_id,condition_concept_id,condition_start_date,"
        "condition_source_value,condition_status_concept_id\n"
        "2,20,1,2024-05-01,4275 ,\n2,20,1,2024-05-01,E8782,\n2,20,1,2024-05-01,486,46236988\n"
        "2,20,1,2024-05-02,5849,\n2,20,1,2024-05-04,78552,\n"
    )
    diagnoses = read(**CDM, condition_occurrence=conditions).records.diagnoses[2]
    assert [(d.code, d.system, d.time, d.present_on_admission) for d in diagnoses] == [
        ("4275", "icd9", None, None),
        ("E8782", "icd9", None, None),
        ("486", "icd9", None, True),
        ("5849", "icd9", at(2024, 5, 2, 23, 59, 59), None),
        ("78552", "icd9", None, None),
    ]


def test_the_vocabulary_outranks_a_label_and_a_shared_label_names_no_test(read, results):
    rows = "".join(f"2,20,{c},2024-05-01,2024-05-01 09:00:00,80,,Creatinine,mg/dL,\n" for c in "78")
    tables = CDM | {"measurement": MEASUREMENT + rows}
    assert [row[0] for row in results(read(**tables), 2)] == ["OMOP 7", "OMOP 8"]
    concept = "concept_id\tconcept_name\tvocabulary_id\tconcept_code\n"
    concept += '7\t"In" urine\tLOINC\t2161-8\n8\tIn blood\tLOINC\t38483-4\n'
    assert [row[0] for row in results(read(**tables, concept=concept), 2)] == ["2161-8", "38483-4"]


def test_parquet_capitals_gzip_and_other_dates_read_the_same(read, results, tmp_path):
    expected = read(**CDM)
    folder = tmp_path / "parquet"
    folder.mkdir()
    for name in CDM:
        table = duckdb.read_csv(str(tmp_path / "0" / "cohort" / f"{name}.csv"))
        table.write_parquet(str(folder / f"part-{len(name)}"))
    capitals = {
        name: gzip.compress((head.upper() + "\n" + body.replace("2024-03-0", "2024/3/")).encode())
        for name, (head, body) in ((name, text.split("\n", 1)) for name, text in CDM.items())
    }
    for dataset in (read_dataset([folder], tmp_path / "scratch"), read(**capitals)):
        assert dataset.stays.died.tolist() == expected.stays.died.tolist()
        assert [results(dataset, s) for s in range(3)] == [results(expected, s) for s in range(3)]


@pytest.mark.parametrize(
    ("table", "row", "location"),
    [
        ("measurement", "1,Mrs Secret\n", "measurement.csv, row 8"),
        ("person", "1,8532,1950\n", "person.csv, row 5"),
        ("person", "4.6683E+18,8532,1950\n", "person.csv, row 5"),
        ("visit_occurrence", "9,1,9201,soon,,\n", "visit_occurrence.csv, row 7"),
    ],
)
def test_a_damaged_row_is_located(read, table, row, location):
    with pytest.raises(InvalidInputError, match=location) as caught:
        read(**CDM | {table: CDM[table] + row})
    assert "Secret" not in str(caught.value)


def test_every_built_in_test_and_unit_is_the_catalogues():
    catalogue, concepts = standard_catalogue(), known_concepts()
    names = {name for name in concepts["tests"].values() if not name[0].isdigit()}
    assert names <= catalogue.index.keys()
    for unit in set(concepts["units"].values()):
        assert any(not catalogue.match((t.name, unit, None)).exclusion for t in catalogue.tests), (
            unit
        )


def test_a_death_table_with_a_misspelt_heading_is_not_passed_over(read):
    with pytest.raises(InvalidInputError, match="death needs the columns person_id, death_date"):
        read(**CDM | {"death": "person_id,date,cause_concept_id\n1,2024-03-09,0\n"})
