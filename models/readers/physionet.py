"""PhysioNet/CinC Challenge 2012, as published: a file for each stay, and a file of outcomes."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from models.arrays import Floats, Ints, offsets_of, owners
from models.catalogue import Exclusion, ObservationKey
from models.cohort import Dataset, Source, Stays
from models.cohort.columns import NamedColumns, TimedCells, timed_cells
from models.errors import TooLargeError
from models.readers.files import File
from models.readers.observations import Observations, build_records, parse_values
from models.readers.table import Table
from models.readers.workspace import Workspace

CREDIT = (
    "PhysioNet/Computing in Cardiology Challenge 2012 (Silva et al. 2012; Goldberger et al. 2000), "
    "under the Open Data Commons Attribution License 1.0"
)

# The units are those that the values have: Mg is documented as mmol/L but recorded in mg/dL.
TESTS = {
    "ALP": ("alp", "U/L"),
    "ALT": ("alt", "U/L"),
    "AST": ("ast", "U/L"),
    "Albumin": ("albumin", "g/dL"),
    "BUN": ("bun", "mg/dL"),
    "Bilirubin": ("bilirubin", "mg/dL"),
    "Cholesterol": ("cholesterol", "mg/dL"),
    "Creatinine": ("creatinine", "mg/dL"),
    "DiasABP": ("diastolic_bp", "mm[Hg]"),
    "FiO2": ("fio2", "1"),
    "GCS": ("gcs", "{score}"),
    "Glucose": ("glucose", "mg/dL"),
    "HCO3": ("bicarbonate", "mmol/L"),
    "HCT": ("hematocrit", "%"),
    "HR": ("heart_rate", "/min"),
    "K": ("potassium", "mmol/L"),
    "Lactate": ("lactate", "mmol/L"),
    "MAP": ("mean_bp", "mm[Hg]"),
    "MechVent": ("ventilated", None),
    "Mg": ("magnesium", "mg/dL"),
    "NIDiasABP": ("diastolic_bp", "mm[Hg]"),
    "NIMAP": ("mean_bp", "mm[Hg]"),
    "NISysABP": ("systolic_bp", "mm[Hg]"),
    "Na": ("sodium", "mmol/L"),
    "PaCO2": ("paco2", "mm[Hg]"),
    "PaO2": ("pao2", "mm[Hg]"),
    "Platelets": ("platelets", "10*3/uL"),
    "RespRate": ("respiratory_rate", "/min"),
    "SaO2": ("sao2", "%"),
    "SysABP": ("systolic_bp", "mm[Hg]"),
    "Temp": ("temperature", "Cel"),
    "TroponinI": ("troponin_i", "ng/mL"),
    "TroponinT": ("troponin_t", "ng/mL"),
    "Urine": ("urine_output", "mL"),
    "WBC": ("wbc", "10*3/uL"),
    "Weight": ("weight", "kg"),
    "pH": ("ph", "[pH]"),
}
DESCRIPTORS = ("RecordID", "Age", "Gender", "Height", "ICUType")
WARDS = {1: "coronary care", 2: "cardiac surgery recovery", 3: "medical ICU", 4: "surgical ICU"}
UNKNOWN = -1

NAME_PATTERN = r"(.*/)?(\d+|outcomes-\w)\.txt"
MAX_FILE_BYTES = 10**7

# Printable ASCII but the comma.
_CELL = rb"[ -+\--~]{0,64}"
_NOT_A_ROW = re.compile(rb"\n(?!%b,%b,%b\n|\Z)" % (_CELL, _CELL, _CELL))
_STAY_HEADER = "Time,Parameter,Value"
_OUTCOMES_HEADER = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death"


def recognises(file: File) -> bool:
    return _header(file) in (_STAY_HEADER, _OUTCOMES_HEADER)


def outcomes_beside(files: Sequence[File]) -> list[Path]:
    """The `Outcomes-a.txt` that lies beside a `set-a`, and likewise for the other sets."""
    stays = (file for file in files if _header(file) == _STAY_HEADER)
    sets = {(f.origin, letter) for f in stays for letter in re.findall(r"\bset-([a-z])\b", f.name)}
    candidates = {
        folder / f"Outcomes-{letter}.txt"
        for origin, letter in sets
        for folder in (origin.absolute().parent, origin.resolve().parent)
    }
    existing = {path.resolve() for path in candidates if path.is_file()}
    given = {file.path.resolve() for file in files if _header(file) != _STAY_HEADER}
    return sorted(existing - given)


def read(files: Sequence[File], workspace: Workspace, source: Source) -> Dataset:
    stay_files = [file for file in files if _header(file) == _STAY_HEADER]
    if not stay_files:
        raise files[0].error("these are only outcomes: name the set too, such as set-a.tar.gz")
    table, stay = _load(stay_files, workspace)
    names, values = table.column("parameter"), parse_values(table.column("value"))
    number = values.map(lambda value: np.nan if isinstance(value, Exclusion) else value).array()

    def descriptor(name: str) -> Floats:
        column, rows = np.full(len(stay_files), np.nan), names.where(name.__eq__)
        column[stay[rows]] = number[rows]
        return np.where(column == UNKNOWN, np.nan, column)

    ids, age = _ids(descriptor("RecordID"), stay_files), descriptor("Age")
    if (no_age := ~(age >= 0)).any():
        raise stay_files[no_age.argmax()].error("the stay needs a row such as 00:00,Age,54")
    is_test = names.where(lambda name: name and name not in DESCRIPTORS)
    workspace.leave_out("rows with no test name", names.where(lambda name: not name).sum())
    workspace.leave_out("values marked unknown", (is_test & (number == UNKNOWN)).sum())
    stay_of_test = np.where(is_test & (number != UNKNOWN), stay, -1)
    times = table.column("time").map(_seconds)
    results = Observations(stay_of_test, names.map(_key), values, times)
    gender = descriptor("Gender")
    sex = np.where(np.isin(gender, (0, 1)), gender, np.nan)
    records = build_records(age, sex, np.zeros(len(ids)), [()] * len(ids), [results])

    outcomes = _outcomes([file for file in files if _header(file) == _OUTCOMES_HEADER])
    workspace.leave_out("outcomes of stays that were not given", len(outcomes.keys() - ids))
    source.credit = CREDIT
    stays = _stays(ids, descriptor("ICUType"), outcomes)
    stays.columns = _named_outcomes(ids, outcomes, workspace.named)
    return Dataset(records, stays, source)


def _stays(ids: Sequence[str], units: Floats, outcomes: Mapping[str, Sequence[str]]) -> Stays:
    return Stays(
        patient_id=np.array(ids),
        encounter_id=np.full(len(ids), ""),
        site=np.full(len(ids), ""),
        ward=np.array([WARDS.get(unit, "") for unit in units.tolist()]),
        died=np.array([float(outcomes[id][-1]) if id in outcomes else np.nan for id in ids]),
        acuity=np.full(len(ids), np.nan),
    )


def _named_outcomes(
    ids: Sequence[str], outcomes: Mapping[str, Sequence[str]], named: NamedColumns
) -> dict[str, TimedCells]:
    columns, rows = {}, [(stay, outcomes[id]) for stay, id in enumerate(ids) if id in outcomes]
    for at, heading in enumerate(_OUTCOMES_HEADER.split(",")[1:-1], start=1):
        named.headings.append(heading)
        if named.wants(heading):
            known = ((stay, np.nan, row[at]) for stay, row in rows if row[at] != str(UNKNOWN))
            columns[heading] = timed_cells(len(ids), known)
    return columns


def _header(file: File) -> str:
    return file.head[:100].decode("utf-8-sig", "replace").partition("\n")[0].strip()


def _body(file: File) -> bytes:
    """The lines below the header, each ended by a line feed."""
    with file.open() as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise TooLargeError(f"a PhysioNet file has {MAX_FILE_BYTES:,} bytes at most ({file.name})")
    return (content.replace(b"\r\n", b"\n").rstrip() + b"\n").partition(b"\n")[2]


def _load(files: Sequence[File], workspace: Workspace) -> tuple[Table, Ints]:
    """All the stays as one table, which DuckDB reads far faster than thousands of files."""
    lengths = []

    def bodies() -> Iterator[bytes]:
        for file in files:
            body = _body(file)
            if bad_row := _NOT_A_ROW.search(b"\n" + body):
                row = body.count(b"\n", 0, bad_row.start()) + 2
                raise file.error("a row has three cells, such as 07:30,HR,73", row)
            lengths.append(body.count(b"\n"))
            yield body

    path, relation = workspace.save(bodies()), workspace.new_name()
    offsets = offsets_of(np.array(lengths))
    stay = owners(offsets)
    workspace.database.execute(
        f"""CREATE TABLE {relation} AS FROM read_csv(?, auto_detect = false, header = false,
            quote = '', columns = {{time: 'VARCHAR', parameter: 'VARCHAR', value: 'VARCHAR'}})""",
        [glob.escape(str(path))],
    )

    def locate(row: int) -> str:
        return f"{files[stay[row]].name}, row {row - offsets[stay[row]] + 2}"

    return Table(workspace, relation, locate), stay


def _ids(numbers: Floats, files: Sequence[File]) -> list[str]:
    files_by_id: dict[str, File] = {}
    for number, file in zip(numbers.tolist(), files, strict=True):
        if not number.is_integer():
            raise file.error("the stay needs a row such as 00:00,RecordID,132539")
        if (first := files_by_id.setdefault(f"{number:.0f}", file)) is not file:
            raise file.error(f"this stay is also in {first.name}: give each set once")
    return list(files_by_id)


def _key(parameter: str) -> ObservationKey:
    return (*TESTS.get(parameter, (parameter, None)), None)


def _seconds(time: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,4}):([0-5]\d)", time)):
        raise ValueError(f"{time!r} is not hours and minutes since admission, such as 07:30")
    return int(match[1]) * 3600.0 + int(match[2]) * 60.0


def _outcomes(files: Sequence[File]) -> dict[str, list[str]]:
    """Each stay's row of cells, by its id."""
    outcomes: dict[str, list[str]] = {}
    for file in files:
        for row, line in enumerate(_body(file).splitlines(), start=2):
            cells = line.decode("ascii", "replace").strip().split(",")
            if len(cells) != 6 or cells[-1] not in ("0", "1"):
                raise file.error("an outcome has six cells, and the last is 0 or 1", row)
            if outcomes.setdefault(cells[0], cells)[-1] != cells[-1]:
                raise file.error(f"stay {cells[0]} has two different outcomes", row)
    return outcomes
