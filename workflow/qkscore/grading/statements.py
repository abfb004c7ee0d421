"""The amount that a sentence states, such as `$18` in "She makes $18 from 9 eggs".

An amount is taken with everything that bears on its value, so "not 5" and "2 or 3" stay whole.
A sentence with several amounts, none of which stands out, states nothing.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qkscore.grading.markup import FILLER, MAX_SPAN, masked, without_delimiters
from qkscore.grading.vocabulary import APPROXIMATELY, CARDINAL, MATHEMATICAL

_SENTENCE_END = re.compile(
    r"\n|(?<=。)|(?<=[.!?])(?<!\b[DM]r\.)(?<!\bM[s]\.)(?<!\bMrs\.)(?<!\bSt\.)\** +(?=[*(]*[A-Z])"
)

_CONCLUDING = "so|thus|hence|therefore|consequently|finally|overall|altogether"
_PREPOSITION = "from|for|in|on|at|after|before|over|per|among|with|by|of|to|into|during|across"
_DETERMINER = "the|all|these|those|each|every|his|her|their|its|first|last|next"
_COPULA = "is|are|was|were|be|being|equals?|equal to|gives?|gets?|yields?|obtain|total of|totals?"
_GRAMMATICAL = (
    rf"{_CONCLUDING}|{_PREPOSITION}|{_DETERMINER}|{_COPULA}|{APPROXIMATELY}|an?|and|or|but|as|if"
    r"|i|we|you|he|she|it|they|there|this|that|which|when|where|because|since|than|not|then|now"
    r"|has|have|had|will|would|can|cannot|do|does|did|left|remain(?:s|ing)?|more|fewer|less|out"
    r"|who|between|while"
)

_LETTERS = r"[^\W\d_α-ω]"
_WORD = (
    rf"(?!(?:{MATHEMATICAL})\b)(?:[\d{FILLER}]+-)?(?:{_LETTERS}{{2,}}|{_LETTERS}(?=['’.-]{_LETTERS}{{2}}|['’]))"
    rf"(?:['’.-]{_LETTERS}+)*"
)
_PROSE = (
    rf"[(\"“]?(?:{_WORD}|[ai](?= [a-z]{{2}}| [$\d{FILLER}])(?! (?:and|or) ))[)\"”.,;:!?]*(?!\S)"
)
_CONTENT_WORD = rf"(?!(?:{_GRAMMATICAL})\b){_WORD}"
_TERM = rf"(?:\(or|(?!{_PROSE})\S+|{_CONTENT_WORD}(?= [-+*/=] )|(?<=[+*/] ){_CONTENT_WORD})"
_UNIT = rf"(?:(?<![,;:]) (?:per|{_CONTENT_WORD})(?![\w/^]))"
_LINK = r"and|or|to|over|times|out of|(?:divided|multiplied) by|to the power of|(?:more|less) than"
_BOUND = (
    r"(?:\w*not|\w+n['’]t)(?: be| equal(?: to)?)?|except|(?:\w+ )?than(?: or equal to)?"
    r"|between|twice|\w+ root of|(?:half|third|quarter|square|cube) of"
    r"|(?:^|(?<= is ))(?:at least|at most|over|under|above|below|up to)"
)
_HEDGE = rf"{APPROXIMATELY}|maybe|perhaps|possibly|also|equivalently"
_FURTHER_TERM = rf"(?:{_UNIT}*,? (?:{_LINK})(?: (?:{_HEDGE}))?|{_UNIT}?,?) {_TERM}"
_AMOUNT = re.compile(
    rf"(?i)(?<!\S)(?:(?:{_BOUND}) )?{_TERM}(?:{_FURTHER_TERM})*{_UNIT}*"
    rf"(?:,? or \w+| (?:{_LINK}) (?:{CARDINAL}|a half|a third|a quarter)\b)?"
)
# Clauses and brackets that explain, and give no answer.
_EXPLANATION = re.compile(
    rf"(?i)^(?:(?:{_CONCLUDING}),? )?(?:since|because|if|when|as|given|after)\b.*?, "
    r"|(?:,? (?:because|since|i\.e\.)|, which(?! means| is \S+(?: \w+){0,2}$))(?!\w).*?(?:, |$)"
    rf"| \((?!or |mod|base )[^()]*?(?<!\\)\b(?!(?:{MATHEMATICAL})\b)[a-z]{{3}}[^()]*\)"
    r"| [—–-] (?=[a-z]{3})(?!sqrt|sin|cos|tan|log|exp).*"
)
_CONSEQUENCE = re.compile(rf"(?i)\b(?:{_CONCLUDING}|then|meaning|which means)\b")
_COMPUTED = re.compile(r"\d.*[-+*/x×÷].*\d.*=")
_BOLD = re.compile(r"(?<![\w)])\*\*(?=\S)(.+?)(?<=\S)\*\*(?![\w(])")
_EMPHASIS = re.compile(
    r"(?<![\w)}*])\*++(?=\S)|(?<=[^\s*])\*++(?![\w(\\-])|`|^(?:[#>*•]+|-(?= [A-Z])) "
)
_DOUBT = re.compile(r"(?i)\b(?:no|not|cannot|never|wait|wrong|impossible|unable)\b|n['’]t\b|\?")
_COURTESY = re.compile(r"(?i)\b(?:hope|let me know|feel free|would you like)\b|^\W*check\b")
_CLOSING_REMARKS = 2


class _Amount(NamedTuple):
    before: str  # the sentence up to it
    text: str

    def follows(self, words: str) -> bool:
        pattern = rf"(?i)\b(?:{words}):?(?: (?:{APPROXIMATELY}|equal to))? $"
        return bool(re.search(pattern, self.before[-40:]))


def sentences(text: str) -> Iterator[str]:
    """Sentences and lines. A formula is never cut, however many lines it takes."""
    start = 0
    for end in _SENTENCE_END.finditer(masked(text) + "\n"):
        if sentence := text[start : end.start()].strip():
            yield sentence
        start = end.end()


def last_statement(text: str) -> str | None:
    """The last sentence with an amount, if only closing remarks follow it."""
    ending = [
        sentence
        for sentence in sentences(text[-2 * MAX_SPAN :])
        if re.search(r"[^\W_]|[∞∅]", sentence) and not _COURTESY.search(sentence)
    ]
    for sentence in reversed(ending[-1 - _CLOSING_REMARKS :]):
        if len(sentence) > MAX_SPAN or sentence.endswith("?"):
            break
        if _amounts(_plain(sentence)) or _bold_ending(sentence):
            return sentence
        if _DOUBT.search(sentence):
            break
    return None


def is_conclusion(sentence: str) -> bool:
    return bool(re.match(rf"(?i)\W*(?:{_CONCLUDING})\b", sentence))


def is_name(phrase: str) -> bool:
    """Whether this is a few words, such as "Paris" or "no solution", that make no sentence."""
    words = re.fullmatch(rf"(?:{_LETTERS}+[ -]?){{1,4}}+", bare(phrase))
    return bool(words) and not re.search(rf"(?i)\b(?:{_GRAMMATICAL})\b.", bare(phrase))


def opens_with_amount(phrase: str) -> bool:
    amounts = _amounts(_plain(phrase))
    return bool(amounts) and not amounts[0].before


def bare(phrase: str) -> str:
    """The phrase without emphasis, explanations, delimiters and closing punctuation."""
    plain = re.split(r", (?:it|there|they|this|as|so) ", _plain(phrase))[0]
    return without_delimiters(plain)


def stated_amount(sentence: str, announced: bool = False) -> str | None:
    """If the sentence was `announced` as the answer, an amount that opens it is the one."""
    plain = _plain(sentence)
    amounts = _amounts(plain)
    if announced and amounts and re.fullmatch(rf"(?i)(?:(?:{APPROXIMATELY}) )?", amounts[0].before):
        return without_delimiters(amounts[0].text)
    bold = [a.text for words in _BOLD.findall(sentence) for a in _amounts(_plain(words))]
    last_clause = max((so.end() for so in _CONSEQUENCE.finditer(plain)), default=0)
    for stands_out in (
        lambda amount: any(amount.text.startswith(text) for text in bold),
        lambda amount: len(amount.before) >= last_clause,
        lambda amount: _COMPUTED.search(amount.text),
        lambda amount: amount.follows(_COPULA),
        lambda amount: not amount.follows("which is"),
        lambda amount: not amount.follows(f"{_PREPOSITION}|{_DETERMINER}|when|where|if"),
    ):
        amounts = list(filter(stands_out, amounts)) or amounts
    if words := not bold and _bold_ending(sentence):
        return words
    return without_delimiters(amounts[0].text) if len(amounts) == 1 else None


def _bold_ending(sentence: str) -> str | None:
    """The words in bold in a sentence such as "The curve is an **ellipse**"."""
    found = re.search(rf"\b(?:{_COPULA})(?: an?| the)?:? {_BOLD.pattern}\W*$", sentence)
    return bare(found[1]) if found else None


def _plain(sentence: str) -> str:
    plain = " ".join(sentence.split())
    for pattern in (_EMPHASIS, _EXPLANATION):
        for found in reversed(list(pattern.finditer(masked(plain)))):
            gap = " " if found[0].endswith(", ") else ""
            plain = plain[: found.start()] + gap + plain[found.end() :]
    # "54!" exclaims, but "5!." and "7!/3!" are factorials.
    return re.sub(r"(?<!\.)[.。]$|^([^!]*?)(?<![/(])!+$", r"\1", plain.strip()).strip()


def _amounts(sentence: str) -> list[_Amount]:
    """The amounts in figures or, if there are none, those in words."""
    shown = masked(sentence)
    found = [
        _Amount(sentence[: match.start()], sentence[slice(*match.span())].strip(",;: "))
        for match in _AMOUNT.finditer(shown)
    ]
    in_words = rf"(?i)\b(?:{_COPULA}|has|have) ((?:(?:{CARDINAL}|{MATHEMATICAL})\b[ -]?)+.*)"
    if not (amounts := list(filter(_is_amount, found))) and (words := re.search(in_words, shown)):
        phrase = re.split(rf" (?!and|or|than)(?:{_GRAMMATICAL})\b", words[1])[0]
        return [] if FILLER in phrase else [_Amount(sentence[: words.start(1)], phrase)]
    return amounts


def _is_amount(amount: _Amount) -> bool:
    """Not so the variable in "the value of $x$", nor the number in a name such as "Apollo 11"."""
    capitalised = re.search(r"\b([A-Z][a-z]+) $", amount.before[-40:])
    if capitalised and amount.text[0].isdigit():
        return bool(re.fullmatch(_GRAMMATICAL, capitalised[1].lower()))
    text = without_delimiters(amount.text)
    if re.search(r"\d|\\[a-z]|\w ?[-+=<>^/] ?\w|[π√∞∅¼-¾⅐-⅞²³]|\b(?:pi|infinity)\b", text):
        return True
    return amount.follows(_COPULA) and text != amount.text
