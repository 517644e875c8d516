"""API keys in memory, so that checking one costs a hash and no query."""

import asyncio
import threading
from time import monotonic

from app.settings import Settings
from app.store.credentials import keys
from app.store.credentials.callers import Caller, with_included
from app.store.database import Database

# However many unknown keys come, they cause one query in this time.
_LOOKUP_SECONDS = 0.1


class KeyCache:
    """The callers of the valid keys, by digest."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._configured: dict[str, Caller] = {}
        if settings.admin_key:
            digest = keys.digest(settings.admin_key.get_secret_value().encode())
            self._configured[digest] = Caller("WARDCAST_ADMIN_KEY", with_included(["admin"]))
        self._callers = self._configured
        self._next_lookup: asyncio.Task[None] | None = None
        self._looking_up, self._lookup_due = asyncio.Lock(), 0.0

    async def identify(self, key: bytes) -> Caller | None:
        digest = keys.digest(key)
        if digest not in self._callers:
            # It may have been made a moment ago.
            self._next_lookup = self._next_lookup or asyncio.create_task(self._look_up())
            await asyncio.shield(self._next_lookup)
        return self._callers.get(digest)

    async def _look_up(self) -> None:
        """One refresh for all the unknown keys that have come since the last one began."""
        async with self._looking_up:
            await asyncio.sleep(self._lookup_due - monotonic())
            self._next_lookup, self._lookup_due = None, monotonic() + _LOOKUP_SECONDS
            await asyncio.to_thread(self.refresh)

    def refresh(self) -> None:
        # Locked, or a slow refresh could restore a key that a later one found revoked.
        with self._database.read() as connection, self._lock:
            self._callers = keys.callers(connection) | self._configured
