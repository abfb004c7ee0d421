"""From a JSON Lines, JSON, CSV, TSV or Parquet file to numbered rows."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError, first_line
from qkscore.files import read_text

MAX_FILE_BYTES = 1 << 30
HEADER_SEARCH_ROWS = 20

Rows = Iterator[tuple[str, Any]]  # where each row is, and the row


def column_name(header: object) -> str:
    return " ".join(str(header).split()).casefold()


def read_rows(path: Path, required: Collection[str] = ()) -> Rows:
    """Yield each row that is not blank. `required` columns mark a spreadsheet's header."""
    if not path.is_file():
        raise QKScoreError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise QKScoreError(f"{path}: larger than the limit of 1 GiB; split the file")
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return _json(path)
        case ".csv" | ".tsv":
            return _spreadsheet(path, required)
        case ".parquet":
            return _parquet(path)
    raise QKScoreError(f"{path}: the name must end in .jsonl, .json, .csv, .tsv or .parquet")


def _decode(text: str, path: Path, first: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=str)  # 1.50 stays as it was typed
    except json.JSONDecodeError as error:
        line = first + error.lineno - 1
        raise QKScoreError(f"{path}, line {line}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise QKScoreError(f"{path}, line {first}: {first_line(error)}") from None


def _json_lines(path: Path, text: str) -> Rows:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            yield f"{path}, line {number}", _decode(line.strip(), path, number)


def _json(path: Path) -> Rows:
    text = read_text(path)
    if not text.lstrip().startswith("["):  # either form is often saved under either ending
        yield from _json_lines(path, text)
        return
    for number, row in enumerate(_decode(text, path), 1):
        yield f"{path}, item {number}", row


def _parquet(path: Path) -> Rows:
    import pyarrow
    from pyarrow import parquet

    try:
        rows = (
            row for batch in parquet.ParquetFile(path).iter_batches() for row in batch.to_pylist()
        )
        for number, row in enumerate(rows, 1):
            yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError) as error:
        raise QKScoreError(f"{path}: not a Parquet file: {first_line(error)}") from None


def _spreadsheet(path: Path, required: Collection[str]) -> Rows:
    text = read_text(path)
    if not text.strip():
        return
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter, skipped = _find_header(path, text, required)
    lines = io.StringIO(text, newline="")
    for _ in range(skipped):
        next(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        header = [column_name(cell) for cell in next(reader)]
        if twice := [name for name, count in Counter(header).items() if name and count > 1]:
            raise csv.Error(f"two columns are named {twice[0]!r}")
        while header and not header[-1]:
            header.pop()
        line = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"more cells than columns; quote text that contains {delimiter!r}")
            filled = any(cell.strip() for cell in cells)
            if filled and [column_name(cell) for cell in cells[: len(header)]] != header:
                yield f"{path}, line {line}", dict(zip(header, cells, strict=False))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise QKScoreError(f"{path}, line {line}: {error}") from None


def _find_header(path: Path, text: str, required: Collection[str]) -> tuple[str, int]:
    """The delimiter, and the number of title lines above the row that names the columns."""
    for number, line in zip(range(HEADER_SEARCH_ROWS), io.StringIO(text, newline=""), strict=False):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if set(required) <= {column_name(cell) for cell in cells}:
                return delimiter, number
    raise QKScoreError(f"{path}: no header row with the columns {', '.join(required)}")
