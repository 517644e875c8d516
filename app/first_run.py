"""The first admin key, and the message that shows how to use it."""

import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from app.formats.examples import LAB_PANEL
from app.settings import Settings
from app.store import audit
from app.store.credentials import keys, sign_in
from app.store.database import Database


def bootstrap_admin_key(settings: Settings, database: Database) -> str | None:
    """A shell expression for an admin key, not the key itself: standard output is often a log.

    A new SQLite database gets a key, which is saved in the home folder.
    """
    if settings.admin_key:
        return "$WARDCAST_ADMIN_KEY"
    path = settings.home / "admin.key"
    with database.write(keys.KEYS_LOCK) as connection:
        permanent = (key for key in keys.listing(connection) if key["expires_at"] is None)
        has_admin = any("admin" in (*key["scope"].split(), key["name"]) for key in permanent)
        if database.is_sqlite and not has_admin:
            path.touch(0o600)
            path.write_text(keys.add(connection, "admin", ["admin"]))
            audit.add(connection, audit.SERVICE, "administer", "made the first admin key")
        valid = path.exists() and keys.digest(path.read_bytes().strip()) in keys.callers(connection)
    return f"$(cat {shlex.quote(str(path))})" if valid else None


def sign_in_code(database: Database, actor: str) -> str | None:
    """A one-time code, only on a person's terminal: any other reader of the output may keep it."""
    if not sys.stdout.isatty() or _is_container_log():
        return None
    with database.write(keys.KEYS_LOCK) as connection:
        return sign_in.create_code(connection, actor)


def _is_container_log() -> bool:
    """Whether standard output is a container's own terminal, which its engine copies to the log.

    That is the first process's output, and the container's console. `exec` opens another.
    """
    for path in ("/proc/1/fd/1", "/dev/console"):
        with suppress(OSError):
            if os.path.samestat(Path(path).stat(), os.fstat(sys.stdout.fileno())):
                return True
    return False


def link_message(url: str, code: str) -> str:
    # A browser never sends a URL's fragment to the server.
    return (
        f"This link signs in to the console once, within {sign_in.CODE_MINUTES} minutes:"
        f"\n\n{url.rstrip('/')}/#sign-in={code}\n"
    )


def welcome_message(address: tuple[Any, ...], key: str | None, code: str | None) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address[0], address[0])
    url = f"http://{f'[{host}]' if ':' in host else host}:{address[1]}"
    curl = (
        f"curl -sS -w '\\n' '{url}/predict/{{survival,acuity}}'"
        f" -H \"Authorization: Bearer {key or '$KEY'}\" -H 'Content-Type: application/json'"
        f" -d '{json.dumps(LAB_PANEL)}'"
    )
    instruction = "Ask" if key else "Set KEY to a key from `wardcast keys add NAME`, and ask"
    link = link_message(url, code) if code else "`wardcast keys link` makes a link that signs in."
    return (
        f"Wardcast is listening on {url}, with its console there and its API reference at /docs\n"
        f"{link}\n"
        f"{instruction} for both predictions from another terminal:\n\n{curl}\n"
    )
