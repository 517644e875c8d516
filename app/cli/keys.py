"""`wardcast keys`."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from app.cli.arguments import AsJson, actor, add_list_command, open_installation
from app.cli.output import print_rows
from models.errors import WardcastError

commands = Typer(help="Make, list and revoke API keys.")

Name = Annotated[str, Argument(help="Whose key it is")]


def list_keys(as_json: AsJson = False) -> None:
    """Every key's name, scopes and wards. The keys themselves are not stored."""
    with open_installation() as (_, database), database.read() as connection:
        from app.store.credentials import keys

        print_rows(keys.listing(connection), as_json)


add_list_command(commands, list_keys)


@commands.command()
def add(
    name: Name,
    scope: Annotated[
        list[Literal["predict", "feed", "view", "admin"]] | None,
        Option(help="Repeat for several. By default predict; feed includes it, and admin all"),
    ] = None,
    ward: Annotated[
        list[str] | None, Option(help="Reach only this ward's patients. Repeat for several")
    ] = None,
) -> None:
    """Make a key and print it."""
    scopes, wards = scope or ["predict"], ward or []
    with open_installation() as (_, database):
        from app.store import audit
        from app.store.credentials import keys

        with database.write(keys.KEYS_LOCK) as connection:
            key = keys.add(connection, name, scopes, wards)
            detail = f"keys add {name}: {keys.describe(scopes, wards)}"
            audit.add(connection, actor(), "administer", detail)
    print(key)
    print("Keep this key now: it cannot be shown again.", file=sys.stderr)


@commands.command()
def revoke(name: Name) -> None:
    """Stop a key from working, in running services too."""
    with open_installation(act=f"keys revoke {name}") as (_, database):
        from app.store.credentials import keys

        with database.write(keys.KEYS_LOCK) as connection:
            keys.revoke(connection, name)
    print(f"Revoked the key {name}")


@commands.command()
def link(
    url: Annotated[str, Option(help="The console's address")] = "http://127.0.0.1:8000",
) -> None:
    """Print a link that signs in to the console once, as an admin."""
    with open_installation() as (_, database):
        from app.first_run import link_message, sign_in_code

        code = sign_in_code(database, actor())
    if code is None:
        raise WardcastError(
            "a link is printed only to a terminal that is not a container's log;"
            " run this in one, or through `docker compose exec`"
        )
    print(link_message(url, code), end="")
