"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from app.cli import (
    answers,
    audit,
    backtest,
    backup,
    compare,
    datasets,
    evaluate,
    keys,
    models,
    predict,
    replay,
    serve,
    synth,
    train,
)
from models.errors import InvalidInputError, WardcastError

wardcast = typer.Typer(
    help="Survival and nursing acuity, from whatever results a patient has so far.",
    no_args_is_help=True,
    add_completion=False,
    # Typer's tracebacks can show local variables, which hold patient data.
    pretty_exceptions_enable=False,
)
for command in (
    serve.serve,
    serve.worker,
    train.train,
    evaluate.evaluate,
    backtest.backtest,
    predict.predict,
    compare.compare,
    synth.synth,
    replay.replay,
    answers.answers,
    backup.backup,
    audit.audit,
):
    wardcast.command()(command)
wardcast.add_typer(models.commands, name="models")
wardcast.add_typer(datasets.commands, name="datasets")
wardcast.add_typer(keys.commands, name="keys")


def main() -> None:
    try:
        wardcast(prog_name="wardcast")
    except InvalidInputError as error:
        lines = [f"{detail['detail']} ({detail['location']})" for detail in error.details]
        sys.exit("\n".join(f"error: {line}" for line in lines or [str(error)]))
    except WardcastError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        sys.exit(f"error: {cause}")
