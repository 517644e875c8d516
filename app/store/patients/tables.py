"""An encounter's tables. Deleting its row in `encounters` cascades to the rest."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    false,
    text,
)

from app.store.tables import UtcDateTime, metadata


def _partial_index(name: str, column: str, where: str) -> Index:
    return Index(name, column, sqlite_where=text(where), postgresql_where=text(where))


# What queries need to know of each timeline. It all follows from the encounter's messages.
# Clinical times, and those compared with them, are seconds since 1970.
encounters = Table(
    "encounters",
    metadata,
    Column("id", String, primary_key=True),
    # The visit number, if another authority's encounter has it as its id.
    Column("visit", String),
    # The number of its last message.
    Column("revision", Integer, nullable=False, server_default="0"),
    # When its first and last messages arrived, and the time of its oldest result.
    Column("opened", Double, nullable=False, server_default="0"),
    Column("updated", Double, nullable=False, server_default="0"),
    Column("oldest", Double),
    # Where it stands against each alert threshold, as JSON. This alone depends on the scores.
    Column("alert_state", String),
    Column("ward", String),
    # The ward's `ward_key`, while the encounter is current.
    Column("board", String),
    Column("outpatient", Boolean, nullable=False, server_default=false()),
    Column("merged_into", String),
    Column("age", Double),
    Column("admitted_at", Double),
    Column("died", Boolean),
    # An index into LEVELS.
    Column("acuity", Integer),
    # From when a message is hindsight, for each task.
    Column("died_known", Double),
    Column("acuity_known", Double),
    _partial_index("encounters_by_visit", "visit", "visit IS NOT NULL"),
    _partial_index("encounters_by_board", "board", "board IS NOT NULL"),
    _partial_index("encounters_by_merge", "merged_into", "merged_into IS NOT NULL"),
)


def _log_table(name: str, *parts: Column[Any] | Index) -> Table:
    """An append-only table of encounters' rows, numbered in order."""
    return Table(
        name,
        metadata,
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("encounter", ForeignKey(encounters.c.id, ondelete="CASCADE"), nullable=False),
        *parts,
    )


# Documents are JSON, kept as bytes because PostgreSQL's text cannot hold every character that a
# caller may send.
messages = _log_table(
    "messages",
    Column("number", Integer, nullable=False),
    Column("arrived", Double, nullable=False),
    # The time of its newest result.
    Column("newest", Double),
    # Whether it is needed even when its results are too old for any model.
    Column("lasting", Boolean, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Index("messages_in_order", "encounter", "number", unique=True),
    Index("messages_by_time", "encounter", "newest"),
    _partial_index("lasting_messages", "encounter", "lasting"),
)

# Each record number that an encounter's messages gave.
patient_ids = _log_table(
    "patient_ids",
    Column("value", String, nullable=False, index=True),
    Column("authority", String, nullable=False),
    Index("patient_ids_by_encounter", "encounter"),
)

# The whole replies that release 0.1.0 stored. They stay until their encounter is erased.
answers = _log_table(
    "answers",
    Column("task", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("answered_at", UtcDateTime, nullable=False),
    Column("reply", LargeBinary, nullable=False),
    Index("ix_answers_encounter", "encounter"),
)

# Each model's score after each message.
scores = _log_table(
    "scores",
    # The message's. An earlier release's scores have none.
    Column("number", Integer),
    Column("task", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("month", String, nullable=False),
    Column("known", Double, nullable=False),
    Column("as_of", Double),
    Column("score", Double, nullable=False),
    # An index into LEVELS, or 1 for a high risk.
    Column("level", Integer, nullable=False),
    Index("one_score_a_message", "encounter", "number", "task", "version", unique=True),
)

# Record numbers that were merged into others. One may come before any encounter of its patient.
merges = Table(
    "merges",
    metadata,
    Column("prior_value", String, primary_key=True),
    Column("prior_authority", String, primary_key=True),
    Column("value", String, nullable=False, index=True),
    Column("authority", String, nullable=False),
    Column("name", String),
    Column("issued", Double, nullable=False),
    Column("arrived", Double, nullable=False),
)

alerts = Table(
    "alerts",
    metadata,
    Column(
        "encounter", ForeignKey(encounters.c.id, ondelete="CASCADE"), nullable=False, index=True
    ),
    # They sort by time, and none is used again after an erasure or a restore.
    Column("uid", String, primary_key=True),
    # The number of the message that raised it. An overdue patient's has none.
    Column("number", Integer),
    Column("raised", Double, nullable=False),
    Column("document", LargeBinary, nullable=False),
    Column("acknowledged", Double),
    Column("acknowledged_by", String),
)

# One for each alert and each destination that was set when it was raised.
deliveries = Table(
    "deliveries",
    metadata,
    Column(
        "encounter", ForeignKey(encounters.c.id, ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("alert", String, primary_key=True),
    Column("destination", String, primary_key=True),
    # When it was raised, or someone last asked for it to be sent again.
    Column("queued", Double, nullable=False),
    # When the next attempt may begin. It is null once there will be none.
    Column("due", Double),
    Column("attempts", Integer, nullable=False),
    Column("delivered", Double),
    # Why the last attempt failed, and never in the receiver's words.
    Column("error", String),
    _partial_index("undelivered", "due", "delivered IS NULL"),
)
