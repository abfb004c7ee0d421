"""Lists and objects as Python and NumPy print them, which is how pandas puts them in a cell."""

import json
import re
from ast import literal_eval
from functools import lru_cache

_ESCAPE = r"""\\(?:[\\'nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})"""
_TOKEN = re.compile(
    rf"""(?P<text> '(?:[^'\\\n]|{_ESCAPE})*+' | "(?:[^"\\\n]|{_ESCAPE})*+" )
    | (?P<wrapping> array\( | np\.(?:float\d+|u?int\d+|str_)\( | (?:,\s+dtype=[\w<']+)?\) )
    | (?P<number> -?\d+(?:\.\d*)?(?:e[+-]\d+)? )
    | (?P<space> \s+ )
    | [\w.]+ | .""",
    re.VERBOSE,
)
_WORDS = {"True": "true", "False": "false", "None": "null", "nan": "null"}
_WORDS |= {"np.True_": "true", "np.False_": "false"}


@lru_cache(maxsize=8)  # a row's mappings and checks each open its cells
def as_json(cell: str) -> str:
    """What they would not print, such as the dots of a shortened array, stays as no valid JSON."""
    cell = re.sub(r"(?s)^\((.*,.*)\)$", r"[\1]", cell.strip())  # a tuple
    tokens: list[str] = []
    depth, spaced, separators = 0, False, set()
    for found in _TOKEN.finditer(cell):
        if found.lastgroup in ("space", "wrapping"):
            spaced |= found.lastgroup == "space"
            continue
        token = _in_json(found)
        if token == ":" and tokens and tokens[-1].isdecimal():
            tokens[-1] = f'"{tokens[-1]}"'
        if depth == 1 and token == ",":
            separators.add(",")
        elif depth == 1 and tokens[-1] not in "[{,:" and token not in "]}:":
            separators.add(" " if spaced else "")
            tokens.append(",")
        depth, spaced = depth + (token in "[{") - (token in "]}"), False
        tokens.append(token)
    if separators not in (set(), {","}, {" "}):
        raise ValueError("a comma may be missing")
    return " ".join(tokens)


def _in_json(token: re.Match[str]) -> str:
    if token.lastgroup == "text":
        return json.dumps(literal_eval(token[0]))
    if token.lastgroup == "number":
        padded = "e" in token[0] or token[0].endswith(".")  # to be like the array's others
        return str(float(token[0])).removesuffix(".0") if padded else token[0]
    return _WORDS.get(token[0], token[0])
