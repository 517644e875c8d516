"""Answers a CDS Hooks call. Whichever task was asked, the card is as urgent as the acuity."""

import orjson

from app.api.service import Service
from app.formats.cds.call import NoCardError
from app.formats.cds.cards import with_danger, without_acuity, without_risk
from app.formats.format import Format
from app.serving.predictor import Query
from app.store.credentials.callers import Caller
from models.errors import InvalidInputError, UnavailableError
from models.serialization import Json
from models.tasks import Task


async def cards(
    service: Service, caller: Caller, task: Task, format: Format, query: Query, body: bytes
) -> list[Json]:
    async def ask(task: Task, query: Query) -> Json | NoCardError | InvalidInputError:
        """Each model reads the call for itself, since each knows other tests."""
        context = await service.context(task, format, query)
        try:
            answer = await service.answer(context, body, False, caller)
        except NoCardError as error:
            if error.record:
                await service.store(error.record, caller)
            return error
        except InvalidInputError as error:
            return error
        card: Json = orjson.loads(answer)["cards"][0]
        return card

    card = await ask(task, query)
    if task == "survival" and (isinstance(card, dict) or _does_not_fit(card)):
        try:
            acuity = await ask(
                "acuity", query.model_copy(update={"version": None, "explain": False})
            )
        except UnavailableError:
            if not isinstance(card, dict):
                raise
            return [without_acuity(card)]
        if isinstance(card, dict):
            card = with_danger(card, acuity) if isinstance(acuity, dict) else without_acuity(card)
        elif isinstance(acuity, dict):
            card = without_risk(acuity) or card
    if isinstance(card, InvalidInputError):
        raise card
    return [card] if isinstance(card, dict) else []


def _does_not_fit(error: NoCardError | InvalidInputError) -> bool:
    """Whether the call is sound, so that another model may answer it."""
    lacks_results = ("nothing_usable", "incomplete")
    return isinstance(error, NoCardError) or error.details[0]["reason"] in lacks_results
