"""From a JSON Lines, JSON, CSV, TSV, Parquet or Inspect file to numbered rows."""

import glob
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError, first_line
from qkscore.files import read_text
from qkscore.items.spreadsheets import HeaderTest, sheet_rows
from qkscore.items.values import Typed

MAX_FILE_BYTES = 1 << 30

Rows = Iterator[tuple[str, Any]]  # where each row is, and the row
ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".eval")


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
            return sheet_rows(path, is_header)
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

    from qkscore.items.columnar import arrow_rows

    try:
        file = parquet.ParquetFile(path)
        rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
        for number, row in enumerate(arrow_rows(rows, file.schema_arrow), 1):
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
