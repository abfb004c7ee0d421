"""A box that is only an operand, as in `-\\boxed{72}`, does not hold the value that is asserted."""

import re

from qkscore.grading.marks import single_boxes
from qkscore.grading.markup import FILLER, FORMULA, MAX_SPAN, outside_brackets

_OPERATOR = r"[-−+/^±×]|\\(?:pm|cdot|times|div|cup|cap)\b"
_BEFORE = re.compile(rf"(?:{_OPERATOR}|\d|(?:[\^}}]|frac|sqrt)\{{) *(?:\\?\$)?\Z")
_AFTER = re.compile(rf" *(?:(?:{_OPERATOR})(?![a-z]{{2}})|\\(?:pi|sqrt|[dt]?frac)|[a-zπ](?![a-z]))")
_SIDE_END = re.compile(
    rf"[=<>≈,;:&]|\.(?!\d)|\*\*|\\\\|\\(?:begin|end|text\w*|mbox|pmod)\s*\{{{FILLER}*\}}"
    r"|\\(?:approx|equiv|in|[lg]eq?|to|implies|iff|\w*arrow|q?quad|therefore)\b"
)


def with_whole_boxes(text: str) -> str:
    """The text with a box around each side of an equation that has a box for an operand."""
    pieces, done = [], 0
    for box in single_boxes(text):
        start = text.index("\\", box.start + 2 * text.startswith((r"\(", r"\["), box.start))
        is_operand = _BEFORE.search(text[max(0, start - 20) : start]) or _AFTER.match(text, box.end)
        if start >= done and is_operand:
            left, right = _side(text, start, box.end)
            if left >= done and text[left:right].strip(" \n$") != text[start : box.end]:
                pieces += [text[done:left], rf"\boxed{{{text[left:right]}}}"]
                done = right
    return "".join(pieces) + text[done:]


def _side(text: str, start: int, end: int) -> tuple[int, int]:
    """How far the expression around this part of the text reaches."""
    left, right = _formula(text, start, end)
    cuts = list(_SIDE_END.finditer(outside_brackets(text[left:right])))
    return (
        max((left + cut.end() for cut in cuts if left + cut.end() <= start), default=left),
        min((left + cut.start() for cut in cuts if left + cut.start() >= end), default=right),
    )


def _formula(text: str, start: int, end: int) -> tuple[int, int]:
    """The formula around this part of the text or, if there is none, what touches it."""
    paragraph = max(0, start - MAX_SPAN, text.rfind("\n\n", 0, start))
    for formula in FORMULA.finditer(text, paragraph, end + MAX_SPAN):
        if formula.start() <= start and end <= formula.end():
            return formula.span(formula.lastindex or 0)
    before, after = text[paragraph:start], text[end : end + MAX_SPAN]
    return start - len(re.split(r"\s", before)[-1]), end + len(re.split(r"\s", after)[0])
