"""Zeroes the gap between the cell pointers and the cells of each page in a live SQLite file.

`secure_delete` overwrites a deleted row, but not the copies that were left in a gap when the row
was moved between pages. The layouts are those of https://www.sqlite.org/fileformat2.html.
"""

import mmap
import time
from collections.abc import Iterator
from pathlib import Path

from app.store.sqlite_shell import SqliteShell, open_shell

# Each batch holds the write lock for some milliseconds, and waiting writers take it in the pause.
_BATCH_PAGES, _PAUSE_SECONDS = 500, 0.05
# Other pages begin with a page number, whose first byte could pass for a b-tree's from here on.
_MAX_PAGES = 2**25
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24


def _uint16(offset: int) -> str:
    """SQL for a number in the page's header. A byte's value is its position in a list of bytes."""
    listed = f"x'{bytes(range(1, 256)).hex()}'"
    high, low = (f"instr({listed}, substr(data, {offset + at}, 1))" for at in (1, 2))
    return f"({high} * 256 + {low})"


# Page 1 holds only the schema, and begins with a letter. A cell offset of 0 stands for 65536.
_VIEW = f"""
CREATE TEMP VIEW used_gaps AS SELECT * FROM (
    SELECT pgno, data,
        iif(substr(data, 1, 1) IN (x'02', x'05'), 12, 8) + 2 * {_uint16(3)} AS start,
        coalesce(nullif({_uint16(5)}, 0), 65536) AS stop
    FROM sqlite_dbpage WHERE substr(data, 1, 1) IN (x'02', x'05', x'0a', x'0d')
) WHERE start < stop AND substr(data, start + 1, stop - start) != zeroblob(stop - start);
"""

_ZERO = """
UPDATE sqlite_dbpage SET data = (
    SELECT CAST(substr(data, 1, start) || zeroblob(stop - start) || substr(data, stop + 1) AS BLOB)
    FROM used_gaps WHERE used_gaps.pgno = sqlite_dbpage.pgno
) WHERE pgno IN (SELECT pgno FROM used_gaps WHERE pgno IN ({pages}));
"""


def zero(file: Path) -> Iterator[None]:
    """Zero every gap, yielding between transactions. At the last commit, no gap holds anything.

    A writer may give a page another number meanwhile, gap and all, so whatever has been written
    since the scan is looked at too. The log lists those pages; a reader stops it restarting.
    """
    with open_shell(file) as shell, open_shell(file) as reader:
        auto_vacuum, page_count = map(int, shell.run("PRAGMA auto_vacuum; PRAGMA page_count;"))
        if auto_vacuum or page_count >= _MAX_PAGES * 0.9:
            # A page's first byte does not tell its kind in such a file.
            shell.run("VACUUM;")
            return
        reader.run("BEGIN; SELECT count(*) FROM sqlite_schema;")
        pages = [int(page) for page in shell.run(f"{_VIEW} SELECT pgno FROM used_gaps;")]
        seen: set[bytes] = set()
        while True:
            shell.run("BEGIN IMMEDIATE;")
            if is_current := not pages:
                frames = _frame_headers(Path(f"{file}-wal")) - seen
                seen |= frames
                pages = sorted({int.from_bytes(frame[:4]) for frame in frames})
            _commit_zeroes(shell, pages[:_BATCH_PAGES])
            del pages[:_BATCH_PAGES]
            if is_current and not pages:
                return
            time.sleep(_PAUSE_SECONDS)
            yield


def _commit_zeroes(shell: SqliteShell, pages: list[int]) -> None:
    shell.run(_ZERO.format(pages=",".join(map(str, pages))) + "COMMIT;")


def _frame_headers(log: Path) -> set[bytes]:
    """The header of each frame since the log last restarted. The caller holds the write lock."""
    if log.stat().st_size <= _LOG_HEADER_BYTES:
        return set()
    # SQLite keeps no lock on this file, so closing it here drops none.
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        frame_bytes, salts = _FRAME_HEADER_BYTES + int.from_bytes(content[8:12]), content[16:24]
        headers = set()
        for start in range(_LOG_HEADER_BYTES, len(content), frame_bytes):
            if content[start + 8 : start + 16] == salts:
                headers.add(content[start : start + _FRAME_HEADER_BYTES])
        return headers
