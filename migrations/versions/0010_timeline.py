"""Encounters as append-only timelines of messages."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_Json = dict[str, Any]
_RETRACTED, _CORRECTED = 0, 3
# Seconds that only put one thing after another.
_STEP = 0.001
# An encounter that left the boards this long ago is ended. A later one returns, as overdue.
_IDLE_SECONDS = 7 * 86_400
_DROPPED = (
    "sex",
    "diagnoses",
    "setting",
    "default_setting",
    "spo2_scale",
    "outcome_at",
    "updated_at",
)


def upgrade() -> None:
    _add_tables()
    connection = op.get_bind()
    names = "encounters", "draws", "replaced_draws", "replaced_facts", "messages"
    schema = sa.MetaData()
    schema.reflect(connection, only=names)
    encounters, draws, replaced_draws, replaced_facts, messages = map(
        schema.tables.__getitem__, names
    )

    def rows_of(table: sa.Table, id: str, order: str) -> Sequence[Any]:
        query = sa.select(table).where(table.c.encounter == id).order_by(table.c[order])
        return connection.execute(query).all()

    for id in connection.scalars(sa.select(encounters.c.id)).all():
        old = connection.execute(sa.select(encounters).where(encounters.c.id == id)).one()
        versions = [*rows_of(replaced_draws, id, "id"), *rows_of(draws, id, "known")]
        rows = _message_rows(old, versions, rows_of(replaced_facts, id, "id"))
        connection.execute(sa.insert(messages), rows)
        header = _header(old, rows) | {"oldest": min((row.time for row in versions), default=None)}
        connection.execute(sa.update(encounters).where(encounters.c.id == id).values(header))

    for name in ("draws", "replaced_draws", "replaced_facts"):
        op.drop_table(name)
    op.drop_index("ix_encounters_updated_at")
    for name in (*_DROPPED, "age"):
        op.drop_column("encounters", name)
    # SQLite cannot make a column nullable in place.
    op.alter_column("encounters", "known_age", new_column_name="age")


def _add_tables() -> None:
    for column in (
        *(sa.Column(name, sa.String) for name in ("visit", "board", "merged_into")),
        *(sa.Column(name, sa.Double) for name in ("oldest", "known_age")),
        sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
        sa.Column("updated", sa.Double, nullable=False, server_default="0"),
        sa.Column("outpatient", sa.Boolean, nullable=False, server_default=sa.false()),
    ):
        op.add_column("encounters", column)
    for name, indexed in (("visit", "visit"), ("board", "board"), ("merge", "merged_into")):
        _partial_index(f"encounters_by_{name}", "encounters", indexed, f"{indexed} IS NOT NULL")

    _of_encounter(
        "messages",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("arrived", sa.Double, nullable=False),
        sa.Column("newest", sa.Double),
        sa.Column("lasting", sa.Boolean, nullable=False),
        sa.Column("document", sa.LargeBinary, nullable=False),
    )
    op.create_index("messages_in_order", "messages", ["encounter", "number"], unique=True)
    op.create_index("messages_by_time", "messages", ["encounter", "newest"])
    _partial_index("lasting_messages", "messages", "encounter", "lasting")
    _of_encounter(
        "patient_ids",
        sa.Column("value", sa.String, nullable=False, index=True),
        sa.Column("authority", sa.String, nullable=False),
    )
    op.create_index("patient_ids_by_encounter", "patient_ids", ["encounter"])

    op.add_column("scores", sa.Column("number", sa.Integer))
    key = ["encounter", "number", "task", "version"]
    op.create_index("one_score_a_message", "scores", key, unique=True)
    op.drop_index("ix_scores_encounter")
    op.create_table(
        "merges",
        sa.Column("prior_value", sa.String, primary_key=True),
        sa.Column("prior_authority", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False, index=True),
        sa.Column("authority", sa.String, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("issued", sa.Double, nullable=False),
        sa.Column("arrived", sa.Double, nullable=False),
    )


def _of_encounter(name: str, *columns: sa.schema.SchemaItem) -> None:
    encounter = sa.ForeignKey("encounters.id", ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("encounter", sa.String, encounter, nullable=False),
        *columns,
    )


def _partial_index(name: str, table: str, column: str, where: str) -> None:
    op.create_index(
        name, table, [column], sqlite_where=sa.text(where), postgresql_where=sa.text(where)
    )


def _header(old: Any, rows: list[_Json]) -> _Json:
    ward = " ".join((old.ward or "").split())
    current = old.died is None and not _is_idle(old)
    return {
        "revision": len(rows),
        "updated": max(rows[-1]["arrived"], _seconds(old.updated_at)),
        "ward": ward or None,
        "board": ward.casefold() if current else None,
        "known_age": old.age,
    }


def _message_rows(old: Any, draws: list[Any], earlier_facts: Sequence[Any]) -> list[_Json]:
    """A message for each moment at which something became known."""
    by_arrival: defaultdict[float, _Json] = defaultdict(dict)
    damaged: list[bytes] = []
    for known, results in _new_results(draws, damaged):
        by_arrival[known].setdefault("results", []).extend(results)
    for known, facts in _fact_changes(old, earlier_facts, damaged):
        by_arrival[known] |= facts
    for known, event in _events(old):
        by_arrival[known].setdefault("events", []).append(event)

    rows, latest, facts_time = [], None, float("-inf")
    for arrived, message in sorted(by_arrival.items()):
        newest = max((result[1] for result in message.get("results", ())), default=None)
        latest = max(filter(None, (latest, newest)), default=None)
        moment = latest or arrived
        if "facts" in message:
            # Facts go by their own times, so each change must be dated after the last.
            moment = facts_time = max(moment, facts_time + _STEP)
        document = json.dumps({"arrived": arrived, "time": moment} | message).encode()
        rows.append((arrived, newest, message.keys() != {"results"}, document))
    # What cannot be read is kept as it is, and the encounter's answers will say that it is damaged.
    rows += [(rows[-1][0], None, True, b"damaged: " + document) for document in damaged]
    names = "arrived", "newest", "lasting", "document"
    return [
        dict(zip(names, row, strict=True), encounter=old.id, number=number)
        for number, row in enumerate(rows, 1)
    ]


def _new_results(draws: list[Any], damaged: list[bytes]) -> Iterator[tuple[float, list[Any]]]:
    """For each version of a draw, what it added, and a retraction of each value that it lost."""
    previous: dict[float, list[Any]] = {}
    lost: defaultdict[float, list[Any]] = defaultdict(list)
    for draw in draws:
        try:
            results = [_result(draw.time, *reading) for reading in json.loads(draw.readings)]
        except (ValueError, TypeError):
            damaged.append(draw.readings)
            continue
        before, previous[draw.time], issued = previous.get(draw.time, []), results, draw.known
        values = [result[2] for result in results if result[3] != _RETRACTED]
        gone = [old for old in before if old[3] != _RETRACTED and old[2] not in values]
        new = [[key, time, value, _RETRACTED, issued + _STEP] for key, time, value, *_ in gone]
        for result in (result for result in results if result not in before):
            # Only a correction brings back a value that was lost.
            restored = result[3] != _RETRACTED and result[2] in lost[draw.time]
            revision = [_CORRECTED, issued + _STEP] if restored else result[3:5]
            new.append([*result[:3], *revision, *result[5:]])
        lost[draw.time] += [old[2] for old in gone]
        if new:
            yield draw.known, new


def _result(
    time: float,
    key: list[Any],
    value: Any,
    status: int,
    retracted: bool,
    stamped: bool,
    remark: Any = None,
    comparator: str = "",
) -> list[Any]:
    sent = f"{comparator}{value}" if comparator else value
    return [key, time, sent, _RETRACTED if retracted else status, None, remark, stamped]


def _fact_changes(
    old: Any, earlier: Sequence[Any], damaged: list[bytes]
) -> Iterator[tuple[float, _Json]]:
    starts = [old.opened, *(row.replaced for row in earlier)]
    before: list[Any] = []
    for known, row in zip(starts, [*earlier, old], strict=True):
        try:
            diagnoses = [[*fields[:6], False] for fields in json.loads(row.diagnoses)]
        except (ValueError, TypeError):
            damaged.append(row.diagnoses)
            diagnoses = before
        codes = [fields[:2] for fields in diagnoses]
        gone = [[*fields[:6], True] for fields in before if fields[:2] not in codes]
        facts = {
            "sex": None if row.sex == "unknown" else row.sex,
            "admitted_at": old.admitted_at,
            "ward": " ".join((row.ward or "").split()) or None,
            "setting": row.setting,
            "spo2_scale": row.spo2_scale,
            "patient_class": "emergency" if row.default_setting == "emergency" else None,
        }
        yield known, {"age": row.age, "facts": facts, "diagnoses": gone + diagnoses}
        before = diagnoses


def _events(old: Any) -> Iterator[tuple[float, list[Any]]]:
    updated = _seconds(old.updated_at)
    posted = _seconds(old.outcome_at) if old.outcome_at else updated
    if old.died is not None:
        known = old.died_known or posted
        yield known, ["died" if old.died else "survived", known, known]
    if old.acuity is not None:
        known = old.acuity_known or posted
        yield known, ["acuity", known, known, None, None, None, old.acuity]
    if old.died is None and _is_idle(old):
        yield updated, ["end", updated, updated]


def _is_idle(old: Any) -> bool:
    return _seconds(old.updated_at) < time.time() - _IDLE_SECONDS


def _seconds(moment: datetime) -> float:
    """SQLite keeps no zone."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
