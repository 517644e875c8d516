import asyncio
from contextlib import closing

from sqlalchemy import event

from app.auth.key_cache import KeyCache
from app.settings import Settings
from app.store.database import Database


def test_unknown_keys_share_a_lookup_and_a_new_key_works_at_once(installation):
    installation.run("keys", "list")
    settings, lookups = Settings(home=installation.home, database_url=None), []

    async def identify(cache):
        assert not any(await asyncio.gather(*(cache.identify(b"%d" % n) for n in range(500))))
        assert len(lookups) == 1
        key = installation.run("keys", "add", "ehr").stdout.strip()
        return await cache.identify(key.encode())

    with closing(Database(settings)) as database:
        event.listen(database.engine, "checkout", lambda *_: lookups.append(1))

        assert asyncio.run(identify(KeyCache(database, settings))).name == "ehr"
