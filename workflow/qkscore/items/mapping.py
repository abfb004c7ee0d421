"""Giving a source's fields our names. Theirs is a column's name, or a JMESPath expression."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jmespath
from jmespath import exceptions

from qkscore.errors import QKScoreError, first_line, unknown
from qkscore.items.expressions import Reader
from qkscore.items.values import column_name, folded

Row = Mapping[str, Any]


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
    reader = Reader()
    try:
        value = reader.visit(expression, fields)
    except exceptions.JMESPathError as error:
        raise reader.missing or QKScoreError(f"{theirs}: {first_line(error)}") from None
    # Only `a || b`, not_null and filters expect that a name may be missing.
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
        or (node["type"], node.get("value")) == ("function_expression", "not_null")
        or any(map(_may_miss, node["children"]))
    )
