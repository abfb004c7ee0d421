"""From a CSV or TSV file, as people save and type them, to numbered rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from qkscore.errors import QKScoreError
from qkscore.files import read_text
from qkscore.items.values import column_name

HEADER_SEARCH_ROWS = 20
DELIMITERS = ",;\t|"
HeaderTest = Callable[[dict[str, str]], bool]  # whether a row has the right names

_TABBED_CELL = re.compile(r' *"(?P<quoted>(?:[^"]|"")*+)"(?![^\t\r\n])|[^\t\r\n]+')


class NoHeader(QKScoreError):
    """With the cells of the row that looks most like one."""

    def __init__(self, cells: list[str]) -> None:
        super().__init__("no header row")
        self.cells = cells


class SheetRow(dict[str, str]):
    """Its `absent` columns are those that its line ends before, and are empty."""

    def __init__(self, titles: Sequence[str], cells: Sequence[str]) -> None:
        super().__init__(dict.fromkeys(titles, "") | dict(zip(titles, cells, strict=False)))
        self.absent = list(map(column_name, titles[len(cells) :]))

    def check_lacks_only(self, options: set[str]) -> None:
        """Once rows may be short, a cell too few or a comma too many moves the others unseen."""
        if lacking := [name for name in self.absent if name not in options]:
            raise QKScoreError(
                f"fewer cells than columns, so it has no {lacking[0]!r} or its cells have moved; "
                "leave an empty cell for each that it lacks"
            )


def sheet_rows(path: Path, is_header: HeaderTest) -> Iterator[tuple[str, SheetRow]]:
    text = read_text(path)
    if not text.strip():
        return
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    delimiter, skipped, numbered = _find_header(text, is_header)
    lines = io.StringIO(text, newline="")
    for _ in range(skipped):
        next(lines)
    if delimiter == "\t":
        _check_quotes(path, text, lines.tell())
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
                yield f"{path}, line {line}", SheetRow(titles[: len(header)], cells)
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


def _check_quotes(path: Path, text: str, start: int) -> None:
    """Some programs quote a TSV's cells and others never do. One that needs no quotes shows it."""
    cells = list(_TABBED_CELL.finditer(text, start))
    if not cells or cells[0]["quoted"] is not None:
        return  # all text is quoted
    bare_commas = any("," in cell[0] for cell in cells if cell["quoted"] is None)
    reasons = {*'"\t\r\n', *("" if bare_commas else ",")}
    for cell in cells:
        if cell["quoted"] and reasons.isdisjoint(cell["quoted"]):
            line = len(io.StringIO(text[: cell.end()], newline="").readlines())
            raise QKScoreError(
                f"{path}, line {line}: the quotation marks of {cell[0][:40]} may be its own or the "
                'file\'s; take them off, or keep them by writing three on each side, as in """x"""'
            )
