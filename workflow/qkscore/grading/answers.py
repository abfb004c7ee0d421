"""The first stage: the span that a reply gives as its answer. None is ever guessed."""

import re
from typing import NamedTuple

from qkscore.grading.choices import named_letters, named_verdict
from qkscore.grading.marks import CHOICE, VERDICT, Mark, marks
from qkscore.grading.markup import MAX_SPAN, TEXT_COMMAND
from qkscore.grading.normalisation import without_styles
from qkscore.grading.operands import with_whole_boxes
from qkscore.grading.sentences import first_clause, is_conclusion, is_name, sentences
from qkscore.grading.statements import (
    asserts_nothing,
    last_statement,
    opening_amount,
    stated_answer,
)

_THINKING = re.compile(r"<think>|\[THINK\]|<\|begin_of_thought\|>")
_THOUGHT = re.compile(r"</think(?:ing)?>|\[/THINK\]|<\|end_of_thought\|>")
_RUN_ON = re.compile(
    r"(?:\n[#* \t]*|(?<=[.}$]) ?)"
    r"(?:(?:Question|Problem|Q|Human|User|Next (?:problem|question))(?: ?\d+)?\**:|\[Question\]"
    r"|(?:Question|Problem) \d+\**(?=\n)"
    r"|Solve the (?:following|last) problem|Think logically and select"
    r"|The following are multiple choice)"
    r"|<\|(?:im_end|eot_id|endoftext|end)\|>|</s>|<end_of_turn>"
)
_OPTION = re.compile(r"\W*[A-Z][.)]\W* ")
_LISTED_OPTIONS = re.compile(r"\b\(?A[.)] [^\n]*\n\W*B[.)] ")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_RESTATEMENT = 600  # characters after a heading, in which a problem is posed and begun
_BOXED_PROSE = re.compile(rf"{TEXT_COMMAND}\{{ ?[A-Z][a-z]+(?::| [a-z])")
# A sentence that sets out to solve, after which "Problem:" restates the problem that was asked.
_PREAMBLE = re.compile(
    r"(?i)\b(?:let['’]?s|let us|let me|I['’]ll|I will|we need|given|steps?)\b|:\W*$"
)
# What follows "the answer is" when the reply speaks about its answer, and does not give it.
_REMARK = re.compile(
    r"(?i)\W*(?:as|in|to|that|given|shown|below|based|obtained|found|let|correct|right|wrong"
    r"|incorrect|clear|unclear|unknown|consistent|reasonable|indeed|\[?(?:your |insert )?answer)\b"
    r"|```|[\W_]*$"
)


class Stated(NamedTuple):
    reasoning: str  # the text up to where its answer is announced
    letter: str | None


def after_thinking(text: str) -> str:
    """What follows a thinking model's reasoning; nothing, if it never stopped thinking."""
    return text[_visible(text)]


def without_run_on(text: str, lettered: bool = False) -> str:
    """The text up to where a model that has answered goes on to a problem of its own.

    Where options are `lettered`, to name one is to answer, and a new list of them is a problem.
    """
    visible = _visible(text)
    start = visible.start
    for heading in _RUN_ON.finditer(text, visible.start, visible.stop):
        before = text[start : heading.start()]
        after = text[heading.end() : heading.end() + _RESTATEMENT]
        posed = text[visible.start : heading.start()].strip() and _LISTED_OPTIONS.search(after)
        if _has_answered(before, after) or (lettered and (posed or _naming_letters(before))):
            return text[: heading.start()].rstrip()
        start = heading.start()
    return text


def without_echo(text: str, request: str) -> str:
    """Less its opening, as far as that repeats the request, whose examples have answers."""
    asked = {words for words in map(_words, request.splitlines()) if len(words) > 2}
    visible = _visible(text)
    lines, echoed = text[visible].splitlines(keepends=True), 0
    for number, line in enumerate(lines):
        if _words(line) in asked:
            echoed = number + 1
        elif _marked_answer(line):
            break
    return text[: visible.start] + "".join(lines[echoed:]) + text[visible.stop :]


