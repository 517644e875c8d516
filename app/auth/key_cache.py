"""API keys in memory, so that checking one costs a hash and no query."""

import asyncio
import threading

from app.settings import Settings
from app.store.credentials import keys
from app.store.credentials.callers import Caller, with_included
from app.store.database import Database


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

    async def identify(self, key: bytes) -> Caller | None:
        digest = keys.digest(key)
        if digest not in self._callers:
            # It may have been made a moment ago.
            await asyncio.to_thread(self.refresh)
        return self._callers.get(digest)

    def refresh(self) -> None:
        # Locked, or a slow refresh could restore a key that a later one found revoked.
        with self._database.read() as connection, self._lock:
            self._callers = keys.callers(connection) | self._configured
