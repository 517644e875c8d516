"""Drops from monitoring's counts every code, unit and specimen that may be one patient's text."""

import hashlib
from collections import Counter, defaultdict
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

# The age band is all that tells stored requests' patients apart, and one patient may span two.
_MIN_BANDS = 3


def upgrade() -> None:
    connection, metadata = op.get_bind(), sa.MetaData()
    traffic, daily_records = (
        sa.Table(name, metadata, autoload_with=connection) for name in ("traffic", "daily_records")
    )
    shapes, days = (connection.execute(table.select()).all() for table in (traffic, daily_records))
    bands = defaultdict(set)
    for row in shapes:
        for key in orjson.loads(row.sent)[0]:
            bands[tuple(key)].add(row.age)
            bands[key[0][:100]].add(row.age)
    common = {text for text, ages in bands.items() if len(ages) >= _MIN_BANDS} | {"diagnoses"}

    for table, rows in ((traffic, _shapes(shapes, common)), (daily_records, _days(days, common))):
        connection.execute(table.delete())
        if rows:
            connection.execute(table.insert(), rows)
    if (shapes or days) and connection.dialect.name == "sqlite":
        # Asks for a scrub, as an erasure does.
        op.execute("PRAGMA user_version = 1")


def _shapes(rows: Any, common: set[Any]) -> list[dict[str, Any]]:
    merged: Counter[tuple[Any, str, int, bytes]] = Counter()
    for row in rows:
        keys, diagnosed = orjson.loads(row.sent)
        sent = orjson.dumps([[key for key in keys if tuple(key) in common], diagnosed])
        merged[row.day, row.task, row.age, sent] += row.requests
    return [
        {"day": day, "task": task, "age": age, "requests": requests}
        | {"sent": sent.decode(), "digest": hashlib.sha256(sent).hexdigest()}
        for (day, task, age, sent), requests in merged.items()
    ]


def _days(rows: Any, common: set[Any]) -> list[dict[str, Any]]:
    days = []
    for row in rows:
        *totals, ignored = orjson.loads(row.counts)
        merged: Counter[tuple[str, str]] = Counter()
        for (code, reason), records in ignored:
            merged[code if code in common else "rare codes", reason] += records
        counts = orjson.dumps([*totals, merged.most_common()])
        days.append({"task": row.task, "day": row.day, "counts": counts})
    return days
