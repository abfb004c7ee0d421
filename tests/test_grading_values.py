"""The second and third stages: what a span means, and which spans mean the same."""

from fractions import Fraction

import pytest

from qkscore.grading.comparison import same
from qkscore.grading.parsing import parse
from qkscore.grading.values import Unread

NUMBERS = [
    ("8400", ["8,400.0", "8{,}400", r"8\,400", r"8,\!400", "8 400", "8.4e3", "８４００"]),
    ("8400", ["8.4 thousand", "eight thousand four hundred", r"8.4\times10^{3}", "8.4 x 10^3"]),
    ("7/4", [r"\dfrac74", r"1\frac{3}{4}", "1 3/4", "1¾", "1.75", "1{,}75", r"{7 \over 4}"]),
    ("-6", ["−6", "–6", "negative six", "minus 6", "(-6)", r"\text{-6}", '"-6"', "**-6** ✅"]),
    ("-5/2", [r"-2\frac12", "-2 1/2", r"\color{red}{-2.5}"]),
    ("2/3", ["two thirds", "two-thirds", r"0.\overline{6}", r"\frac 23", "⅔", "2 out of 3"]),
    ("1/6", [r"0.1\overline{6}", r"\frac{1}{3!}", "6^-1", "6⁻¹"]),
    ("6", ["2(3)", "06", r"\binom{4}{2}", r"\log_2 64", "log2(64)", "|-6|", r"\lfloor6.5\rfloor"]),
    ("6", [r"-\sqrt[3]{-216}", "6 (2 × 3)", "6 or 12/2", "√36", r"12\sin 30^\circ", r"\approx 6"]),
    ("512", ["2**9", "2^9", "2⁹", "2^{3^2}", "2^(4+5)"]),
]
EQUAL = [
    (r"4\sqrt{3}", ["4√3", "4*sqrt(3)", r"\sqrt{48}", r"\frac{12}{\sqrt3}", r"4\sqrt 3 \text{ m}"]),
    (r"\frac{2\pi}{3}", ["2pi/3", "2π/3", r"\tfrac{2}{3}\pi", r"\cos^{-1}(-1/2)"]),
    (r"1 + \sqrt{2}", [r"\sqrt{3 + 2\sqrt{2}}", r"\frac{1}{\sqrt{2}-1}"]),
    ("e^2 - 1", ["exp(2) - 1", r"\mathrm{e}^{2}-1"]),
    ("3 - 4i", ["-4i+3", "(2-i)^2", r"3 - 4\mathrm{i}"]),
    ("x^2 - 9", ["(x-3)(x+3)", "x² − 9", "f(x) = x^2 - 9", "y = x**2 - 9"]),
    (r"\sin 2x", [r"2\sin x\cos x", "sin(2*x)"]),
    (r"\sqrt{ab}", [r"\sqrt{a}\sqrt{b}"]),
    (r"\frac{n(n+1)}{2}", [r"\binom{n+1}{2}"]),
    (r"n2^{n-1}", [r"\frac{n \cdot 2^n}{2}"]),
    ("0", [r"\sin^2 1 + \cos^2 1 - 1"]),
    ("[0, 3)", [r"\{x \mid 0 \le x < 3\}"]),
    ("2m", ["2 m", r"m \cdot 2"]),
    ("4", ["x = 4", r"\text{Area} = 4", "a + b = 4", "1 + 3 = 4", "4th", r"\{4\}", "(B) 4"]),
    ("4", ["4 pens", r"\$4.00", "4°", r"4\,\mathrm{cm}^2", "4kg", "4 m/s", "$4 per day", "4 pm"]),
    (r"\frac{1}{3}", [r"\frac13 \approx 0.33"]),
    ("x = 4", ["4", "x = 1 + 3 = 4", "4 = x"]),
    ("y = 3x + 1", ["3x + 1", "3x - y + 1 = 0", "2y = 6x + 2"]),
    ("x + y < 3", ["3 > y + x", "2x + 2y - 6 < 0"]),
    (r"40\%", ["40", "0.4", "2/5", "40 percent"]),
    (r"12\text{ cm}^2", ["12", "12 square centimeters", "12 cm²", "12 sq. cm"]),
    ("2 hours", ["2 hrs", "2 h", "two hours"]),
    (r"\$5", ["5 dollars", "5 USD"]),
    ("60 mph", ["60 miles per hour"]),
    (r"30^\circ", ["30 degrees", r"\angle A = 30^{\circ}"]),
    (r"7:15 \text{ p.m.}", ["7:15 PM", "07:15pm", "7:15"]),
    ("52_7", ["52_{7}", "52₇", "52 base 7", "52"]),
    ("H_2SO_4", ["H2SO4", "H₂SO₄", r"\mathrm{H_2SO_4}"]),
    ("-1, 3", ["3, -1", "3 and -1", "x = 3 or x = -1", r"1 \pm 2", r"\{3, -1\}", "x_1=-1, x_2=3"]),
    ("30,150", ["30150", "150, 30"]),
    ("(1, 2)", [r"\left( 1,2 \right)", "x = 1, y = 2", "(x, y) = (1, 2)", "1 < t < 2"]),
    ("(1,200)", ["(1, 200)"]),
    ("(1, 0), (-1, 0)", [r"(\pm 1, 0)"]),
    (r"[2, \infty)", [r"x \geq 2", "x >= 2", r"x \in [2, +\infty)", "[2, infinity)"]),
    (r"(-\infty,1) \cup (1,\infty)", [r"x \neq 1", "x > 1 or x < 1", "(1, ∞) U (-∞, 1)"]),
    (r"(-\infty, \infty)", [r"\mathbb{R}", "all real numbers"]),
    (r"\emptyset", [r"\varnothing", r"\{\}"]),
    (r"\begin{pmatrix} 1/2 \\ -3 \end{pmatrix}", ["(0.5, -3)", r"\langle \frac12, -3 \rangle"]),
    (
        r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}",
        [r"\begin{bmatrix}1&2\\3&4\\\end{bmatrix}", "[[1, 2], [3, 4]]"],
    ),
    (r"\text{(D)}", ["D", r"\textbf{(D)}\ 12"]),
    (r"\text{Maria}", ["maria", "MARIA"]),
    (r"\text{parabola}", ["a parabola"]),
    ("No", ["no"]),
    ("25_8", ["25_{(8)}"]),
    ("(1, 2)", ["y = 2, x = 1", "(1, 2)^T", r"\begin{Bmatrix} 1 \\[4pt] 2 \end{Bmatrix}"]),
    ("(1/3, 2/3)", [r"\frac{1}{3}\begin{pmatrix} 1 \\ 2 \end{pmatrix}"]),
    (r"(-\infty, 1) \cup (1, \infty)", [r"x \ne 1", r"\mathbb{R} \setminus \{1\}"]),
    ("6", [r"\gcd(12, 18)", r"\max(2, 6)", r"6^{\text{th}}", r"\textstyle\nicefrac{12}{2}"]),
    ("6", [r"x \equiv 6 \pmod{7}", "6^o", "30 / 5 = 6 cm"]),
    ("0", ["a + b = 2 - 2 = 0"]),
    (r"\frac{270}{7} \text{ degrees}", [r"\frac{270^\circ}{7}"]),
    ("y = 2x + 3", ["f(x) = 3 + 2x"]),
    ("4:30", ["4{:}30", r"4\colon 30"]),
    (r"\sum_{k=1}^{n} a_k", [r"\sum_{k = 1}^n a_{k}"]),
]
UNEQUAL = [
    ("5", ["-5", r"5\sqrt(2)", "5x", "5!", r"\pm 5", "5, 6", "5 or 6", "5 million", "5 squared"]),
    ("5", ["5 or more", "not 5", "x < 5", "5 1/2", "5 abc", "5 pi", "5i", "5:00", "2 3", "5^T"]),
    ("5", ["5 times pi", "5 repeating", "5 (or 6)", "10/1/2"]),
    ("0", ["2x + y = 0", "10^{-99}"]),
    (r"\frac{1}{3}", ["0.333", "0.3333333"]),
    (r"\frac{1}{7^{60}}", [r"\frac{1}{7^{61}}"]),
    ("10^{90}", ["10^{90} + 1"]),
    (r"\pi", ["3.14", "22/7"]),
    ("|x|", ["x", "-x"]),
    ("|x - y|", ["x - y", "y - x"]),
    ("|xy|", ["xy"]),
    (r"\lfloor n/4 \rfloor", [r"\lfloor n/5 \rfloor"]),
    ("x + 1", ["(x + 1) (x + 1)"]),
    ("2r", ["2R"]),
    ("f(x+y)", ["f(x) + f(y)"]),
    ("x = 4", ["y = 4", "x = 5"]),
    ("x + y = 4", ["4", "x - y = 4"]),
    ("x + y < 3", [r"x + y \le 3", "x + y > 3"]),
    ("6:20", ["3:10", "0.3"]),
    ("6:20 am", ["6:20 pm"]),
    ("10-20", ["30-40", "-10"]),
    ("23_5", ["23_7", "13"]),
    ("C2H4O2", ["C4H2O2"]),
    ("CO", ["Co", "OC"]),
    ("2 hours", ["2 weeks", "120 minutes"]),
    ("2 cm", ["2 cm^2", "2 mm"]),
    ("2 mW", ["2 MW"]),
    ("2 cats", ["2 dogs"]),
    (r"40\%", [r"0.4\%", r"4000\%"]),
    ("120,240", ["240,120"]),
    ("(1, 2)", ["(2, 1)", "[1, 2]", "(1, 2]", r"\{1, 2\}", "(1, 2, 3)", "y = 1, x = 2"]),
    ("1, 2", ["1 < x < 2", "1, 2, 2"]),
    ("3, 1, 2", ["1, 2, 3"]),
    ("4, -7, 9, -2", ["-7, -2, 4, 9"]),
    (r"y = \sum_n=0 x^n", [r"y = \sum_n=0 x^{2n}"]),
    ("v0^2", ["3v0^2"]),
    ("0.2, 0.8", ["0.8, 0.2"]),
    ("x = 1, y = 2", ["x = 2, y = 1", "2, 1"]),
    ("rises, falls", ["falls, rises"]),
    ("red and blue", ["red or blue"]),
    ("~P ∨ Q", ["P ∨ Q"]),
    ("1", [r"\gcd(m, n)"]),
    ("0", [r"\sin 2\pi \times 50t"]),
    (r"6 \pmod{7}", [r"6 \pmod{8}"]),
    ("1, 2, 3, 4", ["2, 1, 3, 4", "4, 3, 2, 1"]),
    ("[[1, 2], [3, 4]]", ["[[1, 2], [3, 4]]^T"]),
    ("PQ = MV", [r"PQ \equiv MV"]),
    ("listen", ["silent"]),
    (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}", [r"\begin{pmatrix}1&3\\2&4\end{pmatrix}"]),
]


@pytest.mark.parametrize(("span", "number"), [(s, n) for n, some in NUMBERS for s in some])
def test_numbers(span, number):
    assert parse(span).exact == Fraction(number)


@pytest.mark.parametrize(
    "span",
    ["3 +", "4 5", "1/0", "1/2π", "2 ft 3 in", r"3 \oplus 4", "(1, 2", "(" * 900, "9" * 5000],
)
def test_a_span_is_read_whole_or_not_at_all(span):
    assert isinstance(parse(span), Unread)


@pytest.mark.parametrize(("reference", "answer"), [(r, a) for r, some in EQUAL for a in some])
def test_equal(reference, answer):
    assert same(parse(reference), parse(answer))


@pytest.mark.parametrize(("reference", "answer"), [(r, a) for r, some in UNEQUAL for a in some])
def test_unequal(reference, answer):
    assert not same(parse(reference), parse(answer))
    assert same(parse(answer), parse(answer))
