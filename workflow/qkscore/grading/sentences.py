"""Cutting prose into sentences, and a sentence down to what it asserts."""

import re
from collections.abc import Iterator

from qkscore.grading.markup import masked, without_delimiters
from qkscore.grading.vocabulary import CONCLUDING, GRAMMATICAL, LEADS_TO, MATHEMATICAL

BOLD = re.compile(r"(?<![\w)])\*\*(?=\S)(.+?)(?<=\S)\*\*(?![\w(])")  # but not 2**3**4

_SENTENCE_END = re.compile(
    r"\n|(?<=。)|(?<=[.!?])(?<!\b(?:Dr|Mr|Ms|St)\.)(?<!\bMrs\.)\** +(?=[*(]*[A-Z])"
)
_MARKDOWN = re.compile(
    r"(?<![\w)}*])\*++(?=\S)|(?<=[^\s*])\*++(?![\w(\\-])|`"  # emphasis, but not 2*3
    r"|^(?:[#>*•]+|-(?= [A-Z])) "  # a heading, quotation or bullet
)
_PROSE_WORD = rf"(?<!\\)\b(?!(?:{MATHEMATICAL})\b)[a-z]{{3}}"
_EXPLANATION = re.compile(
    # "Since 3 + 4 = 7, ..."
    rf"(?i)^(?:(?:{CONCLUDING}),? )?(?:since|because|if|when|as|given|after)\b.*?, "
    # "... because 3 + 4 = 7" and "..., which took 2 steps", but not "..., which is 7"
    r"|(?:,? (?:because|since|i\.e\.)|, who"
    rf"|, which(?! (?:{LEADS_TO})| is \S+(?: \w+){{0,2}}$))(?!\w).*?(?:, |$)"
    # "... (the larger of 2 roots)", but not "... (or 8)"
    rf"| \((?!or |mod|base )[^()]*?{_PROSE_WORD}[^()]*\)"
    # "... - the larger of 2 roots"
    rf"| [—–-] {_PROSE_WORD}.*"
)
# "54!" exclaims, but "5!." and "7!/3!" are factorials.
_CLOSING_PUNCTUATION = re.compile(r"(?<!\.)[.。]$|^([^!]*)!+$")


def sentences(text: str) -> Iterator[str]:
    """Sentences and lines. A formula is never cut, however many lines it takes."""
    start = 0
    for end in _SENTENCE_END.finditer(masked(text) + "\n"):
        if sentence := text[start : end.start()].strip():
            yield sentence
        start = end.end()


def assertion(sentence: str) -> str:
    """The sentence without its Markdown, explanations and closing punctuation."""
    text = " ".join(sentence.split())
    for pattern in (_MARKDOWN, _EXPLANATION):
        for found in reversed(list(pattern.finditer(masked(text)))):
            gap = " " if found[0].endswith(", ") else ""
            text = text[: found.start()] + gap + text[found.end() :]
    return _CLOSING_PUNCTUATION.sub(r"\1", text.strip()).strip()


def first_clause(phrase: str) -> str:
    """An answer in words, such as the "Yes" of "Yes, it converges"."""
    return without_delimiters(re.split(r", (?:it|there|they|this|as|so) ", assertion(phrase))[0])


def is_name(phrase: str) -> bool:
    """Whether this is a few words, such as "Paris" or "no solution", that make no sentence."""
    clause = first_clause(phrase)
    is_short = re.fullmatch(r"(?:[^\W\d_]++[ -]?){1,4}", clause)
    return bool(is_short) and not re.search(rf"(?i)\b(?:{GRAMMATICAL})\b.", clause)


def is_conclusion(sentence: str) -> bool:
    return bool(re.match(rf"(?i)\W*(?:{CONCLUDING})\b", sentence))
