"""What the commands print. Results go to standard output, and progress to standard error."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import orjson

from models.progress import Progress

_HEADINGS = {"views": "what was sent", "members": "a member's tests alone"}
# The metrics that are printed for each group: two for survival, and two for acuity.
_GROUP_METRICS = ("auroc", "predicted over observed", "under triage", "weighted error")


def print_json(document: object) -> None:
    # SQLAlchemy names its columns by a subclass of str.
    option = orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS
    print(orjson.dumps(document, option=option).decode())


def print_rows(rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        return print_json(rows)
    from rich.console import Console
    from rich.table import Table

    table = Table(*(rows[0] if rows else ["none"]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_format_value, row.values()))
    # Names come from users, and must not be read as Rich's markup.
    return Console(markup=False, emoji=False, highlight=False, width=200).print(table)


def print_data_summary(data: Mapping[str, Any]) -> None:
    """What was read of a cohort, and what was left out."""
    print(f"Read {data['stays']:,} stays of {data['patients']:,} patients from {data['name']}")
    ignored = {f"{entry['code']} ({entry['reason']})": entry["count"] for entry in data["ignored"]}
    if left_out := data["left_out"] | ignored:
        print("Left out")
        print(*(f"  {count:>9,}  {reason}" for reason, count in left_out.items()), sep="\n")
    for warning in data.get("warnings", ()):
        print(f"Warning: {warning}")


def print_report(data: Mapping[str, Any], performance: Mapping[str, object] | None) -> None:
    if performance:
        at = performance.get("at")
        moment = " at the end of each stay" if at == "end" else f" at hour {at}" if at else ""
        print_figures(f"Performance{moment}", performance)
        print()
    print_data_summary(data)


def print_figures(title: str, figures: Mapping[str, Any]) -> None:
    """Each metric with its interval, then the main ones by group. The rest is for `--json`."""
    print(f"{title}, with 95% intervals")
    for name in ("patients", "deaths", "refused"):
        if name in figures:
            print(f"  {name:<30} {figures[name]:,}")
    for name, text in _with_intervals(figures).items():
        print(f"  {name:<30} {text}")
    if "baseline" in figures:
        _print_baseline(figures["baseline"])
    for warning in figures.get("warnings", ()):
        print(f"\nWarning: {warning}")
    by_input = [(_HEADINGS.get(by, by), rows) for by, rows in figures["by_what_was_sent"].items()]
    for heading, rows in (*figures["subgroups"].items(), *by_input):
        if rows:
            print()
            print_rows([_group_row(heading, row) for row in rows], as_json=False)
    if "measured_on" in figures:
        print(f"\nMeasured on {figures['measured_on']}")


def _print_baseline(compared: Mapping[str, Any]) -> None:
    print(f"\n{compared['verdict']}")
    if compared["difference"]:
        texts = _with_intervals(compared)
        rows = [
            {"figure": area}
            | {whose: texts[f"{whose} {area}"] for whose in ("model", "baseline", "difference")}
            for area in ("auroc", "auprc")
        ]
        print_rows(rows, as_json=False)
    for note in compared["notes"]:
        print(note)


def _group_row(heading: str, row: Mapping[str, Any]) -> dict[str, object]:
    metrics = {name: text for name, text in _with_intervals(row).items() if name in _GROUP_METRICS}
    if compared := row.get("baseline"):
        gain = compared["difference"] and _with_intervals(compared)["difference auroc"]
        metrics["auroc over baseline"] = gain or "too few"
    # The space keeps a column that is itself called `patients` apart from the count.
    return {f"{heading} ": row["group"], "patients": f"{row['patients']:,}"} | metrics


def _with_intervals(figures: Mapping[str, Any]) -> dict[str, str]:
    lines: dict[str, str] = {}
    for name, interval in figures["intervals"].items():
        label = name.replace("_", " ")
        if isinstance(interval, dict):
            parts = _with_intervals(figures[name] | {"intervals": interval})
            lines |= {f"{label} {part}": text for part, text in parts.items()}
        else:
            bounds = " ({:.3f} to {:.3f})".format(*interval) if interval else ""
            lines[label] = (_format_value(figures[name]) or "undefined") + bounds
    return lines


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M} UTC"
    return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and a line for each step anywhere else."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console, last_step = Console(stderr=True), ""
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def progress(share: float, step: str) -> None:
            nonlocal last_step
            bar.update(task, completed=share, description=step)
            if step != last_step and not console.is_terminal:
                print(f"{share:4.0%} {step}", file=sys.stderr)
            last_step = step

        yield progress
