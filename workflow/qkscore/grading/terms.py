"""Parsing a single term: a notation that is not arithmetic, a quantity, a formula, or words."""

import re
from contextlib import suppress

from qkscore.grading.evaluation import scalar
from qkscore.grading.formulas import parse_formula
from qkscore.grading.units import split_unit
from qkscore.grading.values import Ambiguous, Quantity, Scalar, Text, Unreadable, Value

THOUSANDS = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")

_TIME = re.compile(r"(?i)0?(\d{1,2})((?::\d\d){1,2})? ?(?:([ap])\.? ?m\.?|o'clock)")
_COLONS = re.compile(r"\d+(?:\.\d+)?(?: ?: ?\d+(?:\.\d+)?)+")
_RANGE = re.compile(r"(\d*\.?\d+)-(\d*\.?\d+)")
_BASE = re.compile(
    r"\(?(\d[\dA-Z.]*|[A-F][\dA-F]+)\)? ?(?:_ ?\{? ?\(?|\(?(?:in )?base[ -])(\d+) ?\)?\}?"
)
_CHEMICAL = re.compile(r"(?=.*\d)(?:[A-Z][a-z]?\d*|\((?:[A-Z][a-z]?\d*)+\)\d+)+")
_WORDS = re.compile(r"[^\W\d_]+(?:(?:['.&]|[.,]? |-(?=\w\w))[^\W\d_]+)*")
_TRUTHS = {"true": "yes", "false": "no"}


def parse_term(text: str) -> Value:
    text = without_thousands(text)
    if notation := _notation(text):
        return notation
    readings: list[Value] = []
    for reader in (_words, _quantity, _formula):
        with suppress(Unreadable):
            readings.append(reader(text))
    if not readings:
        raise Unreadable(text)
    return readings[0] if len(readings) == 1 else Ambiguous(tuple(readings))


def without_thousands(text: str) -> str:
    return THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)


def spelling(text: str) -> str:
    """The text without the capitals, spaces and braces that tell nothing."""
    text = re.sub(r"\b(?:[A-Z][a-z]{2,}|[A-Z]{4,}|No|NO|YES)\b", lambda w: w[0].lower(), text)
    text = re.sub(r"(?<=[_^])\{(\w)\}", r"\1", text)
    return re.sub(r"(?<!\w) | (?!\w)", "", text)


def _notation(text: str) -> Value | None:
    if time := _TIME.fullmatch(text):
        clock = Text(time[1] + (time[2] or ":00"))
        hour = Ambiguous((clock, _formula(time[1]))) if not time[2] else clock
        return Quantity(hour, f"{time[3].lower()}m") if time[3] else hour
    if _COLONS.fullmatch(text):
        return Text(re.sub(r"^0(?=\d)| ", "", text))
    if (ends := _RANGE.fullmatch(text)) and float(ends[1]) < float(ends[2]):
        return Text(text)
    if number := _BASE.fullmatch(text):
        digits = _formula(number[1]) if number[1].isdecimal() else Text(number[1])
        return Quantity(digits, f"base {number[2]}")
    if residue := re.fullmatch(r"(-?\d+) (mod \d+)", text):
        return Quantity(_formula(residue[1]), residue[2])
    if _CHEMICAL.fullmatch(formula := re.sub(r"[_{} ]", "", text)):
        return Text(formula)
    return None


def _words(text: str) -> Text:
    if not _WORDS.fullmatch(text) or not re.search(r"[^\W\d_α-ω]{2}", text):
        raise Unreadable(text)
    words = re.sub(r"(?i)^(?:the|an?) (?=\w{3})", "", text)
    spelt = " ".join(re.findall(r"[^\s.,-]+", spelling(words.replace(", ", " "))))
    return Text(_TRUTHS.get(spelt, spelt))


def _quantity(text: str) -> Quantity:
    if not (parts := split_unit(text)):
        raise Unreadable(text)
    amount, unit = parts
    magnitude = _notation(amount) or _formula(amount)
    has_variable = isinstance(magnitude, Scalar) and not magnitude.is_constant
    # Letters before a word are words too, and a letter after a variable is a variable.
    if has_variable and (_WORDS.fullmatch(amount) or not re.search(r"\w{3}|[$%°]", unit)):
        raise Unreadable(text)
    return Quantity(magnitude, unit)


def _formula(text: str) -> Scalar:
    return scalar(parse_formula(text))
