"""Appends to encounters' timelines, with no lock held between one statement and the next.

A process works out its changes from the revisions that it read, and each encounter's rows are
stored only if its revision is still that one. The statements are written as text, since building
them with SQLAlchemy takes longer than running them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Column, Connection, Table
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.engine.interfaces import DBAPICursor

from app.store.database import Database
from app.store.patients.encounters import EncounterRow
from app.store.patients.tables import encounters

# An encounter's id, which the audit trail does not store, then the table's other columns in order,
# without the `id` that numbers its rows.
Rows = Mapping[Table, Sequence[tuple[object, ...]]]

_HEADER = ", ".join(EncounterRow._fields)
_UPDATE_HEADER = "(id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in EncounterRow._fields[2:]
)
_MAX_PARAMETERS = 30_000


class EncounterChange(NamedTuple):
    """An encounter's new row, and the revision that it follows. A new encounter follows 0."""

    row: EncounterRow
    previous: int


def append(
    database: Database,
    changes: Sequence[EncounterChange],
    rows: Rows,
    on_commit: Callable[[], object],
) -> set[str]:
    """Store the changes with their rows, and return the ids of those that were not overtaken.

    `on_commit` is called as the wait for the disk begins.
    """
    rows = {table: values for table, values in rows.items() if values}
    with database.write(by_key=True) as connection:
        if not database.is_sqlite:
            return _append_to_postgresql(connection, changes, rows, on_commit)
        won = _append_to_sqlite(connection.connection.cursor(), changes, rows)
        on_commit()
        return won


def _append_to_sqlite(
    cursor: DBAPICursor, changes: Sequence[EncounterChange], rows: Rows
) -> set[str]:
    ids = [row.id for row, _ in changes]
    cursor.execute(
        f"SELECT id, revision, opened FROM encounters WHERE id IN {_marks(len(ids))}", ids
    )
    stored = {id: (revision, opened) for id, revision, opened in cursor.fetchall()}
    won = {
        row.id: row
        for row, previous in changes
        if stored.get(row.id) == ((previous, row.opened) if previous else None)
    }
    _insert(cursor, f"encounters ({_HEADER})", list(won.values()), _UPDATE_HEADER)
    for table, values in rows.items():
        kept = values if len(won) == len(ids) else [row for row in values if row[0] in won]
        kept = kept if "encounter" in table.c else [row[1:] for row in kept]
        _insert(cursor, _target(table), kept, "DO NOTHING")
    return set(won)


def _insert(
    cursor: DBAPICursor, target: str, rows: Sequence[tuple[object, ...]], on_conflict: str
) -> None:
    """One statement for many rows: `executemany` would give up the GIL and await it for each."""
    step = _MAX_PARAMETERS // len(rows[0]) if rows else 1
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        values = ", ".join([_marks(len(part[0]))] * len(part))
        statement = f"INSERT INTO {target} VALUES {values} ON CONFLICT {on_conflict}"
        cursor.execute(statement, list(chain.from_iterable(part)))


def _append_to_postgresql(
    connection: Connection,
    changes: Sequence[EncounterChange],
    rows: Rows,
    on_commit: Callable[[], object],
) -> set[str]:
    """In one statement, so that a process that is paused holds no lock."""
    headers = [(*row, previous) for row, previous in sorted(changes, key=lambda one: one.row.id)]
    # As JSON, since the driver takes many times as long to write arrays.
    documents = [orjson.dumps(one, default=_as_json).decode() for one in (headers, *rows.values())]
    on_commit()
    return set(connection.exec_driver_sql(_statement(tuple(rows)), tuple(documents)).scalars())


def _as_json(document: bytes) -> str:
    return f"\\x{document.hex()}"


@cache
def _statement(tables: tuple[Table, ...]) -> str:
    header = [encounters.c[name] for name in EncounterRow._fields]
    updates = ", ".join(f"{name} = sent.{name}" for name in EncounterRow._fields[2:])
    inserts = "".join(map(_insert_if_won, tables))
    return f"""
        WITH sent({_HEADER}, previous) AS (
            {_from_json([*header, encounters.c.revision])}
        ), created AS (
            INSERT INTO encounters ({_HEADER}) SELECT {_HEADER} FROM sent WHERE previous = 0
            ON CONFLICT DO NOTHING RETURNING id
        ), unchanged AS (
            SELECT stored.id FROM encounters stored JOIN sent USING (id, opened)
            WHERE stored.revision = sent.previous FOR UPDATE OF stored SKIP LOCKED
        ), changed AS (
            UPDATE encounters SET {updates} FROM sent JOIN unchanged USING (id)
            WHERE encounters.id = sent.id RETURNING encounters.id
        ), won AS (SELECT id FROM created UNION ALL SELECT id FROM changed){inserts}
        SELECT id FROM won
    """


def _insert_if_won(table: Table) -> str:
    others = [column for column in _columns(table) if column.name != "encounter"]
    return (
        f", {table.name}_added AS (INSERT INTO {_target(table)} SELECT {_names(_columns(table))}"
        f" FROM ({_from_json([encounters.c.id, *others])}) AS sent(encounter, {_names(others)})"
        " WHERE encounter IN (SELECT id FROM won) ON CONFLICT DO NOTHING)"
    )


def _names(columns: Sequence[Column[Any]]) -> str:
    return ", ".join(column.name for column in columns)


def _from_json(columns: Sequence[Column[Any]]) -> str:
    """Selects the rows of a parameter that is a JSON array of arrays."""
    types = (column.type.compile(PGDialect()) for column in columns)  # type: ignore[no-untyped-call]
    cells = ", ".join(f"(cells->>{index})::{kind}" for index, kind in enumerate(types))
    return f"SELECT {cells} FROM jsonb_array_elements(%s::jsonb) AS cells"


def _columns(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.name != "id"]


@cache
def _target(table: Table) -> str:
    return f"{table.name} ({_names(_columns(table))})"


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"
