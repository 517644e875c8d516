"""The console's sessions, which are keys that expire, and the one-time codes that start one.

Callers hold KEYS_LOCK.
"""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from app.store import audit, tables
from app.store.credentials import keys
from app.store.credentials.callers import Caller, KeyScope
from app.store.tables import new_id, now, sign_in_codes

CODE_MINUTES = 10
LINK_HOURS = 8
# A long shift. The provider is then asked again, so that a change of groups takes effect.
PERSON_HOURS = 13


class Person(NamedTuple):
    """Someone whom the identity provider vouched for, and what their groups allow."""

    name: str
    subject: str
    scopes: Collection[KeyScope]
    wards: Collection[str]


def create_code(connection: Connection, actor: str) -> str:
    _delete_expired(connection)
    code, expiry = secrets.token_urlsafe(24), now() + timedelta(minutes=CODE_MINUTES)
    row = {"digest": keys.digest(code.encode()), "expires_at": expiry}
    connection.execute(insert(sign_in_codes).values(row))
    audit.add(connection, actor, "administer", "made a sign-in link")
    return code


def is_valid(connection: Connection, code: bytes) -> bool:
    matches = select(sign_in_codes.c.digest).where(sign_in_codes.c.digest == keys.digest(code))
    return connection.scalar(matches.where(sign_in_codes.c.expires_at > now())) is not None


def redeem(connection: Connection, code: bytes) -> tuple[str, datetime] | None:
    """A new admin key and its expiry, or None if the code is unknown, used or expired."""
    if not is_valid(connection, code):
        return None
    connection.execute(delete(sign_in_codes).where(sign_in_codes.c.digest == keys.digest(code)))
    name, expiry = f"console-{new_id()}", now() + timedelta(hours=LINK_HOURS)
    audit.add(connection, name, "sign_in", "by a link")
    return keys.issue(connection, name, ["admin"], expires_at=expiry), expiry


def admit(connection: Connection, person: Person, idle_seconds: float) -> tuple[str, datetime]:
    """A new key and its expiry, which `renew` moves on."""
    _delete_expired(connection)
    name, subject, scopes, wards = person
    expiry = now() + timedelta(seconds=idle_seconds)
    audit.add(connection, name, "sign_in", f"subject {subject}: {keys.describe(scopes, wards)}")
    key = keys.issue(connection, name, scopes, wards, expires_at=expiry, idle_seconds=idle_seconds)
    return key, expiry


def renew(connection: Connection, caller: Caller) -> None:
    """Start the idle time again, if the caller's key has one and has not expired."""
    columns = tables.keys.c
    own = columns.id == caller.key_id, columns.expires_at > now()
    row = connection.execute(select(columns.created_at, columns.idle_seconds).where(*own)).first()
    if row and row.idle_seconds:
        latest = row.created_at + timedelta(hours=PERSON_HOURS)
        expiry = min(now() + timedelta(seconds=row.idle_seconds), latest)
        connection.execute(update(tables.keys).where(*own).values(expires_at=expiry))


def sign_out(connection: Connection, caller: Caller) -> None:
    """Revoke a session's key. Any other may be in use elsewhere, and stays."""
    temporary = tables.keys.c.id == caller.key_id, tables.keys.c.expires_at.is_not(None)
    if connection.execute(update(tables.keys).where(*temporary).values(revoked_at=now())).rowcount:
        audit.add(connection, caller.name, "sign_out")


def _delete_expired(connection: Connection) -> None:
    for table in (sign_in_codes, tables.keys):
        connection.execute(delete(table).where(table.c.expires_at < now()))
