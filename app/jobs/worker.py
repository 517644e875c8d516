"""The worker, which runs jobs, delivers alerts and keeps the schedules.

DBOS hands each attempt to exactly one worker that has room for it. It does not notice a worker's
death, so every worker also runs the dispatcher.
"""

import os
import signal
import threading
from contextlib import suppress
from subprocess import Popen, TimeoutExpired
from typing import NoReturn

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from app import processes
from app.jobs.delivery import Deliverer
from app.jobs.dispatcher import Dispatcher
from app.jobs.retry import retry_with
from app.jobs.schedules import Schedules
from app.logs import log, log_failure
from app.settings import Settings
from app.store.database import Database
from app.store.jobs import Attempt
from app.store.tables import new_id
from models.errors import UnavailableError, WardcastError

_TICK_SECONDS = 0.5
_SHUTDOWN_SECONDS = 5


class Worker:
    """Takes jobs from DBOS's queue, one at a time, and runs each in a child process."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._database = settings, Database(settings)
        self._stopping, self._busy = threading.Event(), threading.Lock()

    def run(self) -> None:
        """Work until SIGTERM or SIGINT, and then requeue the running job."""
        signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: signals.append(number))
        dispatcher = self._launch()
        log.info("The worker is waiting for jobs")
        while not signals:
            dispatcher.sweep()
            self._stopping.wait(_TICK_SECONDS)
        self._stopping.set()
        self._busy.acquire(timeout=_SHUTDOWN_SECONDS)

    def _launch(self) -> Dispatcher:
        config: DBOSConfig = {
            "name": "wardcast",
            # DBOS would otherwise hash the code, and strand queued jobs at each upgrade.
            "application_version": "1",
            # Two workers with one id would both run its jobs.
            "executor_id": new_id(),
            # The default is pickle.
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "enable_otlp": False,
            "log_level": "ERROR",
        }
        if self._database.is_sqlite:
            # DBOS begins SQLite's transactions in its own way, and so needs its own connections.
            config["system_database_url"] = str(self._database.url)
        else:
            config["system_database_engine"] = self._database.engine
        DBOS(config=config)

        @DBOS.workflow(name="retrain")
        def retrain(job: str, number: int) -> None:
            with self._busy:
                DBOS.run_step({"name": "attempt"}, self._attempt, job, number)

        deliverer = Deliverer(self._settings, self._database)
        schedules = Schedules(self._settings, self._database)
        try:
            DBOS.launch()
            deliverer.start(self._stopping)
            schedules.start()
            queue = DBOS.register_queue(
                "training", worker_concurrency=1, polling_interval_sec=_TICK_SECONDS
            )
        except Exception as error:
            log_failure("The worker could not start", error)
            raise WardcastError("the worker could not set up its queue in the database") from None
        return Dispatcher(
            self._database,
            self._settings.job_lease_seconds,
            lambda attempt: queue.enqueue(retrain, *attempt),
        )

    def _attempt(self, job: str, number: int) -> None:
        attempt = Attempt(job, number)
        if not retry_with(self._database.write, attempt.begin):
            return
        log.info("Job %s: attempt %d has begun", job, number)
        with processes.start("app.jobs.runner:main", job, number) as child:
            self._watch(attempt, child)
            graceful = child.poll() in (None, -signal.SIGTERM)
            child.kill()
        # Neither changes a job that has ended, or that is no longer this attempt's.
        retry_with(self._database.write, attempt.requeue if graceful else attempt.record_crash)
        log.info("Job %s: attempt %d is over", job, number)

    def _watch(self, attempt: Attempt, child: Popen[bytes]) -> None:
        """Send heartbeats until the child ends, the attempt is superseded or the worker stops."""
        while not self._stopping.is_set():
            with suppress(TimeoutExpired):
                child.wait(_TICK_SECONDS)
                return
            with suppress(UnavailableError), self._database.write() as connection:
                if not attempt.heartbeat(connection):
                    return


def work(settings: Settings) -> NoReturn:
    Worker(settings).run()
    # Python would wait for DBOS's threads, which may in turn be waiting for the database.
    os._exit(0)
