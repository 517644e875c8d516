"""What DBOS runs by the clock, on one worker each time."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS, ScheduleInput

from app.logs import log_failure
from app.settings import Settings
from app.store.database import Database
from app.store.patients import alerts, erasure
from models.errors import UnavailableError

_EACH_MINUTE, _HOURLY = "* * * * *", "0 * * * *"
_HISTORY, _PRUNED_AT_ONCE = timedelta(hours=1), 200


class Schedules:
    """Make it before DBOS is launched, and start it afterwards."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._schedules = [
            _schedule("overdue", _EACH_MINUTE, self._raise_overdue),
            _schedule("expire", _HOURLY, self._expire),
            _schedule("prune", _HOURLY, self._prune),
        ]

    def start(self) -> None:
        """Run each at once too, in case its time came while no worker was running."""
        DBOS.apply_schedules(self._schedules)
        for schedule in self._schedules:
            DBOS.trigger_schedule(schedule["schedule_name"])

    def _raise_overdue(self) -> None:
        with self._database.read() as connection:
            if not alerts.newly_overdue(connection, time.time()):
                return
        # Imported here, so that a worker with no such patient does not load the models' code.
        from app.patients.overdue import raise_overdue

        raise_overdue(self._database, self._settings, time.time())

    def _expire(self) -> None:
        if days := self._settings.encounter_days:
            erasure.expire(self._database, days)

    def _prune(self) -> None:
        """Delete DBOS's record of past runs and attempts, which it would keep for good."""
        names = ["deliver", *(schedule["schedule_name"] for schedule in self._schedules)]
        before = (datetime.now(UTC) - _HISTORY).isoformat()
        while old := DBOS.list_workflows(name=names, end_time=before, limit=_PRUNED_AT_ONCE):
            DBOS.delete_workflows([workflow.workflow_id for workflow in old])


def _schedule(name: str, cron: str, work: Callable[[], None]) -> ScheduleInput:
    def step() -> None:
        # DBOS would store and log an error's message, which may quote patient data.
        try:
            work()
        except UnavailableError:
            pass
        except Exception as error:
            log_failure(f"The scheduled task {name} failed", error)

    @DBOS.workflow(name=name)
    def workflow(scheduled: datetime, context: object) -> None:
        DBOS.run_step({"name": name}, step)

    return {"schedule_name": name, "workflow_fn": workflow, "schedule": cron}
