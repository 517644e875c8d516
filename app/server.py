"""Runs the API's processes, and a worker beside them."""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory

from starlette.types import ASGIApp
from uvicorn import Config, Server
from uvicorn.supervisors import Multiprocess

from app import processes
from app.logs import log
from app.mllp.settings import MllpSettings
from app.settings import Settings, read_environment
from models.errors import WardcastError


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    """Bind the port at once, so that an early caller waits instead of being refused."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise WardcastError(f"cannot listen on {host}:{port}: {cause}; see {option}") from None


def listen_for_mllp(api_host: str) -> socket.socket | None:
    """Bind the port that every API process takes messages from, if MLLP is on."""
    settings = read_environment(MllpSettings)
    if settings.port is None:
        return None
    listener = listen(settings.host or api_host, settings.port, "WARDCAST_MLLP_PORT")
    settings.check(listener.getsockname()[0])
    return listener


@contextmanager
def supervised_worker() -> Iterator[None]:
    """Start a worker, replace it if it dies, and stop it on the way out."""
    stopping = threading.Event()

    def supervise() -> None:
        worker = None
        # The pause lets the API come up first, and keeps a worker that cannot start from spinning.
        while not stopping.wait(1):
            if worker:
                log.warning("The worker has ended; starting another")
            with processes.start("app.jobs.worker:work") as worker:
                while worker.poll() is None and not stopping.wait(0.2):
                    pass
                worker.terminate()
                with suppress(TimeoutExpired):
                    worker.wait(8)
                worker.kill()

    # Once it has shut down, uvicorn raises the signal again, which would skip the `finally`.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


async def _each_second() -> None:
    """Called in every API process."""
    # Imported here, so that a supervisor does not load FastAPI.
    from app.api.connections import HttpConnection

    HttpConnection.drop_stalled()
    # A supervisor that is killed cannot stop its children, which would keep the port.
    if (supervisor := multiprocessing.parent_process()) and not supervisor.is_alive():
        signal.raise_signal(signal.SIGTERM)


def _create_app(mllp: socket.socket | None) -> ASGIApp:
    from app.api.application import create_app

    return create_app(mllp)


def run(
    settings: Settings, listener: socket.socket, mllp: socket.socket | None, workers: int
) -> None:
    config = Config(
        partial(_create_app, mllp),
        factory=True,
        workers=workers,
        http="app.api.connections:HttpConnection",
        callback_notify=_each_second,
        timeout_notify=0,
        # An access log shows paths and queries, which may hold patients' ids.
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=60,
    )
    if workers == 1:
        with suppress(KeyboardInterrupt):
            Server(config).run([listener])
        return
    with TemporaryDirectory(dir=settings.folder("metrics")) as metrics_folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
        Multiprocess(config, sockets=[listener]).run()
