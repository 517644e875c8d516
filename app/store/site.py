"""The site's configuration: its code map, its limits, its wards and its alert rules.

Whatever changes it runs in `database.write(SITE_LOCK)`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import JSON, Column, Connection, Integer, String, Table, func, insert, select

from app.logs import log
from app.store.tables import UtcDateTime, metadata, now
from models.acuity.model import AcuityModel
from models.alerts import AlertRules
from models.catalogue import Catalogue, CodeMap, standard_catalogue
from models.catalogue.code_map import Target
from models.cohort import Dataset, Preprocessor
from models.inference import Model
from models.record import Records, ward_key
from models.record.message import Facts
from models.scores.limits import SiteLimits, site_limits, standard_limits
from models.serialization import Json
from models.tasks import SETTINGS, Setting
from models.ward.staffing import Ratios

SITE_LOCK = "site"

Part = Literal["code_map", "limits", "wards", "alert_rules"]

# Each replacement of a part is a new row, so that a past answer can be traced to what it used.
site_revisions = Table(
    "site_revisions",
    metadata,
    Column("revision", Integer, primary_key=True),
    Column("part", String, nullable=False, server_default="code_map"),
    Column("document", JSON, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_at", UtcDateTime, nullable=False, default=now),
)


class WardSettings(BaseModel, extra="forbid", strict=True, frozen=True):
    """A ward's kind of care and its staffing."""

    setting: Setting | None = Field(default=None, description="For patients who state none")
    ratios: Ratios = Field(default={}, description="Patients to a nurse, on the ward's board")


_NO_SETTINGS = WardSettings()


@dataclass(frozen=True)
class Site:
    """One revision of the configuration."""

    revision: int = 0
    code_map: CodeMap = field(default_factory=CodeMap)
    limits: SiteLimits = field(default_factory=standard_limits)
    wards: Mapping[str, WardSettings] = field(default_factory=dict)
    # WARDCAST_SETTING.
    setting: Setting | None = None
    # WARDCAST_TIMEZONE.
    zone: ZoneInfo | None = None
    alert_rules: AlertRules = field(default_factory=AlertRules)

    def ward(self, name: str | None) -> WardSettings:
        return self._wards_by_key.get(ward_key(name), _NO_SETTINGS)

    def setting_of(self, ward: str | None) -> Setting | None:
        return self.ward(ward).setting or self.setting

    def has_bed(self, facts: Facts) -> bool:
        """Whether a current patient belongs on a board. `is_in_a_bed` is the same rule in SQL."""
        return facts.patient_class != "outpatient" or ward_key(facts.ward) in self.bedded_wards

    def reader(self, models: Sequence[Preprocessor] = ()) -> Preprocessor:
        """A preprocessor that reads every standard test, and whatever else these models do."""
        tests = {test.name: test for model in models for test in model.definitions}
        tests |= {test.name: test for test in standard_catalogue().tests}
        return Preprocessor(
            Catalogue(tuple(tests.values())),
            tuple(tests),
            tuple({code for model in models for code in model.diagnoses}),
            max((model.hours for model in models), default=Preprocessor.hours),
            diagnosis_groups=frozenset().union(*(model.diagnosis_groups for model in models)),
            code_map=self.code_map,
            zone=self.zone,
        )

    @cached_property
    def bedded_wards(self) -> set[str]:
        """The keys of the wards that have a setting, and so have beds."""
        return {key for key, ward in self._wards_by_key.items() if ward.setting}

    @cached_property
    def _wards_by_key(self) -> dict[str, WardSettings]:
        return {ward_key(name): ward for name, ward in self.wards.items()}

    def with_limits(self, model: Model) -> Model:
        return replace(model, limits=self.limits) if isinstance(model, AcuityModel) else model

    def with_settings(self, records: Records, wards: Iterable[str | None]) -> Records:
        """The records, each with a default setting: its own, else its ward's, else the site's."""
        if not (self.wards or self.setting):
            return records
        own = records.default_setting
        filled = np.where(np.isnan(own), list(map(self._setting_index, wards)), own)
        return replace(records, default_setting=filled)

    def cohort_with_settings(self, dataset: Dataset) -> Dataset:
        records = self.with_settings(dataset.records, dataset.stays.ward.tolist())
        return replace(dataset, records=records)

    def _setting_index(self, name: str | None) -> float:
        setting = self.setting_of(name)
        return SETTINGS.index(setting) if setting else nan


def revision(connection: Connection) -> int:
    return connection.scalar(select(func.max(site_revisions.c.revision))) or 0


def load(connection: Connection, setting: Setting | None, zone: ZoneInfo | None = None) -> Site:
    # The revision is read first, so that a change made meanwhile is loaded again and never missed.
    newest = revision(connection)
    parts = code_map(connection), limits(connection), wards(connection)
    return Site(newest, *parts, setting, zone, alert_rules(connection))


def code_map(connection: Connection) -> CodeMap:
    targets = _document(connection, "code_map")
    return CodeMap({code: Target(*target) for code, target in targets.items()})


def limits(connection: Connection) -> SiteLimits:
    """The standard limits with the site's changes, less any that conflict with this release."""
    changes = _document(connection, "limits")
    try:
        return site_limits(changes)
    except ValidationError as error:
        for section, name in {problem["loc"][:2] for problem in error.errors()}:
            log.error("The site's %s.%s is not valid and is not used; PUT it again", section, name)
            del changes[str(section)][name]
        return site_limits(changes)


def wards(connection: Connection) -> dict[str, WardSettings]:
    return {name: WardSettings(**ward) for name, ward in _document(connection, "wards").items()}


def alert_rules(connection: Connection) -> AlertRules:
    return AlertRules(**_document(connection, "alert_rules"))


def store(connection: Connection, part: Part, document: Json, actor: str) -> None:
    connection.execute(insert(site_revisions).values(part=part, document=document, actor=actor))


def _document(connection: Connection, part: Part) -> Json:
    of_part = select(site_revisions.c.document).where(site_revisions.c.part == part)
    return connection.scalar(of_part.order_by(site_revisions.c.revision.desc()).limit(1)) or {}
