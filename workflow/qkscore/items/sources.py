"""What a user may give as items: files, folders, frames, Hub datasets or dicts."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from qkscore.errors import QKScoreError
from qkscore.items.rows import HeaderTest, Rows, files_in, read_rows

ItemSource = str | os.PathLike[str] | Iterable[Any]


class Table(NamedTuple):
    """Rows that have one layout."""

    label: str  # for messages
    rows: Callable[[HeaderTest], Rows]
    file: str | None = None  # its name among the source's files


def tables_in(source: ItemSource, class_names: bool = True) -> list[Table]:
    """With `class_names`, a Hub dataset's class labels are read by name and not by number."""
    if isinstance(source, Mapping):
        raise QKScoreError(f"give a list of items, or one of {', '.join(map(str, source))}")
    if not isinstance(source, Iterable | os.PathLike):
        raise QKScoreError(f"expected files, a frame or dicts, not a {type(source).__name__}")
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return [_listed("the frame", "row", _records(source))]
    if hasattr(source, "features") and hasattr(source, "with_format"):
        return [_listed("the dataset", "row", _examples(source, class_names))]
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


def _records(frame: Any) -> Sequence[Mapping[str, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise QKScoreError(
            f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [_plain(row) for row in rows]


def _examples(dataset: Any, class_names: bool) -> Iterator[Mapping[str, Any]]:
    kinds = (dataset.features or {}).items() if class_names else ()
    classes = {name: dict(enumerate(kind.names)) for name, kind in kinds if hasattr(kind, "names")}
    for row in dataset.with_format(None):
        yield row | {name: names.get(row[name]) for name, names in classes.items()}


def _plain(value: Any) -> Any:
    """Lists in place of the arrays that a frame holds when it comes from Arrow."""
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
