"""`wardcast backtest`."""

import sys
import textwrap
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from typer import Option

from app.cli.arguments import AsJson, Columns, Data, Report, open_installation
from app.cli.output import print_json, print_rows, progress_bar
from models.errors import WardcastError
from models.progress import subrange

_MAX_MINUTES = 24 * 60
# The rows that are printed: each predictor's thresholds, and how to name them.
_SHOWN: dict[str, dict[float, str]] = {
    "survival": {risk: f"Risk of death {risk:.0%}" for risk in (0.01, 0.02, 0.05, 0.1, 0.3)},
    "acuity": {1.5: "Acuity 1.5, semi-intensive", 2: "Acuity 2.0", 2.5: "Acuity 2.5, intensive"},
    "news2": {total: f"NEWS2 {total}" for total in (3, 5, 7)},
}
_COLUMNS = {
    "sensitivity": ("events caught", "{:.0%}"),
    "alerts_per_100_patient_days": ("alerts/100 days", "{:.1f}"),
    "workups_per_event": ("workups/event", "{:.1f}"),
    "median_lead_hours": ("lead, hours", "{:.1f}"),
}


def backtest(
    data: Data,
    columns: Columns = None,
    every: Annotated[
        float | None,
        Option(
            metavar="MINUTES",
            help="Score a stay at most this often. By default at every arrival, as with 0, or"
            " hourly if the data is as dense as a monitor's.",
        ),
    ] = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Replay whole stays, and show what alerts at each threshold would have done, beside NEWS2."""
    if every is not None and not 0 <= every <= _MAX_MINUTES:
        raise WardcastError(f"--every takes minutes from 0 to {_MAX_MINUTES}, not {every:g}")
    with open_installation() as (settings, database):
        from app.cohorts import read_cohort
        from app.console.report import write_backtest_report
        from app.jobs.backtesting import Backtesting

        with database.read() as connection:
            backtesting = Backtesting.load(connection, settings)
    with progress_bar() as progress:
        progress(0, "reading the cohort")
        dataset = read_cohort(data, settings, columns)
        result = backtesting.run(dataset, every, subrange(progress, 0.15, 1))
    if report:
        report.write_text(write_backtest_report(result), "utf-8", newline="")
        print(f"Wrote {report}", file=sys.stderr)
    if as_json:
        print_json(result)
    else:
        _print_summary(result)


def _print_summary(result: Mapping[str, Any]) -> None:
    print(
        f"{result['data']['name']}: {result['stays']:,} stays, {result['patient_days']:,.0f}"
        f" patient-days, {result['events']:,} events (a move to an ICU, or death)\n"
    )
    print_rows([{"alert from": name} | _cells(row) for name, row in _rows(result)], as_json=False)
    paragraphs = [
        f"An event is caught by an alert in the {result['horizon_hours']} hours before it. Days are"
        " patient-days, and brackets hold 95% intervals. --report and --json give every threshold.",
        *(comparison["sentence"] for comparison in result["comparisons"].values()),
    ]
    for paragraph in paragraphs:
        print(f"\n{textwrap.fill(paragraph, 100)}")
    print()
    for warning in result["warnings"]:
        print(textwrap.fill(f"Warning: {warning}", 100, subsequent_indent="  "))
    for what, count in result["data"]["left_out"].items():
        print(f"Left out: {count:,} {what}")


def _rows(result: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield "The site's alert rules", result["alert_rules"]
    for predictor, names in _SHOWN.items():
        by_threshold = {row["threshold"]: row for row in result["predictors"][predictor]}
        yield from ((name, by_threshold[threshold]) for threshold, name in names.items())


def _cells(row: Mapping[str, Any]) -> dict[str, str]:
    cells = {}
    for field, (heading, form) in _COLUMNS.items():
        interval = row["intervals"][field]
        bounds = f" ({'-'.join(map(form.format, interval))})" if interval else ""
        cells[heading] = "-" if row[field] is None else form.format(row[field]) + bounds
    return cells
