"""`wardcast evaluate`."""

import sys
from dataclasses import replace
from typing import Annotated

from typer import Option

from app.cli.arguments import (
    AsJson,
    At,
    Columns,
    Data,
    Report,
    Task,
    Version,
    hours_of,
    open_installation,
)
from app.cli.output import print_json, print_report, progress_bar


def evaluate(
    task: Task,
    data: Data,
    version: Version = None,
    columns: Columns = None,
    at: At = None,
    baseline: Annotated[
        str | None,
        Option(metavar="news2|sofa|COLUMN", help="Compare with a score, or with the site's column"),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Add the figures for each of its groups")
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Measure a stored model on a cohort whose outcomes are known, by default at hour 48."""
    hours = None if at is None else hours_of(at)
    with open_installation() as (settings, database):
        from app.cohorts import read_cohort
        from app.console.report import write_report
        from app.serving.model_cache import LoadedModel
        from app.store import registry, site
        from models import evaluation
        from models.artifacts.methods import METHODS
        from models.catalogue import CodeMap
        from models.evaluation.comparisons import Comparisons

        with database.read() as connection:
            current = site.load(connection, settings.setting)
            # The code map is applied to the cohort, and must not be applied twice.
            unmapped = replace(current, code_map=CodeMap())
            loaded = LoadedModel.fetch(connection, unmapped, task, version)
            card = registry.card(connection, task, loaded.version)
    model, artifact = loaded.model, loaded.artifact
    options = METHODS[model.method].check(artifact.card["options"])
    options = replace(options, hours=hours or options.hours)
    comparisons = Comparisons(baseline, by or ())
    with progress_bar() as progress:
        progress(0, "reading the cohort")
        dataset = read_cohort(data, settings, columns, named=comparisons.named)
        dataset = current.cohort_with_settings(dataset.mapped(current.code_map))
        progress(0.5, "scoring")
        measured = evaluation.evaluate(model, dataset, options, artifact.fingerprints, comparisons)
    measured["warnings"] += loaded.warnings
    if report:
        report.write_text(write_report(card, measured), "utf-8", newline="")
        print(f"Wrote {report}", file=sys.stderr)
    if as_json:
        print_json({"model": loaded.label} | measured)
    else:
        print_report(measured.pop("data"), measured)
