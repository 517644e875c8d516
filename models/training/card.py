"""A model's card: what it is for, what it learnt from, what it reads and how well it did."""

import tomllib
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files

from models.cohort import Dataset, Options
from models.cohort.report import describe
from models.evaluation.groups import population
from models.inference import Model
from models.monitoring.distribution import reference
from models.serialization import Json
from models.tasks import Task
from models.training.whole_stays import wants_whole_stays

_USE: dict[Task, str] = {
    "survival": "Estimates the risk of {}, to help clinicians direct attention.",
    "acuity": "Estimates {}, to help a charge nurse staff a ward.",
}
_DEATH = {"hospital": "death in hospital", "any": "death at any later time, not only in hospital"}
_NEED = "the level of nursing care needed"
_LIMITS = (
    "It needs validation on a hospital's own patients before clinical use.",
    "It is not for decisions to limit or withdraw treatment.",
)
_SYNTHETIC = "It was trained on synthetic data, and says nothing about real patients."
_UNMEASURED = "Its performance is unknown: too few labelled patients were held out."
_MEASURED_ON = "held-out patients; the stored model was then refitted on everyone"
_NUMERALS = ("i", "ii", "iii", "iv", "v")
_TOO_FEW = "Too few patients were held out to measure this. Use wardcast evaluate."


def write_card(
    model: Model, options: Options, dataset: Dataset, performance: Json | None, details: Json
) -> Json:
    preprocessor = model.preprocessor
    label = _DEATH[options.death] if model.task == "survival" else _NEED
    # Too few patients for even a row of whole stays: the metrics would reveal each one's risk.
    if performance and not performance["by_what_was_sent"]["views"]:
        performance = None
    card = {
        "task": model.task,
        "method": model.method,
        "trained_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "wardcast": version("wardcast"),
        "intended_use": _USE[model.task].format(label),
        "limits": [
            *_LIMITS,
            *[_SYNTHETIC] * dataset.source.synthetic,
            *[_UNMEASURED] * (not performance),
        ],
        "label": label,
        "data": describe(preprocessor, dataset),
        "population": population(dataset, model.task),
        "options": vars(options),
        "ages": {"youngest": preprocessor.youngest, "oldest": preprocessor.oldest},
        "hours": preprocessor.hours,
        "learnt_from": _learnt_from(model, options),
        "tests": [{"code": test.name, "unit": test.unit} for test in preprocessor.definitions],
        "uses_diagnoses": bool(preprocessor.diagnoses),
        "members": model.ensemble.describe(),
        **model.card_fields(),
        "performance": performance and performance | {"measured_on": _MEASURED_ON},
        "reference": reference(model, dataset),
        "details": details,
    }
    return card | {"source_attributes": source_attributes(card)}


def _learnt_from(model: Model, options: Options) -> Json:
    """The span of the stay that the model learnt from."""
    whole = wants_whole_stays(options)
    return {"whole_stays": whole, "until_hours": model.valid_hours if whole else options.hours}


def source_attributes(card: Json) -> list[Json]:
    sections = tomllib.loads((files(__package__) / "source_attributes.toml").read_text("utf-8"))
    return [
        {"paragraph": f"{number}({_NUMERALS[index]})", "section": section} | _filled(entry, card)
        for number, (section, entries) in enumerate(sections.items(), start=1)
        for index, entry in enumerate(entries)
    ]


def _filled(entry: Json, card: Json) -> Json:
    paths = entry.get("see", [])
    see = [path for path in paths if card[path.partition(".")[0]] is not None]
    answer, to_supply = entry.get("answer"), entry.get("hospital")
    if isinstance(answer, dict):
        answer = answer.get(card["method"]) or answer.get(card["task"]) or answer["other"]
    if paths and not see:
        to_supply = _TOO_FEW
    return {
        "attribute": entry["attribute"],
        "filled_by": "hospital" if to_supply else "wardcast",
        "answer": to_supply or answer,
        "see": see,
    }
