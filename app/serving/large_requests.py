"""Answers large bodies in a subprocess: even in a thread, parsing one stalls every request."""

import asyncio
import gc
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from app.formats.format import Format
from app.formats.hl7v2.feed import read_feed
from app.processes import Subprocess
from app.serving.model_cache import ActiveModels, LoadedModel
from app.serving.predictor import ParsedBody, PredictionContext, Query
from app.store.site import Site
from models.artifacts.artifact import Artifact
from models.errors import UnavailableError
from models.record import PatientRecord

# A few milliseconds of work.
LARGE_BODY = 256 * 1024
_MAX_MODELS = 4

T = TypeVar("T")


def is_large(body: bytes, query: Query) -> bool:
    # Explaining costs a scoring for each test, so a smaller body is already large.
    return len(body) * (4 if query.explain else 1) >= LARGE_BODY


class LargeRequestPool:
    """One subprocess, started by the first large body, that answers bodies in turn."""

    def __init__(self) -> None:
        self._queue = ThreadPoolExecutor(1)
        self._child: Subprocess | None = None

    async def answer(self, context: PredictionContext, body: bytes, batch: bool) -> ParsedBody:
        """The parsed body, with its stateless records answered."""
        loaded, format, query, _ = context
        work = partial(_answer, loaded.serial, format, query, body, batch)
        return await asyncio.wrap_future(self._queue.submit(self._call, [loaded], work))

    async def read_feed(self, body: bytes, models: ActiveModels) -> list[PatientRecord]:
        """The records in a feed's message."""
        work = partial(_read_feed, [loaded.serial for loaded in models.loaded], models.site, body)
        return await asyncio.wrap_future(self._queue.submit(self._call, models.loaded, work))

    def _call(self, models: Sequence[LoadedModel], work: Callable[[], T]) -> T:
        child = self._child = self._child or Subprocess()
        try:
            for loaded in models:
                if not child.call(_keep_open, loaded.serial):
                    child.call(_open, loaded.serial, loaded.version, loaded.artifact, loaded.site)
            return child.call(work)
        except ChildProcessError:
            self._child = None
            child.close()
            raise UnavailableError("the process for large requests died; try again") from None

    def close(self) -> None:
        self._queue.shutdown(cancel_futures=True)
        if self._child:
            self._child.close()


# The rest runs in the subprocess. These are its models, by their serial numbers in the parent.
_models: dict[int, LoadedModel] = {}


def _keep_open(serial: int) -> bool:
    """Whether the model is open. If so, it becomes the last to be dropped."""
    if serial in _models:
        _models[serial] = _models.pop(serial)
    return serial in _models


def _open(serial: int, version: int, artifact: Artifact, site: Site) -> None:
    if len(_models) == _MAX_MODELS:
        del _models[next(iter(_models))]
    if not _models:
        # A batch makes millions of objects and no cycles, so collecting meanwhile is only a cost.
        gc.freeze()
        gc.set_threshold(500_000)
    _models[serial] = LoadedModel.open(version, artifact, site)


def _answer(serial: int, format: Format, query: Query, body: bytes, batch: bool) -> ParsedBody:
    return PredictionContext(_models[serial], format, query).parse_and_score(body, batch)


def _read_feed(serials: Sequence[int], site: Site, body: bytes) -> list[PatientRecord]:
    return read_feed(body, ActiveModels(site, [_models[serial] for serial in serials]).reader)
