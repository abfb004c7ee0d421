"""Where LaTeX's formulas, groups and brackets begin and end."""

import re

MAX_SPAN = 2000  # characters; nothing longer is read as mathematics

FORMULA = re.compile(
    rf"\$\$([^$]{{1,{MAX_SPAN}}})\$\$"
    rf"|(?<!\\)\\\[((?:(?!\\\[).){{1,{MAX_SPAN}}}?)\\\]"
    rf"|(?<!\\)\\\(((?:(?!\\\().){{1,{MAX_SPAN}}}?)\\\)"
    rf"|(\\begin\{{(?:(?!\\begin).){{1,{MAX_SPAN}}}?\\end\{{\w+\*?\}})"
    # Money opens and closes nothing, as in "$5 and $6".
    rf"|(?<!\\)\$(?![\d.,*]+ [a-z]{{2,}} )((?:\\\$|[^$\n]){{1,{MAX_SPAN}}}?)(?<!\\)\$(?!\d)",
    re.DOTALL,
)
TEXT_COMMAND = r"\\(?:text(?:bf|it|rm|tt|sf|normal)?|mbox|emph)"
FILLER = "∎"

_HIDDEN = re.compile(rf"{FORMULA.pattern}|{TEXT_COMMAND}\{{[^{{}}]*\}}", re.DOTALL)


def without_delimiters(text: str) -> str:
    return FORMULA.sub(lambda formula: formula[formula.lastindex or 0].strip(), text)


def masked(text: str) -> str:
    """The text with its LaTeX blacked out, so that a search finds only prose, at the same place."""
    return _HIDDEN.sub(lambda hidden: FILLER * len(hidden[0]), text)


def closing_braces(text: str, start: int = 0) -> dict[int, int]:
    """For the position of each opening brace that is closed, that of its partner."""
    opened, closing = [], {}
    for brace in re.compile(r"\\.|[{}]").finditer(text, start):
        if brace[0] == "{":
            opened.append(brace.start())
        elif brace[0] == "}" and opened:
            closing[opened.pop()] = brace.start()
    return closing


def outside_brackets(text: str) -> str:
    """The text with all inside its brackets blacked out. Any kind closes any, as in `[0, 1)`."""
    depth, shown = 0, []
    for character in text:
        depth -= character in ")]}⟩"
        shown.append(FILLER if depth > 0 else character)
        depth += character in "([{⟨"
    return "".join(shown)


def split(text: str, separator: str) -> tuple[list[str], list[str]]:
    """The parts between the matches of `separator` outside brackets, and those matches."""
    cuts = list(re.finditer(separator, outside_brackets(text)))
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(text)]
    parts = [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
    return parts, [cut[0].strip() for cut in cuts]
