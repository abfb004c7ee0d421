"""Finding the answer that a text ends on. Where there is none, none is guessed."""

import re
from typing import NamedTuple

NUMBER = r"-?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:/\d+)?"

_ANNOUNCEMENT = (
    r"(?i:(?:\b(?:the|my) )?(?:(?:final|correct|best|right) )?\banswer\**(?: is\b\**:?|:))"
)
_LETTER = re.compile(
    rf"(?:\**{_ANNOUNCEMENT}|\$*\\boxed\{{)(?:[\s*_$(\[]|\\[(\[]|\\\w+\{{|(?i:option ))*"
    # "A" and "I" are also words, and "B or C" is no answer.
    r"(?![AI] (?!because|since|and\b|as\b|is\b|which)[a-z])([A-Z])(?![\w'’]|\)? or \(?[A-Z]\b)"
)
_FINAL = re.compile(
    rf"(?:^#### (?=[-$\d.,/ ]+$|[$\\])|^A: |{_ANNOUNCEMENT})"
    # Looked at and not consumed, since it may hold another announcement.
    r"(?=[\s*]*(\\\[[\s\S]{1,2000}?\\\]|\$\$[^$]+\$\$|.+))",
    re.MULTILINE,
)
_RUN_ON = re.compile(r"\n\s*(?:(?:Question|Problem|Q):|Solve the following problem)")
_MATHS = re.compile(
    r"\$\$([^$]+)\$\$|\$(?!\s)([^$\n]*[^$\s])\$(?!\d)|\\[(\[]([\s\S]{1,2000}?)\\[)\]]"
)
_PROSE = re.compile(
    r"(?<![\\\w{])(?:(?!(?:sqrt|sin|cos|tan|log)\b)[A-Za-z]{3,}|(?i:it|is|so|we|he|of|to|in)\b)"
)
_ASIDE = re.compile(r"\b(?:from|for|in|on|after|over|per|among|with) \$?[\d.,]+")
_WHOLE_NUMBER = re.compile(rf"(?<![\w.)]){NUMBER}")


class Stated(NamedTuple):
    reasoning: str  # the text up to where its answer is announced
    letter: str | None


def after_thinking(text: str) -> str:
    """What follows a thinking model's reasoning; nothing, if it never stopped thinking."""
    return text.rpartition("</think>")[2].partition("<think>")[0]


def stated_letter(text: str, letters: str) -> Stated:
    matches = list(_LETTER.finditer(after_thinking(text)))
    if not matches:
        return Stated(text.strip(), None)
    thought, end, _ = text.rpartition("</think>")
    last = matches[-1]
    return Stated(
        text[: len(thought + end) + last.start()].strip(), last[1] if last[1] in letters else None
    )


def without_run_on(text: str) -> str:
    """The text up to where a model that has answered goes on to a problem of its own."""
    visible = after_thinking(text)
    for run_on in _RUN_ON.finditer(visible):
        if _explicit(visible[: run_on.start()]):
            return text[: text.rindex(visible) + run_on.start()].rstrip()
    return text


def final_answer(text: str, truncated: bool = False) -> str | None:
    """The last boxed or announced answer, or failing those the last piece of mathematics."""
    own = without_run_on(text)
    if truncated and own == text:
        return None
    visible = after_thinking(own)
    return _explicit(visible) or _last_mathematics(visible)


def _last_mathematics(text: str) -> str | None:
    """A last line of bare mathematics, or else whichever is later: a formula or a number."""
    line = text.strip().rpartition("\n")[2]
    if not _PROSE.search(line) and re.search(r"\d|\\[a-z]|\w ?[-+] ?\w", line):
        return tidy(line)
    formula = next(reversed(list(_MATHS.finditer(text))), None)
    numbers = _numbers(text[formula.end() if formula else 0 :])
    return numbers[-1] if numbers else tidy(formula[0]) if formula else None


def _explicit(text: str) -> str | None:
    """Words count only if there is no other answer, as "I hope the answer is clear" may follow."""
    box = text.rfind("\\boxed")
    announced = [tidy(match[1]) for match in _FINAL.finditer(text, box + 1)]
    boxed = _braced(text[box + len("\\boxed") :]) if box >= 0 else None
    formulas = [phrase for phrase in announced if phrase and not _PROSE.search(phrase)]
    return next(filter(None, [*formulas[-1:], boxed, *announced[-1:]]), None)


def _braced(text: str) -> str | None:
    depth = 0
    for match in re.finditer(r"\\.|[{}]", text):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0 and match[0] == "}":
            return text[text.index("{") + 1 : match.start()].strip() or None
    return None


def _numbers(text: str) -> list[str]:
    return _WHOLE_NUMBER.findall(text.replace("-$", "-").replace("−", "-"))


def tidy(phrase: str) -> str:
    """An announced answer without the sentence around it."""
    phrase = re.split(r"(?<=[^\s.])\.\s+[A-Z]", phrase.replace("**", ""))[0].strip().rstrip(". ")
    if maths := _MATHS.search(phrase):
        phrase = (maths[1] or maths[2] or maths[3]).strip().rstrip(".")
    if re.fullmatch(r"[-+*/x×÷()\d\s.,$]*\d[\s)]*=[^=]+", phrase):  # a sum and its result
        phrase = phrase.rpartition("=")[2].strip()
    numbers = _numbers(phrase)
    if numbers and _PROSE.search(phrase) and not maths and not re.search(r"\\[a-z]", phrase):
        numbers = _numbers(_ASIDE.sub("", phrase)) or numbers
        return numbers[0 if re.match(r"-?\\?\$?-?[\d.]", phrase) else -1]
    return phrase
