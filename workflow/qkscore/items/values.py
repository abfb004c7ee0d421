"""Cells as people type them: text, truth values, lists and multiple-choice answers."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from string import ascii_uppercase as LETTERS
from typing import Any, Literal, cast

from qkscore.errors import QKScoreError
from qkscore.items import STATUSES, Status, printed

MAX_CHARACTERS = 500_000
LARGEST_NUMBER = 1e15  # whose square float32 still holds

AnswerFormat = Literal["letter", "text", "index0", "index1"]

_TRUTHS = dict.fromkeys(("true", "yes", "t", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "f", "n", "0", "0.0"), False)
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_LATEX_ESCAPE = re.compile(
    r"\\(?:[bf][a-z]+|(?:times|text[a-z]*|theta|tan|tfrac|triangle|tau|tilde|rho|right[a-z]*"
    r"|rangle|rm|to|top|ne[gq]|nabla|not|notin)(?![a-z])|n[eu]\b(?=[^\"']{0,8}\$))"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Typed(float):
    """A number that, as text, stays as it was typed: 1.50 is not 1.5."""

    typed: str

    def __new__(cls, typed: str) -> Typed:
        number = super().__new__(cls, typed)
        number.typed = typed
        return number

    def __str__(self) -> str:
        return self.typed


class ClassName(str):
    """A class label's name, which its dataset stores as a number."""

    names: Sequence[str]
    number: int

    def __new__(cls, names: Sequence[str], number: int) -> ClassName:
        name = super().__new__(cls, names[number])
        name.names, name.number = names, number
        return name


# JMESPath's functions, like our messages, know a type by its name.
Typed.__name__, ClassName.__name__ = "float", "str"


def column_name(header: object) -> str:
    return " ".join(str(header).split()).casefold()


def folded(row: Mapping[str, Any]) -> dict[str, Any]:
    """By names in which case and spacing do not count. Of two alike, the lower-case one wins."""
    fields = {column_name(name): value for name, value in row.items()}
    return fields | {name: row[name] for name in row.keys() & fields.keys()}


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def text(value: Any, name: str) -> str | None:
    """Stripped text with plain line ends and spaces, or None for an empty cell."""
    if is_blank(value):
        return None
    if isinstance(value, list | tuple | dict | bytes):
        raise QKScoreError(f"{name!r} must be text, not a {type(value).__name__}")
    typed = str(value)
    if len(typed) > MAX_CHARACTERS:
        raise QKScoreError(f"{name!r} is longer than the limit of {MAX_CHARACTERS:,} characters")
    if not typed.isascii() and _SURROGATE.search(typed):
        raise QKScoreError(f"{name!r} holds half of a Unicode character")
    return typed.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip() or None


def required(row: Mapping[str, Any], name: str) -> str:
    if (value := text(row.get(name), name)) is None:
        found = "is empty" if name in row else f"is missing; the row has {', '.join(row)}"
        raise QKScoreError(f"{name!r} {found}")
    return value


def status(row: Mapping[str, Any]) -> Status | None:
    return cast(Status, row["status"]) if row.get("status") in STATUSES else None


def further(
    row: Mapping[str, Any], read: Collection[str], ours: Collection[str] = ()
) -> dict[str, Any] | None:
    """The columns that were not `read`, as JSON holds them. None may pass for one of `ours`."""
    kept = {
        f"original_{name}" if column_name(name) in ours else str(name): value
        for name, value in row.items()
        if column_name(name) not in ("", *read)
    }
    return (
        json.loads(json.dumps(kept, skipkeys=True, default=_as_json), parse_constant=lambda _: None)
        if kept
        else None
    )


def _as_json(value: Any) -> Any:
    """Pictures and other bytes are not kept."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value) if isinstance(value, date | time | timedelta | Decimal) else None


def truth(value: Any, name: str) -> bool | None:
    if (word := text(value, name)) is None:
        return None
    if (found := truth_word(word)) is None:
        raise QKScoreError(f"{name!r} is {word!r}; write true or false")
    return found


def truth_word(value: Any) -> bool | None:
    """None for anything that is not plainly true or false."""
    return _TRUTHS.get(str(value).strip().casefold())


def is_number(value: Any) -> bool:
    return bool(_NUMBER.fullmatch(str(value).strip()))


def number(value: Any, name: str) -> float | None:
    if isinstance(value, list | tuple):
        raise QKScoreError(f"{name!r} is a list; map one number for it, such as its last or least")
    if (word := text(value, name)) is None:
        return None
    if not is_number(word) or abs(float(word)) > LARGEST_NUMBER:
        raise QKScoreError(f"{name!r} is {word[:40]!r}; write a finite number, such as -0.25")
    return float(word)


def structure(value: Any, name: str) -> Any:
    """A list or object, which a spreadsheet holds in one cell as JSON or as pandas writes it."""
    if not isinstance(value, str):
        return value
    if "\\\\" not in value and (command := _LATEX_ESCAPE.search(value)):
        raise QKScoreError(
            f"in the list {name!r}, {command[0]} would be a control character and letters; double "
            "the backslashes of LaTeX"
        )
    with suppress(ValueError, RecursionError):
        return json.loads(value, parse_float=Typed)
    with suppress(ValueError, RecursionError, SyntaxError):
        if value.lstrip().startswith(("[", "{", "(")):
            return json.loads(printed.as_json(value), parse_float=Typed)
    raise QKScoreError(f'{name!r} must be a JSON list, such as ["a", "b"]')


def opened(value: Any) -> Any:
    """The list or object that a text spells, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(QKScoreError):
            return structure(value, "")
    return value


def sequence(value: Any, name: str) -> list[Any]:
    value = structure(value, name)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        raise QKScoreError(f"{name!r} must be a list")
    return list(value)


def is_letter(answer: str) -> bool:
    return bool(_LETTER.fullmatch(answer))


def option_letter(answer: str, options: Sequence[str], form: AnswerFormat | None) -> str:
    """The letter of the option that `answer` names; without `form`, only if that is certain."""
    readings: dict[AnswerFormat, list[int]] = {
        "text": [n for n, option in enumerate(options) if option == answer]
        or [n for n, option in enumerate(options) if option.casefold() == answer.casefold()]
    }
    if letter := _LETTER.fullmatch(answer):
        readings["letter"] = [LETTERS.index(letter[1].upper())]
    if number := re.fullmatch(r"([0-9]{1,2})(\.0)?", answer):
        readings |= {"index0": [int(number[1])], "index1": [int(number[1]) - 1]}
    meant = {
        (way, index)
        for way, indices in readings.items()
        for index in indices
        if form in (way, None) and 0 <= index < len(options)
    }
    letters = sorted({LETTERS[index] for _, index in meant})
    if not letters:
        last = LETTERS[len(options) - 1]
        raise QKScoreError(f"the answer {answer!r} names none of the options A to {last}")
    if len(letters) > 1:
        raise QKScoreError(
            f"the answer {answer!r} is ambiguous: it could mean {' or '.join(letters)}. Write the "
            "option's letter, or set the dataset's answer_format"
        )
    return letters[0]
