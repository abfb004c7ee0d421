"""One spelling for what LaTeX, Markdown, Unicode and English write in many ways."""

import re
import unicodedata

from pylatexenc.latex2text import get_default_latex_context_db
from text_to_num import alpha2digit

from qkscore.grading.markup import TEXT_COMMAND, closing_braces, without_delimiters
from qkscore.grading.vocabulary import APPROXIMATELY, CARDINAL, SCALES

_MACROS = get_default_latex_context_db()
_STYLE = re.compile(
    rf"(?:{TEXT_COMMAND}|\\(?:math(?:rm|bf|it|sf|tt)|boldsymbol|bm|operatorname|underline"
    r"|boxed|fbox|ce|textcolor\{\w+\}))\s*\{"
)
_LOOKALIKES = str.maketrans(
    dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("“”", '"')
    | dict.fromkeys("‘’′", "'")
    | {"⩽": "≤", "⩾": "≥", "。": ".", "、": ",", "∖": "⧵", "〈": "⟨", "〉": "⟩"}
)
_SCRIPTS = {"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿⁱˣ": "^", "₀₁₂₃₄₅₆₇₈₉₊₋ₙ": "_"}
_THIN_SPACE = r"(?:,\\! ?|\{,\} ?|\\,|\\ |[ \u2009\u202f])"

# Each is a pattern and its replacement, and they apply in order.
_LATEX = [
    (r"(?<!\\)\\\\(?=[a-z]{2,}\b|[(){}])", r"\\"),  # escaped once too often
    (r"(?<=\d)\{,\}(?=\d)", "."),  # thousands are gone by now, so this is a decimal comma
    (r"\\(?:left|right|[bB]igg?[lr]?)(?![a-zA-Z])\.?|\\!", ""),
    (r"\\(?:(?:display|text)style|rm|bf|it|(?i:large|huge)|small)\b|\\[hv]?phantom\{\w*\}", ""),
    (r"\\color\{\w+\}|\\(?:begin|end)\{(?:align|equation|gather)\w*\*?\}|(?:\\\\\s*)?&(?==)", ""),
    (r"(?<!\\)\\(?:[,;: ]|$)|\\q?quad\b|(?<=[\d,{}])~|(?<=\w)~(?=\\)", " "),
    (r"\^\s*(?:\\circ\b|\{\s*\\circ\s*\})|\\(?:text)?degree\b|[º˚]", "°"),
    (r"(?<=\d)\^(?:o|\{o\})(?!\w)", "°"),
    (r"\\(?:[dtcs]|nice)(frac|binom)", r"\\\1"),
    (r"(?<=\\frac)\{([\d.]+)°\}(\{\d+\})", r"{\1}\2°"),
    (r"(?<=\\\\)\[[\d.]+ ?(?:pt|e[mx]|[mc]m)\]", ""),  # space between rows
    (r"\\[pb]?mod ?\{?(\d+)\}?", r" mod \1"),
    (r"\{([^{}]+)\\choose([^{}]+)\}", r"\\binom{\1}{\2}"),
    (r"\{([^{}]+)\\over\b([^{}]+)\}", r"\\frac{\1}{\2}"),
    (r"\\(?:[lr]?vert|mid)\b", "|"),
    (r"\\lbrace\b", r"\\{"),
    (r"\\rbrace\b", r"\\}"),
    (r"\\colon\b|\{:\}", ":"),
    (r"\\ne(?![a-zA-Z])", "≠"),
    (r"\\lt\b", "<"),
    (r"\\gt\b", ">"),
    (r"\\([%$])", r"\1"),
    (r"ℝ", r"\\mathbb{R}"),
]
_PLAIN_TEXT = [
    (r"(?<=[\w)}]) ?\*\* ?(?=[\w(-])", "^"),
    (r"(?<=\d)\^\{? ?(st|nd|rd|th)\b\}?", r"\1"),
    (r"\( ?(mod \d+)\)", r"\1"),
    (r"≡(?= ?-?\d+ mod \d+$)", "="),
    (r"<=", "≤"),
    (r">=", "≥"),
    (r"(?<= )!=", "≠"),
    (r"\+/-", "±"),
    (r"(?<![a-zA-Z\\])pi(?![a-zA-Z])", "π"),
    (r"(?i)\b(?:infinity|infty|inf)\b", "∞"),
    (r"√|(?<![a-zA-Z\\])sqrt", r"\\sqrt"),
    (r"log(2|10)(?=\()", r"log_\1"),
    (r"∛|\bcbrt", r"\\sqrt[3]"),
    (r"(?<=[)\]]) ?U ?(?=[(\[])", "∪"),
    (r"(?<=\d) (?:x|times) (?=\d)", "*"),
    (r"(?<=\d) (?:out of|over|divided by) (?=\d)", "/"),
    (r"^(?i:option|choice) (?=\(?[A-Z]\b)", ""),
    (r"(?<=\d) \(([a-z]{4,})\)$", r" \1"),  # a unit in brackets
    (r"(?i)^(?:negative|minus) (?=[$\d∞\\])", "-"),
    (r"(?i)(?<=[\d}]) ?per ?cent\b", "%"),
    (rf"(?i)(?:^|(?<=\bor ))(?:(?:{APPROXIMATELY}) |[≈~=] ?)(?=[-$\d\\])", ""),
]
_WRAPPED = re.compile(r"([*_`\"']+)(?P<inner>[^*_`\"']+|[^`\"']+?)\1")


