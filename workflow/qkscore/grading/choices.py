"""Reading a span as an option's letter, or as a judge's yes or no."""

import re

from qkscore.grading.normalisation import normalise

_OPENING = r"(?i:(?:the )?(?:option|choice|letter) )?[\s(\[{\"'*_$]*"
_LETTER = re.compile(
    rf"{_OPENING}(?:"
    # "A" and "I" are also words, and any letter may be a variable or an initial.
    r"(?![AI] (?!because|since|and\b|or\b|as\b|is\b|which)[a-z])([A-Z])"
    r"(?![\w'^]|\.\w|-\w| ?[=+*/<>≈] ?\S|\()"
    r"|([a-z])(?=[)\]](?![\w(])|[.,\"' ]*$))"
)
_ANOTHER_LETTER = re.compile(
    r"[)\]\"' ]*(?:,|/|&|,? ?(?:and|or))\s*(?i:option )?\(?(?:[B-HJ-Z]\b|[AI]\b(?! [a-z])|[a-z]\))"
    r"(?! ?[=+'] ?| (?:is|are)\b)"
)
_VERDICT = re.compile(r"(?i)\W*(yes|no)(?=\s*$|\s*[^\w\s/]| (?:because|since|as|the|it|they)\b)")


def named_letters(span: str) -> list[str]:
    """The letter that the span opens with, and a second if it hedges, as in "B or C"."""
    text = normalise(span)
    if not (letter := _LETTER.match(text)):
        return []
    another = _ANOTHER_LETTER.match(text, letter.end())
    second = re.findall("[A-Z]", another[0].upper())[-1:] if another else []
    return [(letter[1] or letter[2]).upper(), *second]


def named_verdict(span: str) -> bool | None:
    text = normalise(span)
    verdict = _VERDICT.match(text)
    if not verdict or re.match(
        r"(?i)\W*(?:or\W+)?(?:verdict\W*)?(?:yes|no)\W*$", text[verdict.end() :]
    ):
        return None
    return verdict[1].lower() == "yes"
