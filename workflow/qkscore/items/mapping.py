"""Giving a source's fields our names. Theirs is a column's name, or a JMESPath expression."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import jmespath
from jmespath import exceptions, functions, visitor

from qkscore.errors import QKScoreError, first_line, unknown
from qkscore.items.values import ClassName, Typed, column_name, truth

Row = Mapping[str, Any]

_KINDS: dict[type, str] = {bool: "truth", int: "number", float: "number", Typed: "number"}
_KINDS |= {str: "text", ClassName: "text"}


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_without_prefix(self, text: str, prefix: str) -> str:
        return text.removeprefix(prefix)


class _Reader(visitor.TreeInterpreter):
    """JMESPath that ignores the case of names, notes a missing one, and keeps lists aligned.

    Where plain JMESPath would silently give something that was not meant, it refuses.
    """

    def __init__(self) -> None:
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self.missing: QKScoreError | None = None
        self._testing = 0  # how many conditions the node at hand is inside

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

    def visit_filter_projection(self, node: Any, value: Any) -> Any:
        source, each, condition = node["children"]
        if not isinstance(entries := self.visit(source, value), list):
            return None
        self._testing += 1
        kept = [one for one in entries if self._holds(condition, one)]
        self._testing -= 1
        return [self.visit(each, one) for one in kept]

    def visit_literal(self, node: Any, value: Any) -> Any:
        constant = node["value"]
        names = folded(value) if isinstance(value, Mapping) and not self._testing else {}
        for one in constant if isinstance(constant, list) else [constant]:
            if column_name(one) in names.keys() - {""}:
                raise QKScoreError(
                    f"in a mapping, {one!r} is that text itself and not the column; put a "
                    f'column\'s name in double quotes, as in "{one}"'
                )
        return constant

    def visit_comparator(self, node: Any, value: Any) -> Any:
        self._testing += 1
        sides = [self.visit(child, value) for child in node["children"]]
        kinds = {_KINDS.get(type(side)) for side in sides if side is not None}
        if len(kinds) > 1:
            raise QKScoreError(
                f"the mapping compares {sides[0]!r} with {sides[1]!r}, of another type"
            )
        found = super().visit_comparator(node, value)
        self._testing -= 1
        return found

    def _holds(self, node: Any, value: Any) -> bool:
        """To JMESPath, 0 and "false" are true."""
        parts = (self._holds(child, value) for child in node["children"])
        match node["type"]:
            case "not_expression":
                return not next(parts)
            case "and_expression":
                return all(parts)
            case "or_expression":
                return any(parts)
        found = self.visit(node, value)
        if isinstance(found, list | dict):
            return bool(found)
        return bool(truth(found, "the filter's condition"))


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