def normalise(span: str) -> str:
    """The span on one line, with symbols in Unicode, numbers in figures, and no decoration."""
    text = re.sub(
        rf"(?<![\d.^_])(?<!frac )[1-9]\d{{0,2}}(?:{_THIN_SPACE}\d{{3}})+(?![\d/])",
        lambda number: re.sub(r"\D", "", number[0]),
        without_delimiters(span),
    )
    text = without_styles(_rewritten(text, _LATEX))
    text = _in_plain_characters(re.sub(r"\\[a-zA-Z]+", lambda macro: _symbol(macro[0]), text))
    text = _undecorated(" ".join(text.split()))
    return _rewritten(_in_figures(text), _PLAIN_TEXT)


def without_styles(text: str) -> str:
    """The text with each command that only changes a font, or draws a box, taken away."""
    closing, characters = closing_braces(text), list(text)
    for style in _STYLE.finditer(text):
        if close := closing.get(style.end() - 1):
            is_script = text[: style.start()].endswith(("_", "^"))
            characters[style.start() : style.end()] = [""] * len(style[0])
            characters[style.start()], characters[close] = "{}" if is_script else (" ", "")
    return "".join(characters).strip()


def _rewritten(text: str, rules: list[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _symbol(macro: str) -> str:
    """The character that a macro such as `\\pi` stands for. Any other macro stays."""
    spec = _MACROS.get_macro_spec(macro[1:])
    symbol = spec.simplify_repl if spec else None
    return (
        symbol if isinstance(symbol, str) and len(symbol) == 1 and not symbol.isascii() else macro
    )


def _in_plain_characters(text: str) -> str:
    """Unicode's compatibility form, which alone would turn `2³` into `23` and `1½` into `11/2`."""
    for characters, sign in _SCRIPTS.items():
        text = re.sub(f"[{characters}]+", rf"{sign}{{\g<0>}}", text)
    text = unicodedata.normalize("NFKC", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
    return re.sub("[\u200b-\u200d\ufe0f\ufeff]", "", text.translate(_LOOKALIKES))


def _undecorated(text: str) -> str:
    """Without the quotation marks, emphasis, emoji and full stop around it."""
    text = re.sub(r"(?<!\.)\.$", "", re.sub("[✀-➿☀-☺⭐🌀-🫿∎□■]", "", text).strip()).strip()
    wrapped = _WRAPPED.fullmatch(text)
    return _undecorated(wrapped["inner"]) if wrapped else text


def _in_figures(text: str) -> str:
    scale = rf"(?i)(?<=\d) ({'|'.join(SCALES)})\b"
    if re.match(rf"(?i)(?:negative |minus )?(?:{CARDINAL})\b", text):
        text = alpha2digit(re.sub(r"(?i)-(?=half|third|quarter|\w+ths?\b)", " ", text), "en", 0)
        text = re.sub(r"(?<=\d) (\d+)(?:rd|th)s?\b", r"/\1", text)
        text = re.sub(r"(?<=\d) (half|halves)\b", "/2", text)
    return re.sub(scale, lambda word: f"*{SCALES[word[1].lower()]}", text)
