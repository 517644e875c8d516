"""What a column's heading says: its field, its test, or that it must never be a model's input."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from models.catalogue import ObservationKey, standard_catalogue
from models.cohort.dataset import EVENT_TIMES

# For each table, the columns that it must have and those that it may have.
LAYOUTS = {
    "patients": (
        ("patient_id", "age"),
        (
            *("encounter_id", "bed", "room", "name", "given_name", "birth_date", "age_sex", "sex"),
            *("admitted_at", "time", "date", "site", "ward", "setting", "spo2_scale"),
            *("died", "acuity", "synthetic", *EVENT_TIMES),
        ),
    ),
    "observations": (
        ("patient_id", "code", "value", "unit", "time"),
        ("encounter_id", "bed", "room", "date", "specimen", "available_at"),
    ),
    "diagnoses": (
        ("patient_id", "code", "system"),
        ("encounter_id", "bed", "room", "time", "date", "present_on_admission", "acute"),
    ),
    # Where a stay was from each time on. Only a column mapping can name such a table.
    "locations": (("patient_id", "time", "setting"), ("encounter_id", "date")),
}
# The columns that will do in place of a required one.
SUBSTITUTES = {
    "patient_id": ("encounter_id", "bed", "room", "name"),
    "age": ("birth_date", "age_sex"),
    "time": ("date",),
}

_FACTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
WORDS: dict[str, list[str]] = _FACTS["words"]
# The unit is in the last brackets, and may hold brackets of its own.
_WITH_UNIT = re.compile(
    r"(.+?)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[((?:[^\[\]]|\[[^\[\]]*\])*)\])", re.DOTALL
)
_DIAGNOSIS = re.compile(
    r"((primary|principal|main|secondary|other|admitting|admission|admit|working|current) )*"
    r"((diagnos[ie]s|diag|dx|problems?|problem list|comorbidities|icd( 9| 10)?( cm)?) ?)+"
    r"(codes? ?)?\d*"
)


def letters(text: str) -> str:
    """The text without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def _spellings() -> dict[str, tuple[int, str]]:
    spellings: dict[str, tuple[int, str]] = {}
    for field in {field for layout in LAYOUTS.values() for field in sum(layout, ())}:
        endings = WORDS["number_words"] if field in ("patient_id", "bed", "room") else []
        for rank, name in enumerate((field, *_FACTS["fields"].get(field, ()))):
            for ending in ("", *endings):
                spellings.setdefault(letters(name + ending), (rank, field))
    return spellings


_SPELLINGS = _spellings()


def field_of(heading: str) -> tuple[int, str] | None:
    """The field that a heading names, after the spelling's rank. Its own name ranks 0."""
    return _SPELLINGS.get(letters(heading))


def is_header(cells: Iterable[object]) -> bool:
    """Whether a row names `patient_id`, or else another id and something to know of a patient."""
    headings = [cell for cell in cells if isinstance(cell, str)]
    named = set(filter(None, map(field_of, headings)))
    fields = {field for _, field in named}
    if (0, "patient_id") in named:
        return True
    # A title may say "Patient" or "Bed" too.
    return not fields.isdisjoint(("patient_id", *SUBSTITUTES["patient_id"])) and (
        not fields.isdisjoint(("age", *SUBSTITUTES["age"], "sex", "value", "system"))
        or sum(kind_of(key_of(heading)) != "local" for heading in headings) > 1
    )


def key_of(heading: str) -> ObservationKey:
    """The test that a heading names, with the unit in its brackets."""
    heading = unicodedata.normalize("NFC", heading.translate({0xFF08: "(", 0xFF09: ")"}))
    if match := _WITH_UNIT.fullmatch(heading):
        return match[1], (match[2] or match[3] or "").strip() or None, None
    return heading, None, None


def kind_of(key: ObservationKey) -> str:
    catalogue = standard_catalogue()
    index = catalogue.match(key).test
    return catalogue.tests[index].kind if index >= 0 else "local"


def is_identifying(heading: str) -> bool:
    """Whether a heading that is no catalogue test says who or where a patient is."""
    words = re.sub("|".join(WORDS["clinical"]), "", _words(heading)).split()
    field = field_of(heading)
    return (
        not set(words).isdisjoint(WORDS["identifying"])
        or bool(field and field[1] in ("patient_id", "birth_date", *SUBSTITUTES["patient_id"]))
        or ("birth" in words and not set(words).isdisjoint(("date", "year", "day")))
    )


def is_numbering(heading: str) -> bool:
    """Whether a heading ends as `Chart No.` and `Case #` do."""
    return heading.endswith("#") or _words(heading).rpartition(" ")[2] in WORDS["number_words"]


def is_outcome(heading: str) -> bool:
    return not set(_words(heading).split()).isdisjoint(WORDS["outcome"])


def is_about_patient(heading: str) -> bool:
    """Whether a column outside the layout tells of a patient, as `Nurse` or `Bed type` does not."""
    key = key_of(heading)
    noted = not set(_words(heading).split()).isdisjoint(WORDS["notes"])
    return bool(
        noted or key[1] or field_of(heading) or is_diagnosis(heading) or kind_of(key) != "local"
    )


def is_diagnosis(heading: str) -> bool:
    return bool(_DIAGNOSIS.fullmatch(_words(heading)))


def _words(heading: str) -> str:
    """`HomePhone2` as `home phone 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", heading))
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))
