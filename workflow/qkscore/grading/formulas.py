"""Parsing one formula, in LaTeX or plain text, into SymPy: all of it, or not at all.

The grammar is our own because the parser under Math-Verify changes values without a word: it reads
`2(3)` as 5, `A^T` as `A`, and decimals as floats.
"""

import operator
import re
from functools import cache

import sympy
from lark import Lark, LarkError, Token, Transformer, v_args
from sympy import Expr

from qkscore.grading.values import Unreadable
from qkscore.grading.vocabulary import FUNCTIONS

_GRAMMAR = rf"""
?sum: term | sum "+" term -> add | sum "-" term -> subtract
?term: signed | term "*" signed -> multiply | term "/" signed -> divide | term factor -> multiply
?signed: number | factor | "+" signed | "-" signed -> negate

// A factor may follow another with no sign between them. A bare number may not.
?factor: simple | bracketed | closed_call | open_call
?simple: atom
    | (number | atom) "^" exponent -> power
    | (number | simple) "!" -> factorial
    | number "°" -> degrees
?bracketed: group
    | (group | closed_call) "^" exponent -> power
    | group "!" -> factorial
?exponent: number | atom | group | "-" exponent -> negate

?group: "(" sum ")" | "[" sum "]"
?atom: symbol
    | "{{" sum "}}"
    | "⌊" sum "⌋" -> floor
    | "⌈" sum "⌉" -> ceiling
    | "\\frac" argument argument -> divide
    | "\\binom" argument argument -> binomial
    | "\\sqrt" ["[" sum "]"] radicand -> root
    | OF_MANY "(" sum ("," sum)+ ")" -> of_many
?argument: DIGIT -> number | SYMBOL -> symbol | "{{" sum "}}"
?radicand: number | atom | "(" sum ")"

closed_call: FUNCTION ["_" exponent] ["^" exponent] group -> call
open_call: FUNCTION ["_" exponent] ["^" exponent] operand -> call
?operand: number | simple | operand simple -> multiply

number: NUMBER | REPEATING -> repeating | MIXED -> mixed
symbol: SYMBOL

FUNCTION.2: /\\?(?:{FUNCTIONS})/
OF_MANY.2: /\\?(?:max|min|gcd|lcm)/
SYMBOL: /[a-zA-Zα-ωΑ-Ωħ∞](?:_(?:\w|\{{[^{{}}]+\}}))?'*/
DIGIT.3: /\d/
NUMBER: /(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?/
REPEATING.2: /\d*\.\d*\\(?:overline|bar) ?(?:\{{\d+\}}|\d)/
MIXED.2: /(?<![\^_\/])\d+(?: \d+\/\d+| ?\\frac ?(?:\{{\d+\}}|\d) ?(?:\{{\d+\}}|\d))/
%ignore " "
"""
# These would parse, but perhaps not as they are meant.
_MISLEADING = re.compile(
    r"[a-zA-Z]{4}|[a-zA-Z]{2} [a-zA-Z]{2}|[a-zA-Z] [a-zA-Z]{3}"  # words
    r"|[fgA-ZΓΘΩζφ]'*\(|!!"  # a function that we don't know, or a double factorial
    r"|/ ?(?:[\d.]+|[^\W\d_])[a-zA-Zα-ω(#]"  # 1/2π
    r"|[a-zA-Z]\d+\^\{?\d|(?<![\d._])0\^|\d\^0(?![\d.])"  # v0^2, a sum's 0^n, and 30^0 for 30°
    r"|\d ?/ ?[\d.]+ ?/ ?[\d.]"  # a date, or three figures
    r"|\d ?\(\d+ ?/ ?\d+\)(?! ?\^)"  # 2(1/2), which may be a mixed number
)
_OPEN_ARGUMENT = re.compile(rf"(?:{FUNCTIONS}) ?\d[\w.]* ?\* ?\d+[^\W\d]")  # sin 2π * 50t
_KNOWN_WORD = re.compile(rf"\\[a-zA-Z]+|{FUNCTIONS}|_\{{[^{{}}]*\}}")
_CONSTANTS = {"π": sympy.pi, "e": sympy.E, "i": sympy.I, "∞": sympy.oo}
_SYMPY_NAMES = {"ln": "log", "abs": "Abs", "ceil": "ceiling"}


def parse_formula(text: str) -> Expr:
    """The value of a normalised formula. Decimals are exact."""
    if _MISLEADING.search(_KNOWN_WORD.sub("#", text)) or _OPEN_ARGUMENT.search(text):
        raise Unreadable(text)
    try:
        return _ToSympy().transform(parser().parse(re.sub(r"\|([^|]+)\|", r" abs(\1)", text)))
    except LarkError as error:
        raise Unreadable(text) from error


@cache
def parser() -> Lark:
    return Lark(_GRAMMAR, start="sum", parser="lalr")


@v_args(inline=True)
class _ToSympy(Transformer):
    add = staticmethod(operator.add)
    subtract = staticmethod(operator.sub)
    multiply = staticmethod(operator.mul)
    divide = staticmethod(operator.truediv)
    negate = staticmethod(operator.neg)
    power = staticmethod(operator.pow)

    def factorial(self, value: Expr) -> Expr:
        return sympy.factorial(value)

    def binomial(self, top: Expr, bottom: Expr) -> Expr:
        return sympy.binomial(top, bottom)

    def floor(self, value: Expr) -> Expr:
        return sympy.floor(value)

    def ceiling(self, value: Expr) -> Expr:
        return sympy.ceiling(value)

    def degrees(self, angle: Expr) -> Expr:
        return angle * sympy.pi / 180

    def number(self, digits: Token) -> Expr:
        return sympy.Rational(str(digits))

    def repeating(self, decimal: Token) -> Expr:
        start, period = re.findall(r"[\d.]+", decimal)
        places = len(start.partition(".")[2])
        tail = sympy.Rational(int(period), (10 ** len(period) - 1) * 10**places)
        return sympy.Rational(f"0{start}0") + tail

    def mixed(self, number: Token) -> Expr:
        braced = re.sub(r"(?<=frac) ?(\d)", r"{\1}", number)
        whole, top, bottom = map(int, re.findall(r"\d+", braced))
        if top >= bottom:  # as in 2\frac{3}{2}, which may as well be a product
            raise Unreadable(number)
        return whole + sympy.Rational(top, bottom)

    def symbol(self, name: Token) -> Expr:
        return _CONSTANTS.get(name) or sympy.Symbol(re.sub("[{} ]", "", name))

    def root(self, index: Expr | None, radicand: Expr) -> Expr:
        if index is not None and index.is_odd and radicand.is_negative:
            return -sympy.root(-radicand, index)
        return sympy.root(radicand, 2 if index is None else index)

    def of_many(self, token: Token, *values: Expr) -> Expr:
        """`igcd` and `ilcm` refuse all but integers, where `gcd` would make 1 of two variables."""
        functions = {"max": sympy.Max, "min": sympy.Min, "gcd": sympy.igcd, "lcm": sympy.ilcm}
        return sympy.sympify(functions[token.lstrip("\\")](*values))

    def call(self, token: Token, base: Expr | None, power: Expr | None, operand: Expr) -> Expr:
        name = token.lstrip("\\")
        if power == -1:
            name, power = f"arc{name}", None
        function = getattr(sympy, _SYMPY_NAMES.get(name, name.replace("arc", "a")))
        value = function(operand) if base is None else function(operand, base)
        return value if power is None else value**power
