"""A hospital's feed: from a message's bytes to its ACK, whichever transport brought it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Concatenate, ParamSpec, TypeVar

from prometheus_client import Counter
from sqlalchemy import Connection

from app.formats.hl7v2.ack import Ack, AckCode, acknowledge
from app.formats.hl7v2.envelope import HEAD_BYTES, find_numbers, read_header, split_messages
from app.logs import log, log_failure
from app.store.credentials.callers import Caller
from app.store.database import Database
from app.store.patients import unread
from models.errors import (
    ErrorDetail,
    InvalidInputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
    explained,
)
from models.record import PatientRecord

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_BATCH = 1_000

ACKS = Counter("wardcast_acks", "HL7 v2 acknowledgements by their code", ["code"], registry=None)

# Whose request or connection this task serves: the actor of whatever it records or replays.
SENDER: ContextVar[Caller] = ContextVar("sender")

P = ParamSpec("P")
T = TypeVar("T")


class Feed:
    """Records messages, keeps those that cannot be read, and replays them."""

    def __init__(
        self,
        database: Database,
        read: Callable[[bytes], Awaitable[list[PatientRecord]]],
        record: Callable[[Sequence[PatientRecord]], Awaitable[object]],
    ) -> None:
        self._database, self._read, self._record = database, read, record
        self._counts = {code: ACKS.labels(code) for code in ("AA", "AE", "AR")}
        # Copies from the database, so that an ordinary message costs no query about unread ones.
        self.unread_ids: set[str] = set()
        self._curable_numbers: set[str] = set()
        self._revision: object = None

    def refresh(self) -> None:
        """Follow what other processes have kept and removed."""
        with self._database.read() as connection:
            if (revision := unread.revision(connection)) != self._revision:
                self.unread_ids = set(unread.all_ids(connection))
                self._curable_numbers = unread.curable_numbers(connection)
                self._revision = revision

    async def receive(self, body: bytes, size: int = 0) -> Ack:
        """The ACK, once the body is on disk. `size` is that of a body of which this is the start.

        A batch gets one ACK, with its first message's id and its first error.
        """
        size = max(size, len(body))
        try:
            if size > MAX_MESSAGE_BYTES:
                error = await self._keep(body[:HEAD_BYTES], size, _too_large())
            elif size > len(body):
                raise UnavailableError("too many large messages are arriving; send it again")
            else:
                error = await self._receive_batch(body)
            code: AckCode = "AE" if error else "AA"
        except UnavailableError as fault:
            code, error = (
                "AR",
                ErrorDetail(location="body", reason="unavailable", detail=str(fault)),
            )
        except Exception as fault:
            log_failure("A message could not be kept", fault)
            code, error = "AR", _internal_error()
        self._counts[code].inc()
        return acknowledge(read_header(body), code, error)

    async def replay(self, ids: Iterable[str]) -> None:
        """Try kept messages again. Each leaves the list, or stays with its present cause."""
        for id in ids:
            await self._replay(id)

    async def _receive_batch(self, body: bytes) -> ErrorDetail | None:
        messages = split_messages(body, MAX_BATCH)
        if len(messages) == 1:
            return await self._receive_message(body)
        if len(messages) > MAX_BATCH:
            return await self._keep(body, len(body), _too_large())
        errors = []
        for number, message in enumerate(messages, 1):
            if error := await self._receive_message(message):
                errors.append(error | {"detail": f"message {number}: {error['detail']}"})
            await asyncio.sleep(0)
        return errors[0] if errors else None

    async def _receive_message(self, body: bytes) -> ErrorDetail | None:
        error = await self._read_and_record(body)
        if error is None:
            if self.unread_ids and (id := unread.id_of(body)) in self.unread_ids:
                await self._forget(id)
            return None
        error = await self._keep(body, len(body), error)
        # Its cure may have been recorded since the refusal, too early to find it kept.
        if error and error["reason"] in unread.CURABLE and await self._replay(unread.id_of(body)):
            return None
        return error

    async def _read_and_record(self, body: bytes, kept_as: str = "") -> ErrorDetail | None:
        """The cause of a lasting refusal, if there is one. A passing fault is raised."""
        try:
            if records := await self._read(body):
                await self._record(records)
        except InvalidInputError as error:
            whole = ErrorDetail(location="body", reason="bad_message", detail=str(error))
            return next(iter(error.details), whole)
        except TooLargeError as error:
            return ErrorDetail(location="body", reason="too_large", detail=str(error))
        except Exception as error:
            if isinstance(known := explained(error), UnavailableError):
                raise known from None
            # A resend would fail in the same way, and hold up all that is queued behind it.
            log_failure("A message failed", error)
            return _internal_error()
        if kept_as:
            await self._forget(kept_as)
        await self._replay_cured(records, bool(kept_as))
        return None

    async def _replay_cured(self, records: Sequence[PatientRecord], is_replay: bool) -> None:
        """Replay what awaited these patients. Any message may be the one to open an encounter."""
        numbers = set()
        for record in records:
            known = record.registration
            is_merge = known.prior_patient_ids or known.prior_visit
            is_admission = any(event.kind == "admit" for event in known.events)
            if is_merge or is_admission or (self._curable_numbers and not is_replay):
                named = {id.value for id in (*known.patient_ids, *known.prior_patient_ids)}
                named.update(filter(None, (record.encounter_id, known.prior_visit)))
                numbers |= named if is_merge or is_admission else named & self._curable_numbers
        if numbers:
            self._curable_numbers -= numbers
            await self.replay(await self._query(unread.curable_ids, numbers))

    async def _replay(self, id: str) -> bool:
        # It may have been cured or erased meanwhile.
        with suppress(NotFoundError):
            kept = await self._query(unread.find, id)
            body = kept["body"]
            if kept["size"] > len(body) or len(split_messages(body, 1)) > 1:
                return False
            if not (error := await self._read_and_record(body, kept_as=id)):
                return True
            if (error["reason"], error["detail"]) != (kept["reason"], kept["detail"]):
                await self._change(unread.set_cause, id, error)
        return False

    async def _keep(self, body: bytes, size: int, error: ErrorDetail) -> ErrorDetail | None:
        """Keep a message and return its error. A training message is neither kept nor refused."""
        header = read_header(body)
        if header.is_training:
            return None
        sender = " ".join(filter(None, (header.first(3), header.first(4))))
        texts = {"sender": sender, "type": header.raw(9), "control_id": header.raw(10), **error}
        visits, patients = find_numbers(body)
        if await self._change(
            unread.keep, body, size, texts, {"visit": visits, "patient": patients}
        ):
            log.warning("The list of unread messages is full, and its oldest were dropped")
        self.unread_ids.add(unread.id_of(body))
        self._revision = None
        if error["reason"] in unread.CURABLE:
            self._curable_numbers.update(visits, patients)
        return error

    async def _forget(self, id: str) -> None:
        await self._change(unread.remove, [id])
        self.unread_ids.discard(id)

    async def _query(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self._database.read() as connection:
                return query(connection, *args, **kwargs)

        return await asyncio.to_thread(run)

    async def _change(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            with self._database.write() as connection:
                return change(connection, *args, **kwargs)

        return await asyncio.to_thread(run)


def _too_large() -> ErrorDetail:
    megabytes = MAX_MESSAGE_BYTES // 2**20
    detail = f"the limit is {megabytes} MB and {MAX_BATCH:,} messages; send less at once"
    return ErrorDetail(location="body", reason="too_large", detail=detail)


def _internal_error() -> ErrorDetail:
    detail = "the service failed; its log says where"
    return ErrorDetail(location="body", reason="internal_error", detail=detail)
