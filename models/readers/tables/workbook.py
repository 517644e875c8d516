"""Tables saved as the sheets of an xlsx workbook."""

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError

from models.errors import TooLargeError
from models.readers.files import File
from models.readers.tables.sheet import HEADER_ROWS, IsHeader, IsNumber, Sheet
from models.readers.tables.text import Header, load_body
from models.readers.workspace import Workspace

# A sheet is held in memory as a full rectangle, however few of its cells are filled.
MAX_CELLS = 20_000_000
MAX_WORKBOOK_BYTES = 500 * 10**6
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]+)(\d{1,10})["'][^<>]*(?<!/)>""")


def load(file: File, workspace: Workspace, is_header: IsHeader) -> list[Sheet]:
    path = file.decompressed(workspace)
    _check_size(file, path, workspace)
    sheets = []
    for title, rows in _worksheets(file, path):
        name, body = f"{file.name}, sheet {title}", workspace.save([])
        line = next((n for n, row in enumerate(islice(rows, HEADER_ROWS), 1) if is_header(row)), 0)
        if not line:
            workspace.leave_out("sheets with no patient_id column", any(rows))
            continue
        with body.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, lineterminator="\n").writerows(map(_text, r) for r in rows[line:])
        header = Header(line, ",", [_text(cell) for cell in rows[line - 1]])
        sheets.append(load_body(name, header, body, workspace, _numbers_in(rows)))
    return sheets


def _numbers_in(rows: Sequence[Sequence[object]]) -> IsNumber:
    columns = zip(*rows, strict=True)
    texts = [{cell.strip() for cell in column if isinstance(cell, str)} for column in columns]
    return lambda position, cell: cell not in texts[position]


def _worksheets(file: File, path: Path) -> Iterator[tuple[str, Sequence[Sequence[object]]]]:
    try:
        with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for title in book.sheet_names:
                sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                yield title, sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, ValueError, OverflowError):
        raise file.error("the workbook is damaged: save it again as xlsx or CSV") from None


def _check_size(file: File, path: Path, workspace: Workspace) -> None:
    with file.map_errors(), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise TooLargeError(
                f"a workbook may unpack to {MAX_WORKBOOK_BYTES:,} bytes at most: "
                f"save it as CSV ({file.name})"
            )
        for member in archive.infolist():
            if workspace.census:
                workspace.reserve(member.file_size)
            if _extent(archive.read(member)) > MAX_CELLS:
                raise TooLargeError(
                    f"a sheet may span {MAX_CELLS:,} cells at most: delete stray cells far below "
                    f"and to the right of the table, or save it as CSV ({file.name})"
                )


def _extent(xml: bytes) -> int:
    """How many cells lie between A1 and the last filled row and column."""
    letters, rows = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1].upper())
        rows = max(rows, int(cell[2]))
    columns = 0
    for letter in max(letters, key=lambda name: (len(name), name), default=b""):
        columns = columns * 26 + letter - ord("A") + 1
    return rows * columns


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        # Fifteen figures are what a spreadsheet shows; the rest is the noise of its arithmetic.
        return f"{cell:.15g}"
    return str(cell).replace("\r", "\n")
