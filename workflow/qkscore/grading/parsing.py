"""The second stage: the value of a whole span. If any part can't be read, it is `Unread`."""

import re
from contextlib import suppress

from qkscore.grading.comparison import same
from qkscore.grading.markup import FILLER, MAX_SPAN, outside_brackets, split
from qkscore.grading.normalisation import normalise
from qkscore.grading.relations import (
    as_range,
    interval,
    is_constant,
    is_range,
    parse_inequality,
    parse_relation,
    reals_without,
)
from qkscore.grading.terms import THOUSANDS, parse_term, spelling, without_thousands
from qkscore.grading.values import (
    Ambiguous,
    Group,
    Named,
    Quantity,
    Scalar,
    Text,
    Unread,
    Unreadable,
    Value,
)

_SEPARATOR = r"[,;] ?(?:and |or )?| and | or "
_OPERATOR = r"(?<![∑∏]_.)[=≈<>≤≥≠∈]"  # but not the one in a sum's limit
_OPTION = re.compile(r"(?:\(([A-J])\)|([A-J])[).:]) (?!and |or |[+*/=])(.+)")
_MATRIX = re.compile(
    r"(?P<factor>-?(?:\d+|\\frac(?:\d\d|\{\d+\}\{(?:\d+|\\sqrt\{\d+\})\})))? ?[(\[]? ?"
    r"\\begin\{(?:[pbB]?matrix|array\} ?\{[lcr]+)\}(?P<cells>.*?)(?:\\\\ ?)?\\end\{\w+\} ?[)\]]?"
)
_COMPOUND = re.compile(r"^\d|[-+*/^]|frac")  # more than a variable
_SET_BUILDER = re.compile(r"[a-z](?: ?∈ ?\\mathbb\{R\})? ?[|:] ?(.+)")
_REALS = re.compile(r"(?i)\\mathbb ?\{?R\}?|all real numbers|all reals")
_REALS_WITHOUT = re.compile(r"\\mathbb ?\{R\} ?(?:⧵|-|\\backslash) ?\\\{([^,]+)\\\}")
_TRANSPOSED = re.compile(r"(.+[)\]}])\^\{? ?[T⊤]\}?")
_EMPTY = re.compile(r"(?i)∅|\\\{ ?\\\}|(?:the )?empty set")


def parse(span: str) -> Value:
    if len(span) > MAX_SPAN:
        return Unread(span)
    text = normalise(span)
    try:
        return _whole(text)
    except ValueError, TypeError, ArithmeticError, RecursionError:  # ours, or SymPy's
        return Unread(spelling(text))


def _whole(text: str) -> Value:
    if option := _OPTION.fullmatch(text):  # "(B) 12" gives both a letter and a value
        return Ambiguous(
            (Text(spelling(text)), parse_term(option[1] or option[2]), parse(option[3]))
        )
    if restated := _restated(text):
        return restated
    if THOUSANDS.fullmatch(text) and ",0" not in text:  # "45,135" may also be two numbers
        return Ambiguous((parse_term(text), _list(text.replace(",", ", "))))
    return _list(text)


def _restated(text: str) -> Value | None:
    """The value of a text that gives it twice, as "54 (6 * 9)" and "1/2 or 0.5" do."""
    if twice := re.fullmatch(r"(.*?[^)]) \((?:or )?(.+)\)|(.+?),? or (.+)", text):
        with suppress(Unreadable):
            first, second = (_list(part) for part in twice.groups() if part)
            if same(first, second):
                return first
    return None


def _list(text: str) -> Value:
    for number in reversed(list(THOUSANDS.finditer(outside_brackets(text)))):
        text = text[: number.start()] + without_thousands(number[0]) + text[number.end() :]
    parts, separators = split(text, _SEPARATOR)
    members = tuple(_member(signed) for part in parts for signed in _both_signs(part))
    if len(members) == 1:
        return members[0]
    if any(isinstance(member, Text) for member in members) and " or " in text:
        return Text(spelling(text))  # between words, "or" is not "and"
    ranges = [member for member in members if isinstance(member, Named) and is_range(member.value)]
    if len(ranges) == len(members) and len({r.name for r in ranges}) == 1:
        if "and" in separators:
            raise Unreadable(text)
        return Named(ranges[0].name, Group("union", tuple(r.value for r in ranges)))
    coordinates = {m.name: m for m in members if isinstance(m, Named) and m.name in ("x", "y", "z")}
    if len(coordinates) == len(members):
        members = tuple(coordinates[name] for name in sorted(coordinates))
    return Group("sequence" if _is_ordered(parts, members) else "list", members)


