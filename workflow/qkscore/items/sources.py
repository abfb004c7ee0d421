"""What a user may give as items: files, folders, frames, Hub datasets or dicts."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qkscore.errors import QKScoreError
from qkscore.items.rows import Rows, files_in, read_rows
from qkscore.items.spreadsheets import HeaderTest

ItemSource = str | os.PathLike[str] | Iterable[Any]


class Table(NamedTuple):
    """Rows that have one layout."""

    label: str  # for messages
    rows: Callable[[HeaderTest], Rows]
    file: str | None = None  # its name among the source's files


def tables_in(source: ItemSource) -> list[Table]:
    if isinstance(source, Mapping):
        raise QKScoreError(f"give a list of items, or one of {', '.join(map(str, source))}")
    if not isinstance(source, Iterable | os.PathLike):
        raise QKScoreError(f"expected files, a frame or dicts, not a {type(source).__name__}")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        from qkscore.items.columnar import frame_rows

        return [_listed("the frame", "row", frame_rows(source))]
    if hasattr(source, "features") and hasattr(source, "with_format"):
        return [_listed("the dataset", "row", _examples(source))]
    given = [source] if isinstance(source, str | os.PathLike) else list(source)
    if (
        not given
        or hasattr(source, "iloc")
        or not all(isinstance(entry, str | os.PathLike) for entry in given)
    ):
        return [_listed("the list", "item", given)]
    files = files_in(map(Path, given))
    top = Path(os.path.commonpath([path.absolute().parent for path in files]))
    names = [path.absolute().relative_to(top) for path in files]
    if len({name.with_suffix("") for name in names}) == len(names):
        names = [name.with_suffix("") for name in names]
    return [
        Table(str(path), partial(read_rows, path), name.as_posix())
        for path, name in zip(files, names, strict=True)
    ]


def _listed(label: str, unit: str, rows: Iterable[Any]) -> Table:
    return Table(label, lambda _: ((f"{unit} {n}", row) for n, row in enumerate(rows, 1)))


def _examples(dataset: Any) -> Iterable[Mapping[str, Any]]:
    from qkscore.items.columnar import arrow_rows

    rows = dataset.with_format(None)
    return arrow_rows(rows, dataset.features.arrow_schema) if dataset.features else rows
