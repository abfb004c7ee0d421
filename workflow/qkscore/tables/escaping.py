"""Text as LaTeX and as Markdown, such that it reads as it was written."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

_RESERVED = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\UseTextSymbol{T1}{\textquotedbl}",
    "[": "{[}",
    "*": "{*}",
}
_LIGATURE = re.compile(r"([-',])(?=\1)")  # these, doubled, would become another character
_SYMBOLS = {"±": r"\ensuremath{\pm}", "−": r"\ensuremath{-}", "–": r"\textendash{}"}
# What pdflatex sets with no further package: in its T1 fonts, as mathematics, and as it is.
_IN_T1 = re.compile("[«»‹›‚„ÐðÞþĄąĐđĘęĮįŊŋŲųǪǫ]")
_AS_MATH = re.compile("[Α-ΡΣ-ω≤≥≠≈∞∈∑∧∨∀∃⇒↔⊤⊥]")
_AS_IT_IS = re.compile("[\xa0-ĥĨ-ķĹ-ľŁ-ňŊ-ťŨ-žǄ-ǔȘ-țḍḥḷṃṅṇṛṣṭẞỲỳ‐-‖‘’“”†-•…‰€™←-↓]")
_MARKUP = re.compile(r"[\\`*_|<&\[~$@]|:(?=\S)|(?<=www)\.|^[#>+=-](?!\d)")


def tex(text: object) -> str:
    escaped = "".join(_RESERVED.get(character, character) for character in _one_line(text))
    return tex_characters(_LIGATURE.sub(r"\1{}", escaped))


def tex_characters(source: str) -> str:
    """LaTeX source in which no character stops pdflatex."""
    composed = unicodedata.normalize("NFC", source)
    return "".join(c if c.isascii() else _beyond_ascii(c) for c in composed)


def markdown(text: object) -> str:
    """Also against the links, emoji and mathematics that GitHub finds in plain text."""
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))


def _one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", str(text))


def _beyond_ascii(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if _IN_T1.match(character):
        native = rf"{{\fontencoding{{T1}}\selectfont {character}}}"
    elif _AS_MATH.match(character):
        return str(unicode_to_latex(character))
    elif _AS_IT_IS.match(character):
        return character
    else:
        native = f"U+{ord(character):04X}"
    return rf"\ifdefined\Umathchar {character}\else {native}\fi{{}}"  # XeTeX and LuaTeX have it
