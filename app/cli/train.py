"""`wardcast train`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from app.cli.arguments import AsJson, Columns, Task, actor, open_installation
from app.cli.output import print_json, print_report, progress_bar


def train(
    task: Task,
    data: Annotated[
        list[Path] | None, Argument(exists=True, help="A cohort's files, folders or archives")
    ] = None,
    recorded: Annotated[
        bool, Option("--recorded", help="In place of DATA, the stored encounters with outcomes")
    ] = False,
    method: Annotated[
        str | None, Option(help="By default orcu, or knn; pas without labels. Or recalibrate")
    ] = None,
    options: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="A JSON file of the method's options")
    ] = None,
    holdout: Annotated[float, Option(help="The share of patients to measure the model on")] = 0.2,
    activate: Annotated[
        Literal["if-better", "always", "never"], Option(help="Whether to serve the new model")
    ] = "if-better",
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Train a model on a cohort and store it as a new version."""
    if recorded == bool(data):
        raise BadParameter("give either a cohort's files or --recorded", param_hint="DATA")
    with open_installation(act=f"train {task}" + " --recorded" * recorded) as (settings, database):
        from app.cohorts import read_cohort
        from app.jobs.retraining import Retraining
        from app.store import registry
        from models.record.validation import parse_json_file
        from models.training.plan import plan_for

        request = task, method, parse_json_file(options) if options else {}, holdout
        # Checked before the slow read, unless the method depends on what the cohort holds.
        if method or task == "survival":
            plan_for(*request)
        with progress_bar() as progress:
            progress(0, "reading the cohort")
            dataset = read_cohort(data, settings, columns) if data else None
            plan, manual = plan_for(*request, dataset), settings.manual_activation
            retraining = Retraining(database, plan, activate, manual, actor(), settings.setting)
            artifact, holdout_fit = retraining.train(dataset, progress)
            progress(0.95, "comparing with the active model")
            version, activated, reason, _ = retraining.store(artifact, holdout_fit)
        with database.read() as connection:
            card = registry.card(connection, task, version)
    if as_json:
        print_json(card)
    else:
        print_report(card.get("recalibration", card)["data"], card["performance"])
    state = "active" if activated else f"not active (wardcast models activate {task} {version})"
    print(f"Stored {registry.name_of(task, version)}: {state}\nWhy: {reason}", file=sys.stderr)
