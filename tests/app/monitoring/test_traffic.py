"""Traffic that is too heavy to sample whole."""

from contextlib import closing
from datetime import date

from app.formats.native import JSON
from app.monitoring.traffic import TrafficCounter
from app.serving.predictor import PredictionContext, Query
from app.settings import Settings
from app.store import value_counts
from app.store.database import Database
from models.monitoring.counts import DailyCounts
from models.record.schema import read_record
from tests.feeds import loaded_starter
from tests.records import record, result


def test_every_record_is_counted_though_only_the_first_are_sampled(installation):
    installation.run("models")
    url, loaded = installation.env.get("WARDCAST_DATABASE_URL"), loaded_starter("survival")
    records = [read_record(record(result("sodium", 140)))] * 100
    with closing(Database(Settings(home=installation.home, database_url=url))) as database:
        counter = TrafficCounter(database)

        def answer():
            context = PredictionContext(loaded, JSON, Query(), counter.has_room("survival"))
            return context.score(records)

        for _ in range(3):
            counter.add(loaded.model, answer())
        # These begin while there is no room, and end after the flush.
        unsampled = answer()
        counter.flush()
        counter.add(loaded.model, unsampled)
        counter.flush()
        with database.read() as connection:
            days = value_counts.days(connection, "survival", date.min)

    total = sum(days.values(), DailyCounts())
    assert not any(answer.sample for answer in unsampled)
    assert (total.records, total.sampled, total.tests["sodium"]) == (400, 256, {140: 256})
    assert counter.has_room("survival")