def _words(line: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", line))


def own_reply(text: str, truncated: bool, lettered: bool = False) -> tuple[str, bool]:
    """The text without any run-on, and whether that much was cut off."""
    own = without_run_on(text, lettered)
    return own, truncated and own == text


def final_answer(text: str, truncated: bool = False) -> str | None:
    """The last answer that the reply marks or, if it marks none, that of its last statement."""
    own, cut_off = own_reply(text, truncated)
    return None if cut_off else _answer(with_whole_boxes(after_thinking(own)))


def reference_answer(reference: str) -> str:
    """The reference itself or, if it is a worked solution, the answer that it marks."""
    return _marked_answer(reference) or reference


def stated_letter(text: str, letters: str) -> Stated:
    """The last option that the reply names as its answer, if it is one of `letters`."""
    own = without_run_on(text, lettered=True)
    visible = _visible(own)
    naming = _naming_letters(own[visible])
    if not naming:
        return Stated(own.strip(), None)
    letter, *others = named_letters(naming[-1].span)
    # A box may stand within its announcement, and then the reasoning ends before both.
    start = next(mark.start for mark in naming if mark.end > naming[-1].start)
    return Stated(
        own[: visible.start + start].strip(), letter if letter in letters and not others else None
    )


def stated_verdict(text: str) -> bool | None:
    """A judge's last yes or no. One inside quotation marks repeats the instruction."""
    visible = after_thinking(text).strip()
    for mark in reversed(_choices(visible, VERDICT)):
        quoted = re.search(r"(?:\w:? [\"'“‘`]|\bor )\**$", visible[: mark.start][-20:])
        if not quoted and (verdict := named_verdict(mark.span)) is not None:
            return verdict
    return named_verdict(visible) if len(list(sentences(visible))) == 1 else None


def _visible(text: str) -> slice:
    start = max((thought.end() for thought in _THOUGHT.finditer(text)), default=0)
    thinking = _THINKING.search(text, start)
    return slice(start, thinking.start() if thinking else len(text))


def _has_answered(text: str, after: str) -> bool:
    """Numbers that are only stated, and are all used in what comes after, were the givens."""
    if _marked_answer(text):
        return True
    if not (statement := last_statement(text)) or _PREAMBLE.search(statement):
        return False
    numbers = set(_NUMBER.findall(text))
    return is_conclusion(statement) or not numbers or not numbers <= set(_NUMBER.findall(after))


def _naming_letters(text: str) -> list[Mark]:
    """The marks that name a letter. One that heads the list of options names none."""
    listing = [found.start() for found in _LISTED_OPTIONS.finditer(text)]
    return [
        mark
        for mark in _choices(text, CHOICE)
        if named_letters(mark.span) and not any(mark.start <= at < mark.end for at in listing)
    ]


def _choices(text: str, noun: str) -> list[Mark]:
    """The marks or, if there are none, a last line of one word, or a reply such as "B. iron"."""
    before, _, line = text.rstrip().rpartition("\n")
    alone = re.fullmatch(r"\W*[A-Za-z]+\W*", line) or (not before and _OPTION.match(line))
    found = marks(text, noun) or ([Mark("label", len(before), len(text), line)] if alone else [])
    return [_innermost(mark, noun) for mark in found]


def _innermost(mark: Mark, noun: str) -> Mark:
    """The mark with the span that it marks in turn, as `<answer>The answer is B</answer>` does."""
    inner = marks(mark.span, noun) if mark.enclosed else []
    return mark._replace(span=inner[-1].span) if inner else mark


def _answer(text: str) -> str | None:
    if marked := _marked_answer(text):
        return marked
    if statement := last_statement(text):
        return stated_answer(statement)
    words = re.sub(r"^\(?[A-Z][.)] ", "", text)  # after an option's letter
    is_bare = len(text) <= MAX_SPAN and is_name(words) and not asserts_nothing(text)
    return first_clause(text) if is_bare else None


def _marked_answer(text: str) -> str | None:
    """A later mark corrects an earlier one, unless it is prose that may only comment on it."""
    found = _without_reasoning_fields(marks(text), text)
    comment = None
    for mark in reversed(found):
        if not (answer := _span_answer(mark)):
            continue
        if mark.enclosed or opening_amount(mark.span):
            return answer
        if mark.kind == "label" and is_name(answer):
            return answer
        comment = comment or _conclusion(text[mark.end :]) or answer
        if mark.kind == "label" and not any(other.enclosed for other in found):
            break
    return comment


def _without_reasoning_fields(found: list[Mark], text: str) -> list[Mark]:
    """Only a box or a label after its object can correct an answer field."""
    fields = [mark for mark in found if mark.kind == "field"]
    if not fields:
        return found
    closing = re.compile(r"(?m)\}\s*$").search(text, fields[-1].end - 1)
    end = closing.start() if closing else len(text)
    return fields + [mark for mark in found if mark.start > end and mark.kind != "phrase"]


def _span_answer(mark: Mark) -> str | None:
    """The span itself or, where it is prose, the answer that it states."""
    span = mark.span
    if mark.kind == "box":
        return (_BOXED_PROSE.match(span) and _answer(without_styles(span))) or span
    if not mark.enclosed:
        return _phrase_answer(span) if len(span) <= MAX_SPAN else None
    if inner := _marked_answer(span):
        return inner
    if len(span) > MAX_SPAN or len(list(sentences(span))) > 1:
        return _answer(span) or span
    return _phrase_answer(span) if re.search(r"[a-z]{2} ", span) else span


def _phrase_answer(phrase: str) -> str | None:
    stated = opening_amount(phrase, approximate=True) or stated_answer(phrase)
    return stated or (None if _REMARK.match(phrase) else first_clause(phrase))


def _conclusion(text: str) -> str | None:
    """The amount that a text concludes with. "Answer:" may have opened the working before it."""
    statement = last_statement(text)
    return stated_answer(statement) if statement and is_conclusion(statement) else None
