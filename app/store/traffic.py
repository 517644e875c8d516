"""Daily counts of what live requests looked like: sets of codes and age bands, never values."""

from collections.abc import Mapping
from datetime import timedelta
from typing import NamedTuple

import orjson
from sqlalchemy import BigInteger, Column, Connection, Date, Integer, String, Table, delete, select

from app.store.credentials.keys import digest
from app.store.tables import metadata, now, upsert
from models.catalogue import ObservationKey
from models.tasks import Task

TRAFFIC_LOCK = "traffic"
RETENTION_DAYS = 30


class StoredShape(NamedTuple):
    """The parts of a request that decide whether a model could answer it."""

    # The lowest age of the band. Bands are five years wide, and one begins at 18.
    age: int
    # As they were sent, before the code map, if several patients had them: see `CommonCodes`.
    keys: frozenset[ObservationKey]
    diagnosed: bool


traffic = Table(
    "traffic",
    metadata,
    Column("day", Date, primary_key=True),
    Column("task", String, primary_key=True),
    Column("digest", String, primary_key=True),
    Column("age", Integer, primary_key=True),
    Column("sent", String, nullable=False),
    Column("requests", BigInteger, nullable=False),
)


def age_band(age: float) -> int:
    return 18 if 18 <= age < 20 else int(age // 5 * 5)


def add(connection: Connection, task: Task, counts: Mapping[StoredShape, int]) -> None:
    """Add to today's counts of answered requests, and delete expired days."""
    today, rows = now().date(), []
    for shape, requests in counts.items():
        encoded = orjson.dumps([sorted(shape.keys, key=repr), shape.diagnosed])
        key = {"day": today, "task": task, "digest": digest(encoded), "age": shape.age}
        rows.append(key | {"sent": encoded.decode(), "requests": requests})
    connection.execute(upsert(connection, traffic, adds=("requests",)), rows)
    connection.execute(delete(traffic).where(traffic.c.day < today - timedelta(RETENTION_DAYS)))


def recent(connection: Connection, task: Task) -> dict[StoredShape, int]:
    """How many requests of each shape were answered in the last `RETENTION_DAYS`."""
    since = now().date() - timedelta(RETENTION_DAYS)
    counts: dict[StoredShape, int] = {}
    query = select(traffic).where(traffic.c.task == task, traffic.c.day >= since)
    for row in connection.execute(query):
        keys, diagnosed = orjson.loads(row.sent)
        shape = StoredShape(row.age, frozenset(map(tuple, keys)), diagnosed)
        counts[shape] = counts.get(shape, 0) + row.requests
    return counts
