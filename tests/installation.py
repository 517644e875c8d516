"""Wardcast as its users run it: the real command, in real processes, in a home of its own."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx

WARDCAST = str(Path(sys.executable).with_name("wardcast"))


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return value


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@contextmanager
def paused(*pids):
    def send(number):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


class Installation(ExitStack):
    """Whatever it starts is killed when it is closed."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder, self.home, self._logs = folder, folder / "home", count()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WARDCAST_")}
        self.env = inherited | {"WARDCAST_HOME": str(self.home)} | settings

    def run(self, *arguments, fails=False):
        command = [WARDCAST, *map(str, arguments)]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=600)
        assert (done.returncode != 0) == fails, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments):
        log = self.folder / f"process-{next(self._logs)}.log"
        process = Process([WARDCAST, *map(str, arguments)], self.env, log)
        self.callback(process.kill)
        return process

    def serve(self, *arguments):
        server = Server(self.start("serve", "--port", 0, *arguments), self)
        self.enter_context(server.client).get("/health/live").raise_for_status()
        return server

    def work(self):
        worker = self.start("worker")
        worker.await_output("waiting for jobs")
        return worker

    @property
    def logs(self):
        """All that every process has printed."""
        return "".join(log.read_text() for log in self.folder.glob("process-*.log"))

    @property
    def admin_key(self):
        return self.env.get("WARDCAST_ADMIN_KEY") or (self.home / "admin.key").read_text()


class Process:
    def __init__(self, command, env, log):
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command, env=env, stdout=output, stderr=output, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def children(self):
        """The ids of its running child processes."""
        listing = subprocess.run(["ps", "-Ao", "pid=,ppid=,stat="], capture_output=True, text=True)
        rows = (line.split() for line in listing.stdout.splitlines())
        own = str(self.popen.pid)
        return [int(pid) for pid, parent, state in rows if parent == own and state[0] != "Z"]

    def await_output(self, pattern):
        def found():
            running, match = self.popen.poll() is None, re.search(pattern, self.output)
            assert match or running, self.output
            return match

        return eventually(found)

    def stop(self):
        self.popen.terminate()
        return self.popen.wait(30)

    def kill(self):
        """As `kill -9` of the process and all its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Server:
    def __init__(self, process, installation):
        self.process, self.installation = process, installation
        self.url = process.await_output(r"listening on (http://\S+),")[1]
        headers = {"Authorization": f"Bearer {installation.admin_key}"}
        self.client = httpx.Client(
            base_url=self.url, headers=headers, timeout=120, transport=PerThreadTransport()
        )


class PerThreadTransport(httpx.BaseTransport):
    """Gives each thread its own connections.

    httpx's shared pool may close an idle connection that it has just given to another thread.
    """

    _tls = httpx.create_ssl_context()

    def __init__(self):
        self._transports = defaultdict(lambda: httpx.HTTPTransport(verify=self._tls))

    def handle_request(self, request):
        return self._transports[threading.get_ident()].handle_request(request)

    def close(self):
        for transport in self._transports.values():
            transport.close()
