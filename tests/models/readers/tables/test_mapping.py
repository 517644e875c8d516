from pathlib import Path

import duckdb
import numpy as np
import pytest

from models.cohort.report import dataset_report
from models.errors import InvalidInputError
from models.readers import read_dataset

CLIF = Path(__file__).parents[4] / "docs/examples/clif.toml"
FILES = {
    "stays.csv": "Export of 2026\nwho,visit,years,exit,los,HR\n7,v1,70,EXPIRED,9,120\n"
    "8,v2,60,Home,2,80\n9,v3,50,,1,\n",
    "people.csv": "person;g\n8;1\n7;2\n",
    "chem.csv": "visit,at,crea,status\nv1,1970-01-02,212,final\nv2,1970-01-02,,final\n"
    "v2,1970-01-03,999,void\n",
    "notes.csv": "a,b\n1,2\n",
}
MAPPING = """
[[patients]]
file = "stays.*"
join = { file = "people.csv", on = "who", equals = "person" }
patient_id = "who"
encounter_id = "visit"
age = "years"
sex = { column = "g", map = { 1 = "male", 2 = "female" } }
died = { column = "exit", map = { Expired = "died" }, otherwise = "alive" }
setting = { value = "icu" }

[[observations]]
file = "chem.csv"
where = { status = "final" }
encounter_id = "visit"
time = "at"
code = { value = "creatinine" }
unit = { value = "umol/L" }
value = "crea"
"""


@pytest.fixture
def mapped(tmp_path):
    def mapped(mapping, **changes):
        (folder := tmp_path / "site").mkdir()
        for name, text in (FILES | changes | {"map.toml": mapping}).items():
            (folder / name).write_text(text)
        return read_dataset([folder], tmp_path / "scratch", folder / "map.toml")

    return mapped


def test_a_sites_tables_are_read_as_they_are(mapped, results):
    dataset = mapped(MAPPING)

    assert dataset.stays.patient_id.tolist() == ["7", "8", "9"]
    np.testing.assert_equal(dataset.records.sex, [0, 1, np.nan])
    np.testing.assert_equal(dataset.stays.died, [1, 0, np.nan])
    assert dataset.records.setting.tolist() == [2, 2, 2]
    assert results(dataset, 0) == [("HR", None, 120, None), ("creatinine", "umol/L", 212, 86_400)]
    assert results(dataset, 1) == [("HR", None, 80, None)]
    assert dataset.source.left_out == {
        "cells of the patients table's column los, which is not mapped": 3,
        "rows that map.toml, observations[0].where does not choose": 1,
        "files that the mapping does not name": 1,
    }


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"years"', '"yeras"', r"no column 'yeras'; it has who, .*map.toml, patients\[0\].age"),
        ("age =", "aeg =", r"aeg is not a known field.*patients\[0\].aeg"),
        ('"chem.csv"', '"labs.csv"', r"site/chem.csv.*observations\[0\].file"),
        ('"years"', "years", "not TOML.*line 7"),
        ('{ value = "icu" }', "{}", r"either column or value.*patients\[0\].setting"),
        ("[[observations]]", "[[labs]]", "labs is not a table"),
        ('on = "who"', 'on = "years"', r"no row of .*join\[0\].on"),
        ('value = "crea"', "", r"has no value.*observations\[0\]"),
        (', 2 = "female"', "", "'2' is not understood.*people.csv, row 3, column g"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_place(mapped, old, new, error):
    with pytest.raises(InvalidInputError, match=error):
        mapped(MAPPING.replace(old, new))


def test_a_join_never_chooses_between_two_rows(mapped):
    with pytest.raises(InvalidInputError, match=r"earlier row.*people.csv, row 3"):
        mapped(MAPPING, **{"people.csv": "person,g\n7,1\n7,2\n"})


@pytest.mark.parametrize("codes", ["category", "name"])
def test_the_documented_mapping_reads_the_clif_demo(open_data, tmp_path, codes):
    folder, text = open_data / "clif-demo", CLIF.read_text()
    for table in ("lab", "vital", "assessment"):
        text = text.replace(f'code = "{table}_category"', f'code = "{table}_{codes}"')
    pounds = '{ column = "vital_name", map = { "Admission Weight (lbs.)" = "weight" } }'
    (tmp_path / "clif.toml").write_text(text.replace('\ncode = "vital_name"', f"\ncode = {pounds}"))

    def count(table, condition="true"):
        return len(duckdb.read_parquet(str(folder / f"clif_{table}.parquet")).filter(condition))

    dataset = read_dataset([folder], tmp_path / "scratch", tmp_path / "clif.toml")
    report = dataset_report(dataset)

    assert report["stays"] == count("hospitalization")
    assert report["diagnoses"] == count("hospital_diagnosis")
    assert dataset.stays.died.tolist().count(1) == count(
        "hospitalization", "discharge_name = 'DIED'"
    )
    assert not np.isnan(dataset.records.sex).any()
    np.testing.assert_equal(~np.isnan(dataset.stays.died_at), dataset.stays.died == 1)
    moves = duckdb.sql(
        f"""SELECT hospitalization_id, epoch(min(in_dttm)) FROM (
            SELECT *, lag(location_category) OVER (PARTITION BY hospitalization_id ORDER BY in_dttm)
                AS before FROM '{folder}/clif_adt.parquet'
        ) WHERE location_category = 'icu' AND before <> 'icu' GROUP BY ALL"""
    ).fetchall()
    moved = ~np.isnan(dataset.stays.icu_at)
    read = zip(dataset.stays.encounter_id[moved], dataset.stays.icu_at[moved], strict=True)
    assert dict(read) == dict(moves)
    assert len(dataset.records.value) > count("labs") + count("vitals")
    # The catalogue has neither indirect bilirubin nor the sedimentation rate.
    assert sum(test["local"] for test in report["tests"]) <= 2
    assert report["warnings"] == []
    assert report["results"] >= 0.98 * len(dataset.records.value)
