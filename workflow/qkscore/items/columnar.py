"""Rows of frames and Arrow tables, whose columns have types and whose cells were never typed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from qkscore.errors import QKScoreError
from qkscore.items.values import ClassName, Typed


def frame_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise QKScoreError(
            f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    columns = [_cells(column) for _, column in frame.items()]
    return (dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True))


def arrow_rows(rows: Iterable[dict[str, Any]], schema: Any) -> Iterator[dict[str, Any]]:
    """Class labels, which `datasets` describes in the schema, are read by name."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features") or {}
    kinds = {column.name: (column.type, features.get(column.name)) for column in schema}
    for row in rows:
        yield {name: _arrow_value(value, *kinds[name]) for name, value in row.items()}


def _cells(column: Any) -> Iterator[Any]:
    values = column.to_numpy() if column.dtype.kind == "f" else column
    return (None if gap else _plain(x) for x, gap in zip(values, column.isna(), strict=True))


def _plain(value: Any) -> Any:
    """Lists in place of the arrays that a frame holds when it comes from Arrow."""
    if isinstance(value, Mapping):
        return {name: _plain(entry) for name, entry in value.items()}
    if isinstance(value, float | np.floating):
        return _spelt(value)
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _arrow_value(value: Any, kind: Any, feature: Any) -> Any:
    described = feature if isinstance(feature, dict) else {}
    if isinstance(value, float) and hasattr(kind, "bit_width"):
        return _spelt(np.dtype(f"float{kind.bit_width}").type(value))
    if type(value) is int and described.get("_type") == "ClassLabel":
        names = described["names"]
        return ClassName(names, value) if 0 <= value < len(names) else None
    if isinstance(value, list) and hasattr(kind, "value_type"):
        each = feature[0] if isinstance(feature, list) else described.get("feature")
        return [_arrow_value(entry, kind.value_type, each) for entry in value]
    if isinstance(value, dict) and hasattr(kind, "names"):
        # A sequence of objects is stored as an object of lists.
        lists = described.get("feature") if described.get("_type") == "Sequence" else None
        inner = {name: [one] for name, one in lists.items()} if lists else described
        return {k: _arrow_value(v, kind.field(k).type, inner.get(k)) for k, v in value.items()}
    return value


def _spelt(number: float | np.floating[Any]) -> float:
    """In the fewest digits of its own precision. A gap in a column must not turn 6 into 6.0."""
    return Typed(str(number).removesuffix(".0"))
