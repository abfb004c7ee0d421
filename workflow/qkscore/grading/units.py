"""Telling a unit from the number before it, and whether two spellings name one unit."""

import re
from functools import cache
from string import ascii_lowercase
from typing import Any

from qkscore.grading.vocabulary import FUNCTIONS, OPERATIVE

# Shorter words after a number are variables, unless they are one of these.
_SYMBOLS = (
    r"[kcmnμ]m|[kmμ]g|m[lLs]|[nμ]s|ft|in|yd|mi|lbs?|oz|hrs?|sq|cu|cc|[kMG]?Hz|[kM]?Pa|[kMG]?eV"
    r"|[kmM][JWVNAΩ]|[kKMGT]B|[ap]m|mph|st|nd|rd|th"
)
_LETTERS = "mgshlLNJWVAKCFMΩ"
_WORD = rf"(?:[^\W\d_]{{3,}}|{_SYMBOLS}|[{_LETTERS}])\b\.?"
_POWER = r"(?: ?\^ ?(?:-?\d|\{ ?-?\d ?\}))?"
_UNIT = re.compile(
    rf"(?:(?<=[\d}})π∞!]) ?(?:[%°¢$€£¥₹]|(?:{_SYMBOLS})\b\.?|/[a-z]{{3,}})|(?<=\S) {_WORD}){_POWER}"
    rf"(?:(?: ?[/*-] ?| ?)(?:per |of |an? )?(?<![^\W\d_])[^\W\d_]+\b\.?{_POWER})*+$"
)
_CURRENCY = re.compile(r"([-+]?) ?(?:US)?([$€£¥₹]) ?([^$€£¥₹]+)")
_OPERATIVE = re.compile(rf"(?i)\b(?:{OPERATIVE})\b")
_SYNONYMS = {"$": "dollar", "usd": "dollar", "€": "euro", "£": "pound", "¥": "yen", "₹": "rupee"}
_SYNONYMS |= {"¢": "cent", "°": "degree", "%": "percent", "per": "/", "Ω": "ohm"}
_SYNONYMS |= {"celsius": "C", "fahrenheit": "F"}


def split_unit(text: str) -> tuple[str, str] | None:
    """The magnitude and the unit, if the text has something that may be a unit."""
    currency = ""
    if money := _CURRENCY.fullmatch(text):
        currency, text = money[2], money[1] + money[3]
    found = _UNIT.search(text)
    magnitude, unit = (text[: found.start()], found[0].strip()) if found else (text, "")
    unit = re.sub(r"^([^\W\d_]+) squared$", r"\1^2", re.sub(r"^([^\W\d_]+) cubed$", r"\1^3", unit))
    in_order = len(unit) > 2 and unit in ascii_lowercase  # variables, such as abc
    is_angle = unit == "°" and re.search(FUNCTIONS, magnitude)  # as in sin 20°
    if _OPERATIVE.search(unit) or in_order or is_angle or not (currency or unit):
        return None
    return magnitude, f"{currency} {unit}".strip()


def same_unit(first: str, second: str) -> bool:
    """Whether these are one unit, as `cm^2` and "square centimetres" are. Nothing is converted."""
    return first == second or _canonical(first) == _canonical(second)


@cache
def _canonical(unit: str) -> list[str]:
    unit = re.sub(r"\b(?:square|sq)\b\.? ?(\w+)", r"\1^2", unit)
    unit = re.sub(r"\b(?:cubic|cu)\b\.? ?(\w+)", r"\1^3", unit)
    unit = re.sub(r"(\w+) ?\^ ?\{?-(\d)\}?", r"/\1^\2", unit).replace("^1", "")
    unit = re.sub(r"\bmph\b", "mile/hour", unit)
    names = [_name(word) for word in re.findall(r"[^\W\d_]+|\d+|[^\w\s.*^{}-]", unit)]
    return names[1:] if names[:2] == ["dollar", "dollar"] else names


def _name(word: str) -> str:
    singular = word.lower().removesuffix("s") if len(word) > 3 else word
    word = _SYNONYMS.get(word.lower()) or _SYNONYMS.get(word) or word
    for spelling in (word, singular):
        for prefix, name, _ in _registry().parse_unit_name(spelling):
            return prefix + name
    return word if word in _SYNONYMS.values() else singular


@cache
def _registry() -> Any:
    import pint  # takes half a second, and most runs compare no units

    return pint.UnitRegistry()
