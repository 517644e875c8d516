"""The state of one API process."""

import gc
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated

from fastapi import Depends, Query, Request
from sqlalchemy import Connection

from app.auth.key_cache import KeyCache
from app.auth.oidc import IdentityProvider
from app.auth.oidc_settings import OidcSettings
from app.auth.refusals import RefusalLog, RefusedRequest
from app.errors import ForbiddenError
from app.formats.format import Format
from app.formats.hl7v2.feed import read_feed
from app.logs import log, log_failure
from app.monitoring.traffic import TrafficCounter
from app.patients.feed import SENDER, Feed
from app.patients.recorder import Recorder
from app.serving import predictor
from app.serving.batcher import MicroBatcher
from app.serving.large_requests import LARGE_BODY, LargeRequestPool, is_large
from app.serving.model_cache import ModelCache
from app.serving.predictor import PredictionContext
from app.settings import Settings, read_environment
from app.store import audit
from app.store.audit import AuditAction
from app.store.credentials.callers import Caller
from app.store.database import Database
from app.store.patients import deliveries
from app.store.site import SITE_LOCK
from models.errors import InvalidInputError, UnavailableError
from models.record import PatientRecord
from models.tasks import Task

_POLL_SECONDS = 0.5
# How long a request may wait for a lock in the database.
_LOCK_SECONDS = 4


