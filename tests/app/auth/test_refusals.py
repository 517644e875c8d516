from contextlib import closing

from app.auth import refusals
from app.auth.refusals import RefusalLog, RefusedRequest
from app.settings import Settings
from app.store import audit
from app.store.startup import open_database


def test_an_actor_gets_twenty_entries_a_minute_and_takes_none_from_another(tmp_path, monkeypatch):
    clock = [0]
    monkeypatch.setattr(refusals, "monotonic", lambda: clock[0])
    with closing(open_database(Settings(home=tmp_path, database_url=None))) as database:
        log = RefusalLog(database)

        def flushed():
            log.flush()
            with database.read() as connection:
                return [entry["detail"] for entry in audit.page(connection, 1000)]

        for number in range(500):
            log.add(RefusedRequest("prober", "404", f"stay-{number}"))
        log.add(RefusedRequest("nurse", "403"))

        assert flushed() == ["403"] + ["404"] * 20
        clock[0] = 61
        assert flushed()[0] == "others, 480 times"
        assert log.add(RefusedRequest("prober", "404", "stay-0"))
