"""Puts refused requests in the audit trail, at a rate that no flood of them can raise."""

import threading
from collections import Counter, defaultdict
from time import monotonic
from typing import NamedTuple

from app.store import audit
from app.store.database import Database

# The actor of a request with no valid key. All such requests share one allowance.
ANONYMOUS = "unknown (no valid key)"

_WINDOW_SECONDS = 60
_ALLOWANCE = 20


class RefusedRequest(NamedTuple):
    """Who was refused what."""

    actor: str
    detail: str
    encounter_id: str | None = None


class RefusalLog:
    """Each minute, an actor's first different refusals get an entry each. The rest are counted."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock, self._flushing = threading.Lock(), threading.Lock()
        self._window_end = monotonic() + _WINDOW_SECONDS
        self._seen: defaultdict[str, set[RefusedRequest]] = defaultdict(set)
        self._due: Counter[RefusedRequest] = Counter()
        self._counted: Counter[RefusedRequest] = Counter()

    def add(self, refusal: RefusedRequest) -> bool:
        """Whether it gets an entry of its own at the next `flush`."""
        with self._lock:
            seen = self._seen[refusal.actor]
            if refusal not in seen and len(seen) < _ALLOWANCE:
                seen.add(refusal)
                self._due[refusal] += 1
                return True
            self._counted[
                refusal if refusal in seen else RefusedRequest(refusal.actor, "others")
            ] += 1
            return False

    def flush(self, everything: bool = False) -> None:
        """Write what is due. After a failure it stays due, and no new allowance begins."""
        # Behind a write that hangs, threads must not pile up.
        if not self._flushing.acquire(timeout=1):
            return
        try:
            is_over = monotonic() >= self._window_end
            with self._lock:
                if everything or is_over:
                    self._due += self._counted
                    self._counted.clear()
                due = self._due.copy()
            self._write(due)
            with self._lock:
                self._due -= due
                if is_over:
                    self._seen.clear()
                    self._window_end = monotonic() + _WINDOW_SECONDS
        finally:
            self._flushing.release()

    def _write(self, counts: Counter[RefusedRequest]) -> None:
        if not counts:
            return
        with self._database.write() as connection:
            for (actor, detail, encounter_id), count in counts.items():
                times = f", {count} times" if count > 1 else ""
                audit.add(connection, actor, "refuse", detail + times, [encounter_id])
