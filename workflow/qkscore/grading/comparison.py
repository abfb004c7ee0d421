"""The third stage: whether an answer has the reference's value. It takes evidence to say yes."""

from collections.abc import Sequence

from qkscore.grading.units import same_unit
from qkscore.grading.values import (
    PAIRS,
    Ambiguous,
    Group,
    Named,
    Quantity,
    Relation,
    Samples,
    Scalar,
    Text,
    Unread,
    Value,
)

# Kinds of group that differ only in notation. `(1, 2)` may be a point or an interval.
_SAME_IN_ORDER = [
    {"()", "vector"},
    {"[]", "vector"},
    {"()", "list"},
    {"vector", "list"},
    *({brackets, f"interval {brackets}"} for brackets in PAIRS),
]


def same(reference: Value, answer: Value) -> bool:
    match reference, answer:
        case Scalar(), Scalar():
            if reference.exact is not None and answer.exact is not None:
                return reference.exact == answer.exact
            return _agree(reference.samples, answer.samples)
        case Text() | Unread(), Text() | Unread():
            return reference.spelling == answer.spelling
        case Ambiguous(), Ambiguous():
            return same(reference.readings[0], answer.readings[0])
        case Ambiguous(), _:
            return any(same(reading, answer) for reading in reference.readings)
        case _, Ambiguous():
            return any(same(reference, reading) for reading in answer.readings)
        case Named() | Relation(), Named() | Relation():
            return _same_statement(reference, answer)
        case Named(), _:
            return reference.solved and same(reference.value, answer)
        case _, Named():
            return (answer.solved or _is_result(answer)) and same(reference, answer.value)
        case Quantity(), Quantity():
            return same(reference.magnitude, answer.magnitude) and same_unit(
                reference.unit, answer.unit
            )
        case Quantity(), _:
            return same(reference.magnitude, answer) or _is_share(reference, answer)
        case _, Quantity():
            return same(reference, answer.magnitude) or _is_share(answer, reference)
        case Group(), Group():
            return _same_group(reference, answer)
        case Group("set", (only,)), _:
            return same(only, answer)
        case _, Group("set", (only,)):
            return same(reference, only)
    return False


def _agree(first: Samples, second: Samples) -> bool:
    return all(a == b or a is None or b is None for a, b in zip(first, second, strict=True))


def _is_share(quantity: Quantity, number: Value) -> bool:
    """Whether these are a percentage and its fraction, such as 35% and 0.35."""
    match quantity, number:
        case Quantity(Scalar(exact=percent), "%"), Scalar(exact=share) if share is not None:
            return percent == 100 * share
    return False


def _is_result(named: Named) -> bool:
    """Whether it may end a computation, as `a + b = 7` does. `a + b = 0` is a condition."""
    value = named.value.readings[0] if isinstance(named.value, Ambiguous) else named.value
    if isinstance(value, Scalar):
        return value.is_constant and (value.exact != 0 or bool(named.working))
    return isinstance(value, Quantity)


def _same_statement(reference: Named | Relation, answer: Named | Relation) -> bool:
    if isinstance(reference, Named) and isinstance(answer, Named):
        if reference.working and answer.working and reference.working != answer.working:
            return False
        if _same_name(reference.name, answer.name) and same(reference.value, answer.value):
            return True
    first, second = (s.relation if isinstance(s, Named) else s for s in (reference, answer))
    if first is None or second is None:
        return False
    return first.operator == second.operator and _agree(first.difference, second.difference)


def _same_name(first: str, second: str) -> bool:
    return first == second or {first, second} == {"y", "f(x)"}


def _same_group(reference: Group, answer: Group) -> bool:
    first, second = reference.members, answer.members
    if len(first) != len(second):
        return False
    kinds = {"list" if group.kind == "sequence" else group.kind for group in (reference, answer)}
    if kinds in ({"set"}, {"set", "list"}, {"union"}):
        return _same_in_any_order(first, second)
    if kinds == {"list"} and reference.kind == "list" and not _is_assignment(first, second):
        return _same_in_any_order(first, second)
    return (len(kinds) == 1 or kinds in _SAME_IN_ORDER) and all(
        map(same, first, second, strict=True)
    )


def _is_assignment(first: Sequence[Value], second: Sequence[Value]) -> bool:
    """Whether only order pairs names with values, as for `x = 1, y = 2` and `1, 2`."""
    names = [{m.name for m in members if isinstance(m, Named)} for members in (first, second)]
    return not all(names) and max(map(len, names)) > 1


def _same_in_any_order(reference: Sequence[Value], answer: Sequence[Value]) -> bool:
    unmatched = list(answer)
    for member in reference:
        partner = next((other for other in unmatched if same(member, other)), None)
        if partner is None:
            return False
        unmatched.remove(partner)
    return True
