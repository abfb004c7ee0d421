"""Finding the amounts in a sentence: its numbers and formulas, with their units.

An amount is taken with everything that bears on its value, so "not 5" and "2 or 3" stay whole,
and the parser decides what they are worth.
"""

import re
from typing import NamedTuple

from qkscore.grading.markup import FILLER, masked, without_delimiters
from qkscore.grading.sentences import assertion
from qkscore.grading.vocabulary import APPROXIMATELY, CARDINAL, COPULA, GRAMMATICAL, MATHEMATICAL

_LETTER = r"[^\W\d_α-ω]"
_WORD = (
    rf"(?!(?:{MATHEMATICAL})\b)(?:[\d{FILLER}]+-)?"  # "5-year" is a word
    rf"{_LETTER}(?:{_LETTER}+|(?=['’]|[.-]{_LETTER}{{2}}))(?:['’.-]{_LETTER}+)*"
)
_ONE_LETTER_WORD = rf"[ai](?= [a-z]{{2}}| [$\d{FILLER}])(?! (?:and|or) )"
_PROSE = rf"[(\"“]?(?:{_WORD}|{_ONE_LETTER_WORD})[)\"”.,;:!?]*(?!\S)"
_NOUN = rf"(?!(?:{GRAMMATICAL})\b){_WORD}"

# A term is whatever stands between spaces and is not prose. Beside an operator, a noun is one too.
_TERM = rf"(?:\(or|(?!{_PROSE})\S+|{_NOUN}(?= [-+*/=] )|(?<=[+*/] ){_NOUN})"
_UNIT = rf"(?:(?<![,;:]) (?:per|{_NOUN})(?![\w/^]))"
_LINK = r"and|or|to|over|times|out of|(?:divided|multiplied) by|to the power of|(?:more|less) than"
_HEDGE = rf"{APPROXIMATELY}|maybe|perhaps|possibly|also|equivalently"
_QUALIFIER = (
    r"(?:not|cannot|\w+n['’]t)(?: be| equal(?: to)?)?|except|(?:\w+ )?than(?: or equal to)?"
    r"|between|twice|\w+ root of|(?:half|third|quarter|square|cube) of"
    # "It is at least 5" gives a bound, but "she needs at least 5" an answer.
    r"|(?:^|(?<= is ))(?:at least|at most|over|under|above|below|up to)"
)
_IN_FIGURES = re.compile(
    rf"(?i)(?<!\S)(?:(?:{_QUALIFIER}) )?{_TERM}"
    rf"(?:{_UNIT}*,? (?:{_LINK})(?: (?:{_HEDGE}))? {_TERM}"  # "2 cats or maybe 3"
    rf"|{_UNIT}?,? {_TERM})*"  # "2 + 3", "2, 3" and "2 hours 3"
    rf"{_UNIT}*"
    rf"(?:,? or \w+| (?:{_LINK}) (?:{CARDINAL}|a half|a third|a quarter)\b)?"  # "2 or more"
)
_IN_WORDS = re.compile(
    rf"(?i)\b(?:{COPULA}|has|have|takes?|needs?) ((?:{CARDINAL}|{MATHEMATICAL})\b[^{FILLER}]*?)"
    rf"(?: (?!and|or|than)(?:{GRAMMATICAL})\b|$)"
)
_MATHEMATICS = re.compile(r"\d|\\[a-z]|\w ?[-+=<>^/] ?\w|[π√∞∅¼-¾⅐-⅞²³]|\b(?:pi|infinity)\b")
_CONTEXT = 40  # characters before an amount


class Amount(NamedTuple):
    before: str  # the sentence up to it
    text: str
    after: str

    def follows(self, words: str) -> bool:
        pattern = rf"(?i)\b(?:{words}):?(?: (?:{APPROXIMATELY}|equal to))? $"
        return bool(re.search(pattern, self.before[-_CONTEXT:]))


def amounts(sentence: str) -> list[Amount]:
    """The amounts in figures, and one in words that a verb leads to, in order."""
    text = assertion(sentence)
    prose = masked(text)
    found = [_cut_out(text, *match.span()) for match in _IN_FIGURES.finditer(prose)]
    found = [a._replace(text=without_delimiters(a.text)) for a in found if _is_amount(a)]
    if (words := _IN_WORDS.search(prose)) and not _MATHEMATICS.search(words[1].replace("-", " ")):
        found.append(_cut_out(text, *words.span(1)))
    return sorted(found, key=lambda amount: len(amount.before))


def _cut_out(text: str, start: int, end: int) -> Amount:
    return Amount(text[:start], text[start:end].strip(",;: "), text[end:])


def _is_amount(amount: Amount) -> bool:
    """Not so the number in a name such as "Apollo 11", nor the variable in "the value of $x$"."""
    capitalised = re.search(r"\b([A-Z][a-z]+) $", amount.before[-_CONTEXT:])
    if capitalised and amount.text[:1].isdigit() and "=" not in amount.text:
        return bool(re.fullmatch(GRAMMATICAL, capitalised[1].lower()))
    content = without_delimiters(amount.text)
    is_formula = content != amount.text
    return bool(_MATHEMATICS.search(content)) or (is_formula and amount.follows(COPULA))
