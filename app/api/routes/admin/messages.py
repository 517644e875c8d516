"""The messages of a feed that could not be read."""

import asyncio
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.service import CurrentCaller, CurrentService, Service
from app.auth.permissions import needs
from app.formats.hl7v2.character_sets import decode_message
from app.patients.feed import SENDER
from app.store import scrubbing
from app.store.credentials.callers import Caller
from app.store.patients import unread

router = APIRouter(prefix="/messages", tags=["feed"])


class UnreadSummary(BaseModel):
    id: str
    received_at: datetime = Field(description="When it was last sent")
    sender: str = Field(description="MSH-3 and MSH-4")
    type: str = Field(description="MSH-9")
    control_id: str = Field(description="MSH-10")
    visits: list[str] = Field(description="The visit numbers that could be made out")
    patients: list[str] = Field(description="The record numbers that could be made out")
    location: str
    reason: str
    detail: str
    size: int = Field(description="In bytes, as sent")


class UnreadMessage(UnreadSummary):
    text: str = Field(description="The message, or the start of one over the size limit")


class UnreadList(BaseModel):
    count: int
    by_reason: dict[str, int]
    messages: list[UnreadSummary]


class ReplayResult(BaseModel):
    recorded: int = Field(description="How many were read, and have left the list")
    unread: int = Field(description="How many are still on it, each with its present cause")


@router.get("")
@needs("admin")
def list_unread_messages(
    service: CurrentService,
    caller: CurrentCaller,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=unread.MAX_MESSAGES)] = 0,
) -> UnreadList:
    """The messages that got `AE`, the newest first, each with its cause."""
    with service.database.read() as connection:
        counts = unread.count_by_reason(connection)
        messages = [UnreadSummary(**row) for row in unread.listing(connection, limit, offset)]
    visits = {visit for message in messages for visit in message.visits}
    service.audit(caller, "read", "GET /admin/messages", visits)
    return UnreadList(count=sum(counts.values()), by_reason=counts, messages=messages)


@router.get("/{id}")
@needs("admin")
def show_unread_message(id: str, service: CurrentService, caller: CurrentCaller) -> UnreadMessage:
    """An unread message with its text."""
    with service.database.read() as connection:
        row = unread.find(connection, id)
    service.audit(caller, "read", "GET /admin/messages/{id}", row["visits"])
    return UnreadMessage(**row, text=decode_message(row["body"]))


@router.post("/replay")
@needs("admin")
async def replay_unread_messages(service: CurrentService, caller: CurrentCaller) -> ReplayResult:
    """Try every unread message again, the oldest first."""
    return await _replay(service, caller, None)


@router.post("/{id}/replay")
@needs("admin")
async def replay_unread_message(
    id: str, service: CurrentService, caller: CurrentCaller
) -> ReplayResult:
    """Try one unread message again."""
    return await _replay(service, caller, id)


@router.delete("", status_code=204)
@needs("admin")
def delete_unread_messages(service: CurrentService) -> None:
    """Delete every unread message."""
    with service.database.write() as connection:
        unread.remove(connection)
        scrubbing.request(connection)
    scrubbing.finish(service.database)


@router.delete("/{id}", status_code=204)
@needs("admin")
def delete_unread_message(id: str, service: CurrentService) -> None:
    """Delete one unread message."""
    with service.database.write() as connection:
        unread.remove(connection, [unread.find(connection, id)["id"]])
        scrubbing.request(connection)
    scrubbing.finish(service.database)


async def _replay(service: Service, caller: Caller, id: str | None) -> ReplayResult:
    def kept(id: str | None = None) -> list[str]:
        with service.database.read() as connection:
            return [unread.find(connection, id)["id"]] if id else unread.all_ids(connection)

    ids = await asyncio.to_thread(kept, id)
    SENDER.set(caller)
    await service.feed.replay(ids)
    left = len(set(ids).intersection(await asyncio.to_thread(kept)))
    return ReplayResult(recorded=len(ids) - left, unread=left)
