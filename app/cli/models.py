"""`wardcast models`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from app.cli.arguments import AsJson, Task, actor, add_list_command, open_installation
from app.cli.output import print_json, print_rows

commands = Typer(help="List, switch, export and import the stored models.")


def list_models(as_json: AsJson = False) -> None:
    """Every version, and which are active."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store import registry

        print_rows(registry.versions(connection), as_json)


add_list_command(commands, list_models)


@commands.command()
def show(
    task: Task,
    version: Annotated[int | None, Argument(help="By default, the active one")] = None,
    as_json: AsJson = True,
) -> None:
    """Print a model's card."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store import registry

        version = registry.version_or_active(connection, task, version)
        print_json(registry.card(connection, task, version))


@commands.command()
def activate(task: Task, version: int) -> None:
    """Serve this version. Running services switch to it by themselves."""
    with open_installation(act=f"models activate {task} {version}") as (_, database):
        from app.store import registry

        with database.write(registry.REGISTRY_LOCK) as connection:
            registry.activate(connection, task, version, actor())
    print(f"Activated {registry.name_of(task, version)}")


@commands.command()
def rollback(task: Task) -> None:
    """Go back to the version that was active before. Each call goes one further back."""
    with open_installation(act=f"models rollback {task}") as (_, database):
        from app.store import registry

        with database.write(registry.REGISTRY_LOCK) as connection:
            version = registry.roll_back(connection, task, actor())
    print(f"Rolled back to {registry.name_of(task, version)}")


@commands.command("history")
def show_history(as_json: AsJson = False) -> None:
    """Who did what to which model, and when; the newest first."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store import history

        print_rows(history.listing(connection), as_json)


@commands.command("export")
def export_model(
    task: Task,
    version: int,
    file: Annotated[Path | None, Argument(dir_okay=False, help="TASK-VERSION.wardcast")] = None,
) -> None:
    """Write a model and its card as one file."""
    with open_installation(act=f"models export {task} {version}") as (_, database):
        from app.store import registry

        content = registry.export_model(database, task, version, actor())
    file = file or Path(registry.file_name(task, version))
    # Some models hold patients' rows.
    file.touch(0o600)
    file.write_bytes(content)
    print(f"Wrote {file}")


@commands.command("import")
def import_model(file: Annotated[Path, Argument(exists=True, dir_okay=False)]) -> None:
    """Store an exported model as a new version, without activating it."""
    with open_installation(act="models import") as (_, database):
        from app.store import registry

        task, version = registry.import_model(database, file.read_bytes(), actor())
    print(f"Stored {registry.name_of(task, version)}: not active")
