"""HL7 v2 messages over HTTP."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app.api.service import Service
from app.auth.permissions import needs
from app.errors import ForbiddenError
from app.formats.hl7v2 import MEDIA_TYPE
from app.patients.feed import SENDER

router = APIRouter(tags=["feed"])

_ER7: dict[str, Any] = {"content": {MEDIA_TYPE: {"schema": {"type": "string"}}}}
_BODY = {**_ER7["content"], "text/plain": {"schema": {"type": "string"}}}


@router.post(
    "/messages",
    response_class=Response,
    responses={200: {"description": "An ACK with AA or AE"} | _ER7},
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
@needs("feed")
async def receive_message(request: Request) -> Response:
    """Record an ADT, ORU or OUL message, and reply with its ACK.

    `AA`: it is on disk, or of a type that is passed over. `AE`: it cannot be read, and is kept
    under /admin/messages. `AR`, with the status 503: send it again.
    """
    service: Service = request.scope["service"]
    if request.scope["caller"].wards:
        raise ForbiddenError("a feed moves patients between wards; use a key that names no ward")
    SENDER.set(request.scope["caller"])
    ack = await service.feed.receive(await request.body())
    if ack.code == "AR":
        return Response(ack.content, 503, {"Retry-After": "1"}, MEDIA_TYPE)
    return Response(ack.content, media_type=MEDIA_TYPE)
