"""SQLite's own command-line shell, as APSW packages it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from models.errors import UnavailableError

_END = "end of output"


class SqliteShell:
    """A connection that can write pages through `sqlite_dbpage`, which Python's own cannot.

    It is a process of its own, since two SQLite libraries in one would drop each other's locks.
    """

    def __init__(self, process: Popen[str]) -> None:
        assert process.stdin
        assert process.stdout
        self._input, self._output = process.stdin, process.stdout

    def run(self, script: str) -> list[str]:
        """The lines that the script prints. An error ends the shell and its transaction."""
        with suppress(BrokenPipeError):
            self._input.write(f"{script}\n.print {_END}\n")
            self._input.flush()
        lines: list[str] = []
        for line in self._output:
            if line.rstrip() == _END:
                return lines
            lines.append(line.rstrip())
        cause = next((line for line in lines if "error" in line.lower()), "its shell was stopped")
        raise UnavailableError(f"SQLite failed: {cause}")

    def wait_for_locks(self, seconds: float) -> None:
        self.run(f".timeout {round(seconds * 1000)}")


@contextmanager
def open_shell(file: Path) -> Iterator[SqliteShell]:
    """The shell ends when its input does, so it does not outlive this process."""
    from apsw import sqlite_extra

    program = sqlite_extra.path("sqlite3_shell")
    command = [program, "-batch", "-bail", "-list", "-init", os.devnull, str(file.absolute())]
    process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True)
    try:
        shell = SqliteShell(process)
        shell.wait_for_locks(30)
        shell.run(".dbconfig defensive off")
        yield shell
    finally:
        process.communicate()
