"""The audit trail: who did what to which encounter, and when. The database refuses any change.

An entry holds a keyed hash of its encounter's id, so that erasure leaves the id nowhere and the
trail can still be searched by it.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Literal

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    insert,
    select,
)

from app.store.tables import UtcDateTime, metadata, now, printable

AuditAction = Literal[
    "read",
    "record",
    "outcome",
    "end",
    "erase",
    "expire",
    "refuse",
    "sign_in",
    "sign_out",
    "administer",
    "fail",
]

entries = Table(
    "audit",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("time", UtcDateTime, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("encounter", BigInteger),
    # A route or a command, and never text from a patient's record.
    Column("detail", String),
    Index("audit_by_actor", "actor", "id"),
    Index("audit_by_encounter", "encounter", "id"),
)

# One row, made with the database.
hash_key = Table("audit_key", metadata, Column("key", LargeBinary, primary_key=True))


def hash_of(connection: Connection, encounter_id: str) -> int:
    """The 64 bits that stand for an encounter's id in this database's trail."""
    if "audit_key" not in connection.info:
        connection.info["audit_key"] = connection.scalar(select(hash_key.c.key))
    text = encounter_id.encode(errors="surrogatepass")
    digest = blake2b(text, key=connection.info["audit_key"], digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def add(
    connection: Connection,
    actor: str,
    action: AuditAction,
    detail: str | None = None,
    encounter_ids: Iterable[str | None] = (None,),
) -> None:
    """An entry for each encounter, or one that names none."""
    shared = {
        "time": now(),
        "actor": printable(actor),
        "action": action,
        "detail": detail and printable(detail),
    }
    hashes = (None if id is None else hash_of(connection, id) for id in encounter_ids)
    if rows := [shared | {"encounter": hashed} for hashed in hashes]:
        connection.execute(insert(entries), rows)
