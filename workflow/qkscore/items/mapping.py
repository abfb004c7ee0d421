"""Giving a source's fields our names. Theirs is a column's name, or a JMESPath expression."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jmespath
from jmespath import exceptions, functions, visitor

from qkscore.errors import QKScoreError, first_line, unknown
from qkscore.items.values import column_name

Row = Mapping[str, Any]


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_without_prefix(self, text: str, prefix: str) -> str:
        return text.removeprefix(prefix)


class _Reader(visitor.TreeInterpreter):
    """JMESPath that ignores the case of names, notes a missing one, and keeps lists aligned."""

    def __init__(self) -> None:
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self.missing: QKScoreError | None = None

    def visit_field(self, node: Any, value: Any) -> Any:
        fields = folded(value) if isinstance(value, Mapping) else {}
        if (name := column_name(node["value"])) not in fields and value is not None:
            inside = QKScoreError(f"no {name!r} inside a {type(value).__name__}")
            self.missing = self.missing or (unknown("column", name, fields) if fields else inside)
        return fields.get(name)

    def visit_projection(self, node: Any, value: Any) -> Any:
        source, each = node["children"]
        entries = self.visit(source, value)
        return [self.visit(each, one) for one in entries] if isinstance(entries, list) else None


def folded(row: Row) -> dict[str, Any]:
    """By names in which case and spacing do not count. Of two alike, the lower-case one wins."""
    fields = {column_name(name): value for name, value in row.items()}
    return fields | {name: row[name] for name in row.keys() & fields.keys()}


def looked_up(theirs: str, fields: Row) -> Any:
    """In a row's `folded` fields."""
    if (name := column_name(theirs)) in fields:
        return fields[name]
    outer, _, inner = theirs.partition(".")
    if isinstance(nested := fields.get(column_name(outer)), Mapping) and _parsed(theirs) is None:
        return looked_up(inner, folded(nested))  # names that JMESPath would need in quotes
    if (expression := _parsed(theirs)) is None:
        hint = "; in an expression, put odd names in double quotes" if "[" in theirs else ""
        raise QKScoreError(f"{unknown('column', name, fields)}{hint}")
    reader = _Reader()
    try:
        value = reader.visit(expression, fields)
    except exceptions.JMESPathError as error:
        raise reader.missing or QKScoreError(f"{theirs}: {first_line(error)}") from None
    # Only `a || b` and filters expect that a name may be missing.
    if reader.missing and (value is None or not _may_miss(expression)):
        raise reader.missing
    return value


def whole_columns(theirs: str) -> list[str]:
    """Those that are taken as they are: one by its name, or several as a list."""
    node = _parsed(theirs) or {"type": "field"}
    listed = node["children"] if node["type"] == "multi_select_list" else []
    return [
        column_name(name)
        for name in (theirs, *(x["value"] for x in listed if x["type"] == "field"))
    ]


def columns_in(theirs: str, names: Iterable[str]) -> bool:
    """Whether a header of these `names` could serve `theirs`."""
    try:
        looked_up(theirs, dict.fromkeys(map(column_name, names), "text"))
    except QKScoreError as error:
        return "unknown column" not in str(error)
    return True


@cache
def _parsed(theirs: str) -> Any:
    try:
        return jmespath.compile(theirs).parsed
    except exceptions.JMESPathError:
        return None


def _may_miss(node: Any) -> bool:
    return isinstance(node, dict) and (
        node["type"] in ("or_expression", "filter_projection")
        or any(map(_may_miss, node["children"]))
    )
