from typing import NamedTuple

import numpy as np
import pytest

from models.acuity.knn.estimator import Knn
from models.acuity.knn.model import KnnModel
from models.record import Diagnosis, PatientRecord, RecordsBuilder
from models.serialization import deserialize, serialize
from tests.records import UNITS

# What each diagnosis adds to a made-up patient's need of care.
SEVERITY = {"845.00": -1.5, "465.9": -1, "401.9": 0, "486": 1, "276.7": 1.5, "276.2": 2, "038.9": 3}


def records_of(patients):
    """Each is (age, diagnoses, results). A result is a value, or a list of (hour, value)."""
    builder = RecordsBuilder()
    for age, diagnoses, results in patients:
        rows = [
            (code, hour * 3600, float(value))
            for code, series in results.items()
            for hour, value in (series if isinstance(series, list) else [(np.nan, series)])
        ]
        record = PatientRecord(
            age=age,
            sex=None,
            admitted_at=np.nan,
            diagnoses=[
                Diagnosis(code, "icd9") if isinstance(code, str) else Diagnosis(*code)
                for code in diagnoses
            ],
            keys=[(code, UNITS.get(code), None) for code, _, _ in rows],
            values=[value for _, _, value in rows],
            times=[time for _, time, _ in rows],
        )
        builder.add(record)
    return builder.build()


class Ward(NamedTuple):
    patients: list
    levels: np.ndarray

    @property
    def records(self):
        return records_of(self.patients)


def ward_of(size, seed=0):
    """Patients whose level follows their age, pulse, breathing, oxygen and diagnoses."""
    random = np.random.default_rng(seed)
    patients, need = [], []
    for _ in range(size):
        age = random.integers(18, 95)
        codes = list(random.choice(list(SEVERITY), random.integers(1, 3), replace=False))
        severity = max(SEVERITY[code] for code in codes)
        ill = max(0, random.normal(0.3 * severity))
        vitals = {
            "heart_rate": round(random.normal(76 + 14 * ill, 8)),
            "respiratory_rate": round(random.normal(16 + 2 * ill, 1.5)),
            "spo2": min(100, round(random.normal(98 - 2 * ill, 1))),
        }
        patients.append((age, codes, vitals))
        need.append(severity + 1.5 * ill + age / 50 + random.normal(0, 0.7))
    return Ward(patients, np.digitize(need, np.quantile(need, [0.6, 0.85, 0.95])).astype(float))


@pytest.fixture(scope="session")
def make_records():
    return records_of


@pytest.fixture(scope="session")
def make_ward():
    return ward_of


@pytest.fixture(scope="session")
def fitted():
    ward = ward_of(3000)
    return Knn().fit(ward.records, ward.levels)


@pytest.fixture(scope="session")
def model(fitted):
    return deserialize(KnnModel, serialize(fitted.model_))


@pytest.fixture(scope="session")
def ask(model):
    def ask(age=40, diagnoses=(), model=model, **results):
        preprocessed = model.preprocessor.transform(records_of([(age, diagnoses, results)]))
        assert not preprocessed.reason.any(), "the model left a result out"
        return next(model.answers(preprocessed.cohort).fields())

    return ask
