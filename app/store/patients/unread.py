"""The messages of a feed that could not be read, kept for an operator to see and replay."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    LargeBinary,
    String,
    Table,
    delete,
    func,
    select,
    true,
    update,
)

from app.store.tables import UtcDateTime, metadata, now, printable, upsert
from models.errors import ErrorDetail, NotFoundError

# Past either, the oldest are dropped: refusing the newest would stop its sender's whole queue.
MAX_MESSAGES, MAX_BYTES = 10_000, 128 * 2**20
# The reasons that a later admission or merge may cure, and for how long one is awaited.
CURABLE, _CURABLE_FOR = ("no_encounter", "another_patient"), timedelta(days=1)
_MAX_TEXT = 1_000
# What any message may hold as a set id, a flag or a result, and so is no sign of a patient.
_COMMON_FIELD = re.compile(r"\d{0,3}|.")

NumberKind = Literal["visit", "patient"]

unread_messages = Table(
    "unread_messages",
    metadata,
    # A digest of the body, so that a resend is kept once.
    Column("id", String, primary_key=True),
    Column("received_at", UtcDateTime, nullable=False, index=True),
    *(Column(name, String, nullable=False) for name in ("sender", "type", "control_id")),
    *(Column(name, String, nullable=False) for name in ("location", "reason", "detail")),
    # As sent. Of a message over the size limit, the body is only the beginning.
    Column("size", BigInteger, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

unread_numbers = Table(
    "unread_numbers",
    metadata,
    Column("message", ForeignKey(unread_messages.c.id, ondelete="CASCADE"), primary_key=True),
    Column("kind", String, primary_key=True),
    Column("number", String, primary_key=True, index=True),
)

_messages, _numbers = unread_messages.c, unread_numbers.c
_joined = unread_messages.join(unread_numbers)
_newest_first = _messages.received_at.desc(), _messages.id


def id_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:32]


def keep(
    connection: Connection,
    body: bytes,
    size: int,
    texts: Mapping[str, Any],
    numbers: Mapping[NumberKind, Iterable[str]],
) -> int:
    """Keep a message, and return how many old ones made room. `texts` are its text columns."""
    id = id_of(body)
    row = {"id": id, "received_at": now(), "size": size, "body": body} | _printable(texts)
    connection.execute(upsert(connection, unread_messages), row)
    rows = [{"message": id, "kind": kind, "number": n} for kind in numbers for n in numbers[kind]]
    if rows:
        connection.execute(upsert(connection, unread_numbers, ("kind",)), rows)
    return _drop_oldest(connection)


def _printable(texts: Mapping[str, Any]) -> dict[str, str]:
    return {name: printable(text[:_MAX_TEXT]) for name, text in texts.items() if name != "code"}


def _drop_oldest(connection: Connection) -> int:
    length = func.length(_messages.body)
    count, size = connection.execute(select(func.count(), func.sum(length))).one()
    oldest = select(_messages.id, length).order_by(_messages.received_at).limit(1)
    dropped = 0
    while count - dropped > MAX_MESSAGES or size > MAX_BYTES:
        if not (row := connection.execute(oldest).first()):
            break
        remove(connection, [row.id])
        dropped, size = dropped + 1, size - row[1]
    return dropped


def set_cause(connection: Connection, id: str, error: ErrorDetail) -> None:
    connection.execute(update(unread_messages).where(_messages.id == id), _printable(error))


def remove(connection: Connection, ids: Collection[str] | None = None) -> int:
    """Delete these messages, or all, and count them."""
    chosen = true() if ids is None else _messages.id.in_(ids)
    return connection.execute(delete(unread_messages).where(chosen)).rowcount


def expire(connection: Connection, days: float) -> int:
    old = _messages.received_at < now() - timedelta(days)
    return connection.execute(delete(unread_messages).where(old)).rowcount


def of_stay(
    connection: Connection, visits: Collection[str], patients: Collection[str]
) -> dict[str, list[str]]:
    """The messages about these visits or their patient, each with the visit numbers that it gives.

    One that gives only other record numbers is someone else's, whatever its visit number.
    """
    own_visits, own_patients = set(map(printable, visits)), set(map(printable, patients))
    named = select(_numbers.message).where(_numbers.number.in_(own_visits | own_patients))
    found = {
        row["id"]: row["visits"]
        for row in _rows(connection, select(_messages.id).where(_messages.id.in_(named)))
        if (
            own_patients.intersection(row["patients"])
            if own_patients and row["patients"]
            else own_visits.intersection(row["visits"])
        )
    }
    spellings = {
        number.encode(codec, "replace")
        for number in (*visits, *patients)
        if not _COMMON_FIELD.fullmatch(number)
        for codec in ("utf_8", "cp1252")
    }
    # Of these, the numbers could not be made out, or not all of them.
    unnamed = _messages.id.not_in(select(_numbers.message).where(_numbers.kind == "patient"))
    query = select(_messages.id, _messages.body).where(unnamed | (_messages.reason == "too_large"))
    rows = connection.execute(query.execution_options(yield_per=100))
    return {id: [] for id, body in rows if _holds(body, spellings)} | found


def _holds(body: bytes, spellings: Iterable[bytes]) -> bool:
    # Without its zeros, a number in UTF-16 is one in ASCII.
    body = body.replace(b"\0", b"")
    present = b"|".join(re.escape(spelling) for spelling in spellings if spelling in body)
    if not present:
        return False
    header = re.search(rb"MSH([^\w\s]{3,6})", body[:4000])
    # With no header to say what parts the fields, anything but a letter or a digit may.
    inside = rb"[^|^~&\x00-\x20%s]" % re.escape(header[1]) if header else rb"[A-Za-z\d]"
    return re.search(rb"(?<!%s)(?:%s)(?!%s)" % (inside, present, inside), body) is not None


def find(connection: Connection, id: str) -> dict[str, Any]:
    # PostgreSQL fails on some characters that a caller may send.
    found = _rows(connection, select(unread_messages).where(_messages.id == printable(id)))
    if not found:
        raise NotFoundError("no unread message has that id; GET /admin/messages lists them")
    return found[0]


def listing(connection: Connection, limit: int, offset: int) -> list[dict[str, Any]]:
    """A page of messages without their bodies, the newest first."""
    columns = select(*(column for column in _messages if column.name != "body"))
    return _rows(connection, columns.order_by(*_newest_first).limit(limit).offset(offset))


def _rows(connection: Connection, query: Any) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {
        row.id: row._asdict() | {"visits": [], "patients": []} for row in connection.execute(query)
    }
    numbers = select(unread_numbers).where(_numbers.message.in_(rows)).order_by(_numbers.number)
    for id, kind, number in connection.execute(numbers):
        rows[id][f"{kind}s"].append(number)
    return list(rows.values())


def count_by_reason(connection: Connection) -> dict[str, int]:
    counts = select(_messages.reason, func.count()).group_by(_messages.reason)
    return dict(connection.execute(counts).all())


def revision(connection: Connection) -> tuple[object, ...]:
    """A value that changes whenever a message is kept or removed."""
    return tuple(connection.execute(select(func.count(), func.max(_messages.received_at))).one())


def all_ids(connection: Connection) -> list[str]:
    """The oldest first."""
    return list(connection.scalars(select(_messages.id).order_by(_messages.received_at)))


def curable_ids(connection: Connection, numbers: Collection[str]) -> list[str]:
    """The messages that name one of these numbers and await an admission or a merge."""
    named = select(_numbers.message).where(_numbers.number.in_(map(printable, numbers)))
    query = select(_messages.id).where(_messages.id.in_(named), _is_curable())
    return list(connection.scalars(query.order_by(_messages.received_at)))


def curable_numbers(connection: Connection) -> set[str]:
    return set(
        connection.scalars(select(_numbers.number).select_from(_joined).where(_is_curable()))
    )


def _is_curable() -> ColumnElement[bool]:
    return _messages.reason.in_(CURABLE) & (_messages.received_at > now() - _CURABLE_FOR)


def by_visit(connection: Connection, numbers: Collection[str]) -> dict[str, datetime]:
    """When the newest unread message arrived, for each of these visit numbers that has one."""
    return _newest(connection, "visit", numbers)


def by_patient(connection: Connection, numbers: Collection[str]) -> dict[str, datetime]:
    """The same for record numbers. Many messages have no visit number."""
    return _newest(connection, "patient", numbers)


def _newest(
    connection: Connection, kind: NumberKind, numbers: Collection[str]
) -> dict[str, datetime]:
    query = select(_numbers.number, func.max(_messages.received_at)).select_from(_joined)
    query = query.where(_numbers.kind == kind, _numbers.number.in_(numbers))
    return dict(connection.execute(query.group_by(_numbers.number)).all())
