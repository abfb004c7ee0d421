"""Parsing equations and inequalities, and the ranges that inequalities describe."""

import re

from qkscore.grading.evaluation import relation
from qkscore.grading.formulas import parse_formula
from qkscore.grading.terms import parse_term, spelling
from qkscore.grading.values import PAIRS, Group, Named, Relation, Unreadable, Value

_VARIABLE = re.compile(r"[^\W\d_π](?:_\w|_\{\w+\})?")


def is_constant(text: str) -> bool:
    try:
        return not parse_formula(text).free_symbols
    except Unreadable:
        return False


def parse_relation(left: str, operator: str, right: str) -> Relation:
    return relation(parse_formula(left), operator, parse_formula(right))


def parse_inequality(sides: list[str], operators: list[str]) -> Value:
    """Bounds on a variable become an interval."""
    if set(operators) <= {">", "≥"}:
        sides, operators = sides[::-1], [{">": "<", "≥": "≤"}[o] for o in reversed(operators)]
    variables = [bool(_VARIABLE.fullmatch(side)) for side in sides]
    if operators == ["≠"] and variables[0]:
        return Named(sides[0], reals_without(sides[1]))
    if set(operators) <= {"<", "≤"}:
        if variables == [True, False] and is_constant(sides[1]):
            sides, operators = ["-∞", *sides], ["<", *operators]
        elif variables == [False, True] and is_constant(sides[0]):
            sides, operators = [*sides, "∞"], [*operators, "<"]
        if len(sides) == 3:
            brackets = ("[" if operators[0] == "≤" else "(") + ("]" if operators[1] == "≤" else ")")
            return Named(spelling(sides[1]), interval(brackets, sides[0], sides[2]))
    if len(sides) != 2:
        raise Unreadable(" ".join(sides))
    return parse_relation(sides[0], operators[0], sides[1])


def interval(brackets: str, low: str, high: str) -> Group:
    return Group(f"interval {brackets}", (parse_term(low), parse_term(high)))


def reals_without(point: str) -> Group:
    return Group("union", (interval("()", "-∞", point), interval("()", point, "∞")))


def as_range(value: Value) -> Value:
    """The value where it must be a set of numbers, so that a pair is an interval."""
    if isinstance(value, Group) and value.kind in PAIRS:
        return Group(f"interval {value.kind}", value.members)
    return value


def is_range(value: Value) -> bool:
    return isinstance(value, Group) and value.kind.startswith("interval")
