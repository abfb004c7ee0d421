"""From a JSON Lines, JSON, CSV, TSV, Parquet or Inspect file to numbered rows."""

import csv
import glob
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError, first_line
from qkscore.files import read_text
from qkscore.items.values import Typed, column_name

MAX_FILE_BYTES = 1 << 30
HEADER_SEARCH_ROWS = 20

Rows = Iterator[tuple[str, Any]]  # where each row is, and the row
HeaderTest = Callable[[dict[str, str]], bool]  # whether a spreadsheet's row has the right names
ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval")
DELIMITERS = ",;\t|"


class NoHeader(QKScoreError):
    """With the cells of the row that looks most like one."""

    def __init__(self, cells: list[str]) -> None:
        super().__init__("no header row")
        self.cells = cells


def files_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the items files in it, and a pattern with * for those that it matches."""
    files = []
    for path in paths:
        if path.is_file():
            files.append(path)
            continue
        if any("**" in part and part != "**" for part in path.parts):
            raise QKScoreError(f"{path}: ** must stand alone between slashes")
        if not path.is_dir() and "*" not in str(path):
            raise QKScoreError(f"{path}: no such file")
        pattern = "*".join(map(glob.escape, str(path.relative_to(path.anchor)).split("*")))
        found = sorted(path.iterdir() if path.is_dir() else Path(path.anchor).glob(pattern))
        own = [
            p for p in found if p.suffix.lower() in ENDINGS and not p.name.startswith((".", "~$"))
        ]
        for other in (p for p in found if p not in own and _may_hold_items(p)):
            raise QKScoreError(f"{other}: it would be left out; name the files, or use a pattern")
        if not own:
            raise QKScoreError(
                f"{path}: no items files; reach into folders with a *, as in */test.csv"
            )
        files += own
    for path, count in Counter(map(Path.resolve, files)).items():
        if count > 1:
            raise QKScoreError(f"{path}: this file is given twice")
    return files


def _may_hold_items(path: Path) -> bool:
    """A folder with items files, or one that is packed or in a format that we do not read."""
    names = path.rglob("*") if path.is_dir() else [path]
    endings = {ending.lower() for one in names for ending in one.suffixes}
    return not path.name.startswith((".", "~$")) and bool(endings & {*ENDINGS, ".xls", ".xlsx"})


def read_rows(path: Path, is_header: HeaderTest = bool) -> Rows:
    """Yield each row that is not blank."""
    if not path.is_file():
        raise QKScoreError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise QKScoreError(f"{path}: larger than the limit of 1 GiB; split the file")
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return _json(path)
        case ".csv" | ".tsv":
            return _spreadsheet(path, is_header)
        case ".parquet":
            return _parquet(path)
        case ".eval":
            return _inspect_archive(path)
    raise QKScoreError(f"{path}: the name must end in one of {', '.join(ENDINGS)}")


def _decode(text: str, path: Path, first: int = 1) -> Any:
    try:
        return json.loads(text, parse_float=Typed)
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
    if re.match(r"\s*\{\s*[\r\n]", text):  # one object, laid out over many lines
        yield str(path), _decode(text, path)
        return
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


def _inspect_archive(path: Path) -> Rows:
    """As the one object that Inspect's JSON log is."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                raise QKScoreError(f"{path}: unpacked, it is larger than the limit of 1 GiB")
            names = [
                name for name in dict.fromkeys(archive.namelist()) if name.startswith("samples/")
            ]
            header, *samples = (
                _decode(archive.read(name).decode(), path) for name in ("header.json", *names)
            )
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise QKScoreError(f"{path}: not a finished Inspect log: {first_line(error)}") from None
    yield str(path), header | {"samples": samples}


def _spreadsheet(path: Path, is_header: HeaderTest) -> Rows:
    text = read_text(path)
    if not text.strip():
        return
    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter, skipped, numbered = _find_header(text, is_header)
    lines = io.StringIO(text, newline="")
    for _ in range(skipped):
        next(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        titles = numbered or [cell.strip() for cell in next(reader)]
        header = list(map(column_name, titles))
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
                yield f"{path}, line {line}", dict(zip(titles[: len(header)], cells, strict=False))
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise QKScoreError(f"{path}, line {line}: {error}") from None


def _find_header(text: str, is_header: HeaderTest) -> tuple[str, int, list[str]]:
    """The delimiter, the number of title lines above the header, and names if there is none."""
    lines = zip(range(HEADER_SEARCH_ROWS), io.StringIO(text, newline=""), strict=False)
    rows = [(mark, number, _cells([line], mark)) for number, line in lines for mark in DELIMITERS]
    named = [(mark, number, dict.fromkeys(cells, "")) for mark, number, cells in rows]
    bare = [(mark, None, _numbered(text, mark)) for mark in DELIMITERS]
    # A first row is more likely a header than an item, and an item than a title.
    for delimiter, number, row in [*named[: len(DELIMITERS)], *bare, *named[len(DELIMITERS) :]]:
        if is_header(row):
            return delimiter, number or 0, list(row) if number is None else []
    raise NoHeader(max((cells for *_, cells in rows[: 3 * len(DELIMITERS)]), key=len))


def _numbered(text: str, delimiter: str) -> dict[str, str]:
    """The first row, by the names that columns have where there is no header."""
    cells = _cells(io.StringIO(text.lstrip(), newline=""), delimiter)
    while cells and not cells[-1].strip():
        cells.pop()
    return {f"column{number}": cell for number, cell in enumerate(cells, 1)}


def _cells(lines: Iterable[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [])