def _is_ordered(parts: list[str], members: tuple[Value, ...]) -> bool:
    """Solutions have no order. Words, measurements and a permutation have one."""
    if all(re.fullmatch(r"-?\d+", part) for part in parts):
        numbers = [int(part) for part in parts]
        if len(numbers) > 3 and sorted(numbers) == list(range(1, len(numbers) + 1)):
            return True
        is_shuffled = sorted(numbers) not in (numbers, numbers[::-1])
        return is_shuffled and (len(numbers) > 3 or min(numbers) >= 0)  # "0, 2, -2" are roots
    return any(re.fullmatch(r"-?\d*\.\d+", part) for part in parts) or not all(
        isinstance(member, Scalar | Named | Group)
        or (isinstance(member, Quantity) and member.unit == "°")
        for member in members
    )


def _both_signs(text: str) -> list[str]:
    if text.count("±") != 1 or text.endswith(r"\}"):
        return [text]
    return [text.replace("±", sign) for sign in "+-"]


def _member(text: str) -> Value:
    sides, operators = split(text, _OPERATOR)
    if not operators:
        return _collection(text)
    if set(operators) <= {"=", "≈"}:
        return _equation(sides, operators)
    if operators == ["∈"]:
        return Named(spelling(sides[0]), as_range(_collection(sides[1])))
    return parse_inequality(sides, operators)


def _equation(sides: list[str], operators: list[str]) -> Named:
    """A chain such as `x = 2 + 3 = 5` ends on its value. After `≈`, the exact value counts too."""
    name, *working, last = sides
    value = _collection(last)
    if operators[-1] == "≈" and is_constant(sides[-2]):
        value = Ambiguous((parse_term(sides[-2]), value))
    try:
        equation = parse_relation(name, "=", last)
    except Unreadable:
        equation = None
    solved = not (equation and _COMPOUND.search(re.sub(r"_\{.*?\}", "", name)))
    return Named(spelling(name), value, spelling("=".join(working)), solved, equation)


def _collection(text: str) -> Value:
    """A union, matrix, set, tuple or interval; or else a single term."""
    if len(parts := split(text, "∪")[0]) > 1:
        return Group("union", tuple(as_range(_collection(part)) for part in parts))
    if _REALS.fullmatch(text):
        return interval("()", "-∞", "∞")
    if point := _REALS_WITHOUT.fullmatch(text):
        return reals_without(point[1])
    if (row := _TRANSPOSED.fullmatch(text)) and _is_flat(vector := _collection(row[1])):
        return vector
    if _EMPTY.fullmatch(text):
        return Group("set", ())
    if matrix := _MATRIX.fullmatch(text):
        return _matrix(matrix["factor"], matrix["cells"])
    if bracketed := re.fullmatch(rf"(\\?[{{(\[⟨]){FILLER}+([}})\]⟩])", outside_brackets(text)):
        inner = text[len(bracketed[1]) : -1].removesuffix("\\").strip()
        return _bracketed(bracketed[1] + bracketed[2], inner)
    return parse_term(text)


def _is_flat(value: Value) -> bool:
    """Whether it is one row or column, which transposing leaves in order."""
    return isinstance(value, Group) and all(isinstance(m, Scalar) for m in value.members)


def _matrix(factor: str | None, body: str) -> Group:
    rows = [[cell.strip() for cell in row.split("&")] for row in body.split("\\\\")]
    cells = [tuple(parse_term(f"{factor}*({c})" if factor else c) for c in row) for row in rows]
    if len(cells) == 1 or all(len(row) == 1 for row in cells):
        return Group("vector", tuple(cell for row in cells for cell in row))
    return Group("vector", tuple(Group("vector", row) for row in cells))


def _bracketed(brackets: str, inner: str) -> Value:
    has_thousands = ", " in inner and THOUSANDS.search(inner)  # (1,200, 5), but not (1,200)
    parts, _ = split(inner, ", " if has_thousands else "[,;]")
    if brackets.endswith("}"):
        if builder := _SET_BUILDER.fullmatch(inner):
            return _list(builder[1])
        members = tuple(_member(signed) for part in parts for signed in _both_signs(part))
        return members[0] if brackets == "{}" and len(members) == 1 else Group("set", members)
    if len(parts) == 1 and brackets in ("()", "[]"):
        return _list(inner)
    is_vector = brackets == "⟨⟩" or (len(parts) > 2 and brackets in ("()", "[]"))
    return Group("vector" if is_vector else brackets, tuple(map(_member, parts)))
