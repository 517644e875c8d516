"""The tests that Wardcast knows by name."""

from fastapi import APIRouter

from app.auth.permissions import public
from models.catalogue import Definition, standard_catalogue
from models.catalogue.definition import Variant
from models.serialization import Json

router = APIRouter(tags=["models"])


@router.get("/catalog")
@public
def catalog() -> Json:
    """Each test's synonyms, LOINC codes, units and limits. Values and limits are in `unit`."""
    return {"tests": [_entry(test) for test in standard_catalogue().tests]}


def _entry(test: Definition) -> Json:
    variants: tuple[Definition | Variant, ...] = (test, *test.variants)
    return {
        "name": test.name,
        "title": test.title,
        "kind": test.kind,
        "group": test.group,
        "synonyms": [synonym for variant in variants for synonym in variant.synonyms],
        "loinc": [code for variant in variants for code in variant.loinc],
        "unit": test.unit,
        "units": test.units,
        "unit_required": not test.unit_optional,
        "possible": test.possible,
        "normal": test.normal,
        "critical": test.critical,
        "intensive": test.intensive,
        "choices": test.choices,
        "parts": test.parts,
    }
