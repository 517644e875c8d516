"""Tables that are very long or very wide."""

import gzip
import time

import pytest

from models.errors import TooLargeError
from models.readers import read_dataset


def test_a_census_is_refused_by_its_rows_and_a_cohort_is_not(tmp_path):
    path = tmp_path / "census.csv"
    path.write_text("patient_id,age,time,sodium\n" + "7,70,2026-03-01 06:00,140\n" * 200_001)

    with pytest.raises(TooLargeError, match="200,000 rows of patients, and this has 200,001"):
        read_dataset([path], tmp_path, census=True)
    assert len(read_dataset([path], tmp_path).records.age) == 1


def test_a_small_file_cannot_unpack_to_a_huge_census(tmp_path):
    path = tmp_path / "census.csv.gz"
    rows = gzip.compress(b"7,70\n" * 10**6, 1)
    path.write_bytes(gzip.compress(b"patient_id,age\n") + rows * 26)

    with pytest.raises(TooLargeError, match="a census may unpack to at most 128,000,000 bytes"):
        read_dataset([path], tmp_path, census=True)


def test_the_widest_table_is_read_quickly_with_each_value_under_its_heading(tmp_path):
    path, values = tmp_path / "wide.csv", range(4_998)
    headings = [f"assay {value}x" for value in values]
    path.write_text(f"patient_id,age,{','.join(headings)}\n1,70,{','.join(map(str, values))}\n")
    began = time.process_time()

    records = read_dataset([path], tmp_path).records

    assert time.process_time() - began < 8
    assert [records.keys[index][0] for index in records.key_index] == headings
    assert records.value.tolist() == list(values)
