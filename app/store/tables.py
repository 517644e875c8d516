"""Shared tables and column helpers. A change to any table needs a migration."""

import re
import secrets
from datetime import UTC, datetime
from functools import cache

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Dialect,
    Double,
    Index,
    Insert,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    false,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite


class UtcDateTime(TypeDecorator[datetime]):
    """A time that comes back in UTC from either database; SQLite keeps no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return secrets.token_hex(6)


def is_id(text: str) -> bool:
    """Check before a query: PostgreSQL fails on some characters that a caller may send."""
    return re.fullmatch("[0-9a-f]{12}", text) is not None


def printable(text: str) -> str:
    """The text with `?` for any character that a database or terminal may not accept."""
    return "".join(char if char.isprintable() else "?" for char in text)


def upsert(
    connection: Connection, table: Table, sets: tuple[str, ...] = (), adds: tuple[str, ...] = ()
) -> Insert:
    """An insert that, on conflict, overwrites `sets` and increments `adds`; by default sets all."""
    return _upsert(connection.dialect.name, table, sets, adds)


# Building the statement takes longer than running it.
@cache
def _upsert(dialect: str, table: Table, sets: tuple[str, ...], adds: tuple[str, ...]) -> Insert:
    insert = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if not sets and not adds:
        sets = tuple(column.name for column in table.c if not column.primary_key)
    changes = {name: insert.excluded[name] for name in sets}
    changes |= {name: table.c[name] + insert.excluded[name] for name in adds}
    statement: Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return statement


metadata = MetaData()

models = Table(
    "models",
    metadata,
    Column("task", String, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("method", String, nullable=False),
    Column("active", Boolean, nullable=False, default=False),
    Column("created_at", UtcDateTime, nullable=False, default=now),
    Column("format_version", Integer, nullable=False),
    Column("checksum", String, nullable=False),
    Column("card", JSON, nullable=False),
    Column("frozen", LargeBinary, nullable=False),
    Column("fingerprints", LargeBinary, nullable=False),
    Column("synthetic", Boolean, nullable=False, server_default=false()),
    Index(
        "one_active_model",
        "task",
        unique=True,
        sqlite_where=text("active"),
        postgresql_where=text("active"),
    ),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False),
    # Separated by spaces.
    Column("scope", String, nullable=False),
    Column("wards", JSON, nullable=False, server_default="[]"),
    Column("limited", Boolean, nullable=False, server_default=false()),
    Column("digest", String, nullable=False, unique=True),
    Column("created_at", UtcDateTime, nullable=False, default=now),
    Column("revoked_at", UtcDateTime),
    Column("expires_at", UtcDateTime),
    # How far a renewal moves the expiry of a single sign-on's key.
    Column("idle_seconds", Double),
)

sign_in_codes = Table(
    "sign_in_codes",
    metadata,
    Column("digest", String, primary_key=True),
    Column("expires_at", UtcDateTime, nullable=False),
)
