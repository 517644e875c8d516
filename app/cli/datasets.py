"""`wardcast datasets`."""

from typing import Annotated

from typer import Argument, Typer

from app.cli.arguments import AsJson, Columns, Data, actor, add_list_command, open_installation
from app.cli.output import print_data_summary, print_json, print_rows

commands = Typer(help="Add, list and delete the cohorts that jobs train on.")

Id = Annotated[str, Argument(metavar="ID", help="As `wardcast datasets list` gives it")]

_COLUMNS = ("id", "name", "stays", "patients", "created_at", "actor")


def list_datasets(as_json: AsJson = False) -> None:
    """Every stored dataset, the newest first."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store import datasets

        rows = datasets.listing(connection)
    print_rows(rows if as_json else [{key: row[key] for key in _COLUMNS} for row in rows], as_json)


add_list_command(commands, list_datasets)


@commands.command()
def add(data: Data, columns: Columns = None, as_json: AsJson = False) -> None:
    """Read a cohort and store it in the database."""
    with open_installation(act="datasets add") as (settings, database):
        from app.jobs.dataset_import import import_dataset
        from app.store import datasets

        id = import_dataset(settings, data, actor(), columns)
        with database.read() as connection:
            report = datasets.find(connection, id)
    if as_json:
        print_json(report)
    else:
        print_data_summary(report)
        print(f"Stored dataset {id}")


@commands.command()
def show(id: Id, as_json: AsJson = True) -> None:
    """Print what a dataset holds, and what was left out of it."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store import datasets

        print_json(datasets.find(connection, id))


@commands.command()
def delete(id: Id) -> None:
    """Erase a dataset. Models that were trained on it stay."""
    with open_installation(act=f"datasets delete {id}") as (_, database):
        from app.store import datasets

        datasets.remove(database, id)
    print(f"Deleted dataset {id}")
