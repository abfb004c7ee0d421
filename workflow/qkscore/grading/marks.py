"""The places where a reply marks something as its answer: boxes, tags, fields, announcements."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from qkscore.grading.markup import FORMULA, MAX_SPAN, closing_braces, masked
from qkscore.grading.sentences import sentences

ANSWER = "(?:answer|(?<=correct )(?:option|choice))"
CHOICE = "(?:answer|option|choice|closest(?: one)?)"
VERDICT = "(?:verdict|answer)"

_BOX = re.compile(r"(?:\$\$?|\\[(\[] ?)?\\\\?(?:boxed|fbox|framebox)\s*(?:\{|([^\s${}]+))")
# Between the boxes of one answer stand signs and names alone, or a short clause with a conjunction.
_NO_WORDS = re.compile(r"(?:\\[a-zA-Z]+|[^\W\d_](?![^\W\d_])|_\{?\d|(?!\n\n)[\W_]|(?<=\n)\d\.)*+")
_CONJUNCTION = re.compile(r"\b(?:and|or)\b")
_NEW_THOUGHT = re.compile(
    r"(?i)[.!?]\s|\n\n|\b(?:so|thus|hence|then|therefore|wait|rather|actually|answer)\b"
)
_MAX_GAP = 60

_FIELD_VALUE = (
    r'["“](?P<double>(?:\\.|[^"”\\])*+)(?:["”]|\Z)'
    r"|'(?P<single>(?:\\.|[^'\\\n])*+)'"
    r"|\[(?P<list>[^\[\]]*+)\]"
    r"|(?P<number>-?[\d.]++)(?= *(?:\\[}\\]|//|#))"  # before a comment or LaTeX's brace
    r"|(?P<bare>[^\s\"'{](?:(?!':)[^\n\"])*+)"
)
# Models write both "\\frac" and "\frac", which a JSON parser would read as a form feed.
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([\"'/]|\\(?! ))|n(?![a-z]))")

_QUALIFIER = r"(?:(?:the|my|our) )?(?:(?:final|correct|best|right|exact|closest) )*"
_COPULA = r"(?:is|are|(?:would|should|must|will) be)\b(?:,? (?:therefore|thus|then|indeed)\b,?)?"
# What stands before an answer that the reply only supposes, or that is not its own.
_NOT_ASSERTED = re.compile(
    r"(?i)\b(?:if|whether|hope|suppose|assume|unless|(?:check|verify|find|get)(?:ing)?"
    r"|incorrect|wrong|reference|student['’]s) (?:this |that |your )?$"
)
_CLAUSE_START = re.compile(r"(?i)(?:\A|\n|[.,:] |\b(?:so|thus|hence|therefore|that) )$")
_WINDOW = MAX_SPAN + 100  # so that a span which is too long is seen to be
_LEAD = re.compile(r"(?:[\s:：]|[*_]{1,3}(?=[\s:：]))*")
_BLOCK = re.compile(
    r"```\w*\n(?P<fenced>[^\n]*)\n?```|(?P<listed>(?:[-*•] [^\n]+(?:\n *|$)){2,})", re.DOTALL
)


class Mark(NamedTuple):
    kind: Literal["box", "tag", "field", "label", "phrase"]  # "Answer: 5"; "the answer is 5"
    start: int
    end: int
    span: str

    @property
    def enclosed(self) -> bool:
        """Whether the reply itself says where the span ends."""
        return self.kind in ("box", "tag", "field")


def marks(text: str, noun: str = ANSWER) -> list[Mark]:
    """The marks in order, without those inside a box, tag or field.

    `noun` is a pattern for what the reply calls the thing that it gives.
    """
    found = [
        *_boxes(text),
        *_tags(text, noun),
        *_fields(text, noun),
        *_announcements(text, noun),
        *_afterthoughts(text, noun),
    ]
    outermost: list[Mark] = []
    enclosed_to = 0
    for mark in sorted(found, key=lambda mark: mark.start):
        if mark.span.strip("_. \n") and mark.start >= enclosed_to:
            outermost.append(mark)
            enclosed_to = mark.end if mark.enclosed else 0
    return outermost


def _first_line_with(cue: str, text: str) -> int:
    """Where to start a search, which spares a slow pattern most of a long reply."""
    found = re.search(cue, text, re.IGNORECASE)
    return text.rfind("\n", 0, found.start()) + 1 if found else len(text)


def _boxes(text: str) -> list[Mark]:
    """Boxes, of which those that follow each other in a list are one."""
    boxes: list[Mark] = []
    for box in single_boxes(text):
        gap = text[boxes[-1].end : box.start] if boxes else None
        if gap is None or not _continues_list(gap):
            boxes.append(box)
        elif box.span != (last := boxes[-1]).span and len(last.span) <= MAX_SPAN:
            link = " or " if re.search(r"\bor\b", gap) else ", "
            boxes[-1] = last._replace(end=box.end, span=last.span + link + box.span)
    return boxes


def single_boxes(text: str) -> Iterator[Mark]:
    start = _first_line_with("box", text)
    closing, end = closing_braces(text, start), 0
    for box in _BOX.finditer(text, start):
        if box.start() < end:
            continue
        if box[1]:
            yield Mark("box", box.start(), end := box.end(), box[1].rstrip(".,"))
        elif close := closing.get(box.end() - 1):
            span = text[box.end() : close].strip()
            if span and '":' not in span:  # or else the brace closes the JSON around the box
                yield Mark("box", box.start(), end := close + 1, span)


def _continues_list(gap: str) -> bool:
    if len(gap) > _MAX_GAP or _NEW_THOUGHT.search(gap):
        return False
    if _CONJUNCTION.search(gap):
        return True
    return bool(_NO_WORDS.fullmatch(gap) and re.search(r"[,;\n]|quad", gap))


def _tags(text: str, noun: str) -> Iterator[Mark]:
    name = rf"(?:final[_ ]?)?{noun}"
    pattern = rf"(?is)(?:<{name}>|<\|begin_of_box\|>)((?:(?!</?{name}>|<\|).)*+)(?:<[/|][^>]*>|\Z)"
    for tag in re.finditer(pattern, text):
        yield Mark("tag", tag.start(), tag.end(), tag[1].strip())


def _fields(text: str, noun: str) -> Iterator[Mark]:
    """Fields of JSON, found without parsing what is around them, which is often broken."""
    key = rf"[\"'“](?:final[_ ]?|correct[_ ]?)?{noun}[\"'”]|(?<!\w)\{{ ?{noun}"
    for field in re.finditer(rf"(?is)(?:{key})\s*:\s*(?:{_FIELD_VALUE})", text):
        value = field[field.lastgroup or 0]
        if field.lastgroup == "list":
            value = "[" + value.replace('"', "") + "]"
        elif field.lastgroup == "bare":
            value = value[: closing_braces("{" + value + "}").get(0, 1) - 1].rstrip(", `")
        yield Mark("field", field.start(), field.end(), _ESCAPE.sub(_unescaped, value).strip())


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16)).encode(errors="replace").decode()
    return escape[2] or "\n"


def _announcements(text: str, noun: str) -> Iterator[Mark]:
    name = rf"(?<![^\W_]){_QUALIFIER}{noun}s?"
    pattern = (
        rf"(?im)(?P<label>[*_]{{0,3}}{name}[*_]{{0,3}} ?[:：=]"
        rf"|^[#* ]{{0,9}}{name}[* ]*$"
        r"|答案[是为:：]"
        r"|^#### ?(?=[-$\\]|[\d.,/]+ *$|\d[\d,]*(?:\.\d+)? [a-z]+\.? *$)"  # as GSM8K's solutions
        r"|^(?-i:A): (?!.*\nB: ))"
        rf"|\*{{0,3}}{name}(?: (?:to|for) (?:the|this|your) \w+| here)?\*{{0,3}} {_COPULA}"
    )
    for found in re.compile(pattern).finditer(
        text, _first_line_with(f"{noun}|答案|####|A: ", text)
    ):
        if not _NOT_ASSERTED.search(text[max(0, found.start() - 20) : found.start()]):
            label = found["label"] or "final" in found[0].lower()
            span, length = _what_follows(text[found.end() : found.end() + _WINDOW])
            yield Mark("label" if label else "phrase", found.start(), found.end() + length, span)


def _what_follows(text: str) -> tuple[str, int]:
    """The block or sentence that opens the text, and where it ends."""
    start = len(text) - len(_LEAD.sub("", text, count=1))
    if block := _BLOCK.match(text, start):
        members = re.findall(r"[-*•] ([^\n]+)", block["listed"] or "")
        return (block["fenced"] or ", ".join(members)).strip(), block.end()
    sentence = next(sentences(text[start:]), "")
    end = start + len(sentence)
    if sentence.rstrip("*").endswith(":") and FORMULA.match(rest := text[end:].lstrip()):
        sentence += " " + next(sentences(rest))
    return sentence, end


def _afterthoughts(text: str, noun: str) -> Iterator[Mark]:
    """Announcements that come second, as in "so 12 is the answer" or "option B is correct"."""
    pattern = (
        rf"(?i)(?<!\S)(?:(?:option|choice) )?(\S+) is (?=the |my |our ){_QUALIFIER}{noun}\b"
        r"|\b(?:option|choice) (\S+) is (?:correct|right)\b"
    )
    if not re.search(rf" is (?:correct|right|{_QUALIFIER}{noun})", text):  # saves masking it
        return
    for found in re.finditer(pattern, masked(text)):
        if _CLAUSE_START.search(text[max(0, found.start() - 20) : found.start()]):
            span = text[slice(*found.span(found.lastindex or 0))]
            if not re.fullmatch(r"[^\W\d_]{2,}", span):  # as in "this is the answer"
                yield Mark("phrase", found.start(), found.end(), span)
