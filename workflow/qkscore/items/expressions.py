"""JMESPath for cells as people type them, to which plain JMESPath would give wrong answers.

Case does not count in names and constants, and a missing name is noted. Lists keep their gaps, and
so stay aligned. 0 and "false" are false, and outside a filter what is said of a gap is a gap.
An expression may reach into a cell that spells a list or object, as a spreadsheet's does.
"""

from collections.abc import Mapping
from typing import Any

import jmespath
from jmespath import exceptions, functions, visitor

from qkscore.errors import QKScoreError, unknown
from qkscore.items.values import column_name, folded, is_blank, is_number, opened, truth, truth_word


class _Functions(functions.Functions):
    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        try:
            return super().call_function(function_name, resolved_args)
        except exceptions.JMESPathTypeError:
            return super().call_function(function_name, list(map(opened, resolved_args)))

    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_without_prefix(self, text: str, prefix: str) -> str:
        return text.removeprefix(prefix)


class Reader(visitor.TreeInterpreter):
    def __init__(self) -> None:
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self.missing: QKScoreError | None = None
        self._filtering = 0  # how many conditions the node at hand is inside

    def visit_field(self, node: Any, value: Any) -> Any:
        value = opened(value)
        fields = folded(value) if isinstance(value, Mapping) else {}
        if (name := column_name(node["value"])) not in fields and value is not None:
            inside = QKScoreError(f"no {name!r} inside a {type(value).__name__}")
            self.missing = self.missing or (unknown("column", name, fields) if fields else inside)
        return fields.get(name)

    def visit_index(self, node: Any, value: Any) -> Any:
        return super().visit_index(node, self._listed(value))

    def visit_slice(self, node: Any, value: Any) -> Any:
        return super().visit_slice(node, self._listed(value))

    def visit_flatten(self, node: Any, value: Any) -> Any:
        entries = self._listed(self.visit(node["children"][0], value))
        return jmespath.search("[]", entries)

    def visit_projection(self, node: Any, value: Any) -> Any:
        source, each = node["children"]
        entries = self._listed(self.visit(source, value))
        return None if entries is None else [self.visit(each, one) for one in entries]

    def visit_value_projection(self, node: Any, value: Any) -> Any:
        source, each = node["children"]
        if not isinstance(entries := opened(self.visit(source, value)), Mapping):
            return None
        return [self.visit(each, one) for one in entries.values()]

    def visit_filter_projection(self, node: Any, value: Any) -> Any:
        source, each, condition = node["children"]
        if (entries := self._listed(self.visit(source, value))) is None:
            return None
        self._filtering += 1
        kept = [one for one in entries if _holds(self.visit(condition, one))]
        self._filtering -= 1
        return [self.visit(each, one) for one in kept]

    def visit_literal(self, node: Any, value: Any) -> Any:
        constant = node["value"]
        names = folded(value) if isinstance(value, Mapping) and not self._filtering else {}
        for one in constant if isinstance(constant, list) else [constant]:
            if column_name(one) in names.keys() - {""}:
                raise QKScoreError(
                    f"in a mapping, {one!r} is that text itself and not the column; put a "
                    f'column\'s name in double quotes, as in "{one}"'
                )
        return constant

    def visit_comparator(self, node: Any, value: Any) -> Any:
        constants = [one["value"] for one in node["children"] if one["type"] == "literal"]
        left, right = sides = [
            one["value"] if one["type"] == "literal" else self.visit(one, value)
            for one in node["children"]
        ]
        if any(map(is_blank, sides)):
            if not (self._filtering or any(map(is_blank, constants))):
                return None
            sides = [None if is_blank(side) else side for side in sides]
        elif _kind(left) != _kind(right):
            raise QKScoreError(f"the mapping compares {left!r} with {right!r}, of another type")
        elif constants and isinstance(left, str):
            sides = list(map(column_name, sides))
        if node["value"] not in ("eq", "ne"):
            if not {_kind(side) for side in sides} <= {"number", "str"}:
                return None
            sides = list(map(float, sides)) if all(map(is_number, sides)) else sides
        return self.COMPARATOR_FUNC[node["value"]](*sides)

    def visit_not_expression(self, node: Any, value: Any) -> Any:
        found = self.visit(node["children"][0], value)
        return None if is_blank(found) and not self._filtering else not _holds(found)

    def visit_and_expression(self, node: Any, value: Any) -> Any:
        left, right = node["children"]
        if is_blank(found := self.visit(left, value)):
            return None
        return False if _is_false(found) else self.visit(right, value)

    def visit_or_expression(self, node: Any, value: Any) -> Any:
        """It means "either" of truth values, and "or else" of others. 0 is both."""
        first = self.visit(node["children"][0], value)
        if not (is_blank(first) or _is_false(first)):
            return first
        if is_blank(second := self.visit(node["children"][1], value)):
            return None if is_blank(first) else first
        if self._filtering or is_blank(first) or isinstance(first, bool | list | dict):
            return second
        if truth_word(second):
            raise QKScoreError(
                f"in a mapping, {first!r} || {second!r} could be either; compare each side, or "
                "take the first that is there with not_null(a, b)"
            )
        return first

    def _listed(self, value: Any) -> list[Any] | None:
        if isinstance(value := opened(value), list):
            return value
        if not is_blank(value):
            self.missing = self.missing or QKScoreError(f"{str(value)[:40]!r} is not a list")
        return None


def _holds(value: Any) -> bool:
    return bool(value if isinstance(value, list | dict) else truth(value, "a mapping's condition"))


def _is_false(value: Any) -> bool:
    return value in ([], {}) or truth_word(value) is False


def _kind(value: Any) -> str:
    return "number" if type(value) is int or isinstance(value, float) else type(value).__name__
