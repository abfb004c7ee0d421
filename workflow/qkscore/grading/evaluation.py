"""Evaluating expressions at fixed points, once, so that equal ones have equal digits."""

import random
from fractions import Fraction
from functools import cache

import mpmath
import sympy
from sympy import Expr, Symbol

from qkscore.grading.values import Relation, Samples, Scalar, Unreadable

DIGITS = 40
_WORKING_DIGITS = 2 * DIGITS
# Variables are small, middling and large in turn, so that one floor differs from another. At a
# point with a mask they are negative if their name's code has its bits, so `|xy|` is not `xy`.
_POINTS = [(0.5, None), (3, None), (40, None), (3, 0), (3, 1), (3, 2), (40, 4)]  # size, mask


def scalar(expression: Expr) -> Scalar:
    exact = Fraction(expression.p, expression.q) if expression.is_Rational else None
    if not expression.free_symbols:
        return Scalar(_digits([_number(expression)]) * len(_POINTS), exact)
    return Scalar(_digits(_values(expression)))


def relation(left: Expr, operator: str, right: Expr) -> Relation:
    """The relation with everything on the left, and "less" where it was an inequality."""
    if operator in ">≥":
        left, operator, right = right, {">": "<", "≥": "≤"}[operator], left
    difference = left - right
    values = _values(difference)
    if not difference.free_symbols or not (scale := values[0]):
        raise Unreadable(f"{left} {operator} {right}")
    with mpmath.workdps(_WORKING_DIGITS):
        scale = abs(scale) if operator in "<≤" else scale
        return Relation(operator, _digits([None if v is None else v / scale for v in values]))


def _values(expression: Expr) -> list[mpmath.mpc | None]:
    """At a point with negative variables, roots and logarithms count only where they are real."""
    partial = expression.atoms(sympy.log) | {
        power
        for power in expression.atoms(sympy.Pow)
        if power.free_symbols and not power.exp.is_Integer
    }
    in_floats = expression.evalf(_WORKING_DIGITS)
    values = []
    for number, (_, mask) in enumerate(_POINTS):
        point = {symbol: _coordinate(symbol, number) for symbol in expression.free_symbols}
        defined = mask is None or all(part.xreplace(point).is_real for part in partial)
        values.append(_number(in_floats.xreplace(point)) if defined else None)
    return values


@cache
def _coordinate(symbol: Symbol, point: int) -> Expr:
    size, mask = _POINTS[point]
    negative = mask is not None and sum(symbol.name.encode()) & mask == mask
    value = size * random.Random(f"{symbol.name} {point}").uniform(0.5, 1.5)
    return sympy.Float(-value if negative else value, _WORKING_DIGITS)


def _number(expression: Expr) -> mpmath.mpc:
    value = expression.evalf(_WORKING_DIGITS)
    parts = (value,) if value.is_Number else value.as_real_imag()
    if not all(part.is_Number and part is not sympy.nan for part in parts):
        raise Unreadable("undefined")
    with mpmath.workdps(_WORKING_DIGITS):
        return mpmath.mpc(*map(_real, parts))


def _real(number: Expr) -> mpmath.mpf:
    if not number.is_comparable:  # all its digits have cancelled
        return mpmath.mpf(0)
    return mpmath.mpf(number if number.is_finite else float(number))


def _digits(values: list[mpmath.mpc | None]) -> Samples:
    """Rounded, and without a real or imaginary part that is only the other's rounding error."""
    with mpmath.workdps(_WORKING_DIGITS):
        return tuple(None if value is None else _rounded(value) for value in values)


def _rounded(value: mpmath.mpc) -> str:
    noise = abs(value) / 10 ** (DIGITS + 10) if mpmath.isfinite(value) else 0
    parts = (mpmath.mpf(0) if abs(part) < noise else part for part in (value.real, value.imag))
    return " ".join(mpmath.nstr(part, DIGITS) for part in parts)