class Service:
    """The caches and queues, and the threads that sync them with the database."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings, _LOCK_SECONDS)
        self.key_cache = KeyCache(self.database, settings)
        self.refusals = RefusalLog(self.database)
        oidc = read_environment(OidcSettings)
        self.identity_provider = IdentityProvider(oidc) if oidc.issuer else None
        self.model_cache = ModelCache(self.database, settings.setting, settings.timezone)
        self.batcher = MicroBatcher()
        self.large_requests = LargeRequestPool()
        self.traffic = TrafficCounter(self.database)
        self.recorder = Recorder(
            self.database, self.model_cache, self.traffic, settings.destinations
        )
        self.failing_deliveries: dict[str, int] = dict.fromkeys(settings.destinations, 0)
        self.feed = Feed(self.database, self._read_feed, self._record_feed)

    async def context(
        self, task: Task, format: Format, query: predictor.Query
    ) -> PredictionContext:
        loaded = await self.model_cache.get(task, query.version)
        return PredictionContext(loaded, format, query, self.traffic.has_room(task))

    async def answer(
        self, context: PredictionContext, body: bytes, batch: bool, caller: Caller
    ) -> bytes:
        """The reply to one record or a batch. Records with an encounter are stored first."""
        if is_large(body, context.query):
            parsed = await self.large_requests.answer(context, body, batch)
        else:
            parsed = context.parse(body, batch)
        if parsed.to_store:
            self._require_feed(caller, parsed.to_store.values())
        if records := parsed.stateless:
            parsed.add_answers(records, await self.batcher.score(context, list(records.values())))
        if records := parsed.to_store:
            answers = await self.recorder.answer(context, list(records.values()), caller)
            if caller.wards:
                pairs = zip(records.values(), answers, strict=True)
                refused = (
                    one for one, answer in pairs if isinstance(answer.content, ForbiddenError)
                )
                self._note_refused(caller, refused)
            parsed.add_answers(records, answers)
        if context.query.version is None:
            self.traffic.add(context.loaded.model, parsed.answers.values())
        return parsed.response(batch)

    async def store(self, record: PatientRecord, caller: Caller) -> None:
        """Store a record that gets no answer, unless its patient has no encounter for it."""
        about = record.registration
        if about.training or not (record.encounter_id or about.patient_ids):
            return
        self._require_feed(caller, [record])
        try:
            await self.recorder.record([record], caller)
        except ForbiddenError:
            self._note_refused(caller, [record])
            raise
        except InvalidInputError as error:
            if error.details[0]["reason"] != "no_encounter":
                raise

    def _require_feed(self, caller: Caller, records: Iterable[PatientRecord]) -> None:
        if "feed" not in caller.scopes:
            self._note_refused(caller, records)
            advice = "; send record=false to score the record by itself"
            caller.require("feed", "storing a record with an encounter_id", advice)

    def _note_refused(self, caller: Caller, records: Iterable[PatientRecord]) -> None:
        """The request's own entry cannot name the encounters, which are in its body."""
        for record in records:
            self.refusals.add(RefusedRequest(caller.name, "403 for a record", record.encounter_id))

    async def _read_feed(self, body: bytes) -> list[PatientRecord]:
        if len(body) < LARGE_BODY:
            return read_feed(body, self.model_cache.reader)
        return await self.large_requests.read_feed(body, self.model_cache.current)

    def _record_feed(self, records: Sequence[PatientRecord]) -> Awaitable[None]:
        return self.recorder.record(records, SENDER.get())

    def audit(
        self, caller: Caller, action: AuditAction, detail: str, encounter_ids: Iterable[str | None]
    ) -> None:
        """Commit audit entries. Call it before returning what was read."""
        with self.database.write() as connection:
            audit.add(connection, caller.name, action, detail, encounter_ids)

    def audit_read(self, caller: Caller, route: str, ids: list[str], is_refresh: bool) -> None:
        """A refresh adds no entry for a patient whom the trail shows this caller read lately."""
        if is_refresh:
            with self.database.read() as connection:
                ids = audit.not_read_lately(connection, caller.name, route, ids)
        if ids:
            self.audit(caller, "read", route, ids)

    def _count_failing_deliveries(self) -> None:
        """Ahead of time, since /metrics must answer while the database is away."""
        if self.failing_deliveries:
            with self.database.read() as connection:
                counts = deliveries.count_failing(connection, time.time())
            self.failing_deliveries = dict.fromkeys(self.failing_deliveries, 0) | counts

    @contextmanager
    def changing_site(self) -> Iterator[Connection]:
        """A transaction on the site's configuration, which this process follows at once."""
        with self.database.write(SITE_LOCK) as connection:
            yield connection
        self.model_cache.refresh()

    @contextmanager
    def running(self) -> Iterator[None]:
        # A thread each, so that a revoked key never waits for a model to load.
        refreshers = (
            self.key_cache.refresh,
            self.model_cache.refresh,
            self.feed.refresh,
            self.traffic.tick,
            self.refusals.flush,
            self._count_failing_deliveries,
        )
        stop = threading.Event()
        threads = [threading.Thread(target=_poll, args=(refresh, stop)) for refresh in refreshers]
        for refresh in refreshers:
            refresh()
        # What is loaded by now stays, and walking it in each full collection would stall requests.
        gc.freeze()
        self.recorder.preload()
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()
            with suppress(UnavailableError):
                self.refusals.flush(everything=True)
                self.traffic.flush()
            self.large_requests.close()
            self.database.close()


def _poll(refresh: Callable[[], None], stop: threading.Event) -> None:
    """Refresh until stopped. After a failure the cache stays in use, and it is logged once."""
    failing = False
    while not stop.wait(_POLL_SECONDS):
        try:
            refresh()
        except Exception as error:
            if not failing and isinstance(error, UnavailableError):
                log.warning("Degraded, and serving from memory: %s", error)
            elif not failing:
                log_failure("Could not follow the database", error)
            failing = True
        else:
            failing = False


async def _service(request: Request) -> Service:
    service: Service = request.scope["service"]
    return service


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _actor(request: Request) -> str:
    return (await _caller(request)).name


# The name of the key that the request came with.
Actor = Annotated[str, Depends(_actor)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
CurrentService = Annotated[Service, Depends(_service)]
Refresh = Annotated[
    bool,
    Query(description="For a screen that polls: each patient is audited once in 15 minutes"),
]
