"""Cells as people type them: text, truth values, lists and multiple-choice answers."""

import json
import math
import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS
from typing import Any, Literal

from qkscore.errors import QKScoreError

MAX_CHARACTERS = 500_000
LARGEST_NUMBER = 1e15  # whose square float32 still holds

AnswerFormat = Literal["letter", "text", "index0", "index1"]

_TRUTHS = dict.fromkeys(("true", "yes", "t", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "f", "n", "0", "0.0"), False)
_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


def text(value: Any, name: str) -> str | None:
    """Stripped text with plain line ends and spaces, or None for an empty cell."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, list | tuple | dict | bytes):
        raise QKScoreError(f"{name!r} must be text, not a {type(value).__name__}")
    typed = str(value)
    if len(typed) > MAX_CHARACTERS:
        raise QKScoreError(f"{name!r} is longer than the limit of {MAX_CHARACTERS:,} characters")
    if not typed.isascii() and _SURROGATE.search(typed):
        raise QKScoreError(f"{name!r} holds half of a Unicode character")
    return typed.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip() or None


def truth(value: Any, name: str) -> bool | None:
    if (word := text(value, name)) is None:
        return None
    if word.casefold() not in _TRUTHS:
        raise QKScoreError(f"{name!r} is {word!r}; write true or false")
    return _TRUTHS[word.casefold()]


def number(value: Any, name: str) -> float | None:
    if (word := text(value, name)) is None:
        return None
    if not _NUMBER.fullmatch(word) or abs(float(word)) > LARGEST_NUMBER:
        raise QKScoreError(f"{name!r} is {word[:40]!r}; write a finite number, such as -0.25")
    return float(word)


def sequence(value: Any, name: str) -> list[Any]:
    """A list, which a spreadsheet can only hold as JSON in one cell."""
    if isinstance(value, str):
        try:
            value = json.loads(value, parse_float=str)
        except ValueError:
            raise QKScoreError(f'{name!r} must be a JSON list, such as ["a", "b"]') from None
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
