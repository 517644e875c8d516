"""Runs a query over a large CSV file where it lies."""

import glob
import re
from collections.abc import Mapping

import duckdb

from models.errors import TooLargeError
from models.readers.files import CHUNK_BYTES, File
from models.readers.workspace import Workspace

# MIMIC-IV's labevents, the largest published table that is read, is well under this.
MAX_TABLE_BYTES = 40 * 10**9


def query_csv(
    file: File,
    workspace: Workspace,
    target: str,
    query: str,
    columns: Mapping[str, str],
    problem: str,
    separator: str = ",",
    quote: str = '"',
) -> None:
    """Store a query `FROM file` by `target`, such as `INSERT INTO results`.

    `problem` is the message for a malformed row.
    """
    _check_gzip(file, workspace)
    compression = "gzip" if file.gzipped else "none"
    try:
        workspace.database.execute(
            f"""{target} WITH file AS NOT MATERIALIZED (
                FROM read_csv($1, columns = $2, compression = $3, delim = $4, quote = $5,
                    escape = $5, auto_detect = false, header = true, hive_partitioning = false,
                    timestampformat = '%Y-%m-%d %H:%M:%S')
            ) {query}""",
            [glob.escape(str(file.path)), columns, compression, separator, quote],
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        # DuckDB's own message quotes the row.
        line = re.search(r"Line: (\d+)", str(error))
        raise file.error(problem, int(line[1]) if line else None) from None


def _check_gzip(file: File, workspace: Workspace) -> None:
    """Verify the checksum and the unpacked size, since DuckDB checks neither."""
    if file.gzipped:
        with file.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                if workspace.census:
                    workspace.reserve(len(chunk))
                if stream.tell() > MAX_TABLE_BYTES:
                    limit = f"{MAX_TABLE_BYTES:,} bytes"
                    raise TooLargeError(f"a table may unpack to {limit} ({file.name})")
