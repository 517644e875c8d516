"""Prometheus metrics: request counts and model versions, with no patient data."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.api.service import CurrentService, Service
from app.auth.permissions import public
from app.patients.feed import ACKS

router = APIRouter(tags=["operations"])

# Room for about 500 pairs of a route and a status.
_FILE_BYTES = 2**20
_DURATION = Histogram(
    "wardcast_request_duration_seconds",
    "Requests and the time taken to answer them",
    ["route", "status"],
    buckets=(0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10),
    registry=None,
)
CARD_FEEDBACK = Counter(
    "wardcast_card_feedback",
    "CDS Hooks cards that users accepted or overrode",
    ["service", "outcome"],
    registry=None,
)


def reserve_space() -> None:
    """Write out the files that several processes count in, which would otherwise be sparse.

    They are mapped into memory, so on a full disk a first write to a page would kill the process.
    """
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for kind in ("histogram", "counter"):
            with Path(folder, f"{kind}_{os.getpid()}.db").open("ab") as file:
                file.write(bytes(_FILE_BYTES))


def observe(route: str, status: int, seconds: float) -> None:
    _series(route, status).observe(seconds)


@cache
def _series(route: str, status: int) -> Histogram:
    return _DURATION.labels(route, status)


@dataclass(eq=False)
class _StateCollector(Collector):
    service: Service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("wardcast_model_version", "The version served", labels=["task"])
        for task, loaded in dict(self.service.model_cache.active).items():
            gauge.add_metric([task], loaded.version)
        yield gauge
        unread = len(self.service.feed.unread_ids)
        yield GaugeMetricFamily("wardcast_unread_messages", "Kept messages that got AE", unread)
        about = "Alerts that keep failing to arrive"
        gauge = GaugeMetricFamily("wardcast_failing_deliveries", about, labels=["destination"])
        for destination, count in self.service.failing_deliveries.items():
            gauge.add_metric([destination], count)
        yield gauge


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
@public
def metrics(service: CurrentService) -> Response:
    """Metrics in Prometheus's text format, summed over the API's processes."""
    registry = CollectorRegistry()
    registry.register(_StateCollector(service))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_DURATION)
        registry.register(CARD_FEEDBACK)
        registry.register(ACKS)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
