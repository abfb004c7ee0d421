"""The three stages together: labels, statuses and votes."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qkscore import QKScoreError, grade
from qkscore.grading.answers import final_answer
from qkscore.grading.comparison import same
from qkscore.grading.equivalence import compare
from qkscore.grading.parsing import parse
from scripted import scripted

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)

WRAPPINGS = [
    r"So $\boxed{@}$, after 3 steps.",
    "\\[\n\\boxed{@}\n\\]",
    "The answer is $@$.",
    "The answer is @.",
    r"**Final answer:** \( @ \)",
    "Answer: **@**",
    "The final answer is:\n$$\n@\n$$",
    "<answer>@</answer>",
    '```json\n{"reasoning": "The answer is 1 or 2.", "answer": "@"}\n```',
    "Therefore, the value of $y$ is $@$.",
]
OPENINGS = ["", "First, 3 + 4 = 7.\n", r"<think>Is it \boxed{0}?</think>"]
ENDINGS = ["", "\n\nI hope this helps!", "\n\nQuestion: What is 2 + 2?\nThe answer is 4."]
# Ways to write one value, in which `#` is an integer of 2 or more. Another integer changes it.
FORMS = [
    ["#", "#.0", "x = #", r"# \text{ cm}"],
    ["-#", "−#"],
    [r"\frac{#}{7}", "#/7", r"\dfrac{2 \cdot #}{14}"],
    [r"#\sqrt{3}", "#√3", "#*sqrt(3)"],
    [r"\frac{\pi}{#}", "pi/#"],
    [r"# \times 10^{-12}", "#e-12"],
    ["(1, #)", r"\left(1, #\right)"],
    [r"(-\infty, #]", r"t \le #"],
    ["x^2 - #x", "x(x - #)"],
    ["-1, #", "# and -1"],
]


@st.composite
def replies(draw):
    parts = (draw(st.sampled_from(some)) for some in (OPENINGS, WRAPPINGS, ENDINGS))
    return "".join(parts)


def is_right(reference, reply):
    span = final_answer(reply)
    return span is not None and same(parse(reference), parse(span))


@seeded
@given(replies(), st.sampled_from(FORMS), st.integers(2, 10**9), st.integers(1, 999), st.data())
def test_a_wrapping_keeps_the_verdict_and_a_changed_value_is_wrong(reply, forms, n, change, data):
    reference = forms[0].replace("#", str(n))
    reply = reply.replace("@", data.draw(st.sampled_from(forms)))
    assert is_right(reference, reply.replace("#", str(n)))
    assert not is_right(reference, reply.replace("#", str(n + change)))


@seeded
@given(st.fractions(max_denominator=999), st.fractions(max_denominator=999))
def test_arithmetic_is_exact(a, b):
    latex = [rf"\frac{{{x.numerator}}}{{{x.denominator}}}" for x in (a, b)]
    assert parse(rf"{latex[0]} - 3 \cdot {latex[1]}").exact == a - Fraction(3) * b


@seeded
@given(st.lists(st.sampled_from([*"12x.,:=<|(){}[]$^/-± \n", r"\frac", r"\boxed", "Answer:", "∞"])))
def test_no_reply_is_an_error_and_every_span_equals_itself(pieces):
    span = final_answer("".join(pieces)) or "".join(pieces)
    assert same(parse(span), parse(span))


def outcomes(reference, solutions):
    (problem,) = grade([{"problem": "p", "answer": reference, "solutions": solutions}])
    return [(s.status, s.correct, s.vote) for s in problem.solutions]


def test_a_reference_may_be_a_worked_solution():
    assert outcomes("Six fours are 6*4=24.\n#### 24", ["It is 24.", "It is 6."]) == [
        ("answered", True, 0),
        ("answered", False, 1),
    ]


def test_what_differs_from_an_unreadable_reference_is_unparsable():
    assert outcomes(r"A \oplus B", [r"\boxed{A\oplus B}", "It is 6."]) == [
        ("answered", True, 0),
        ("unparsable", False, 1),
    ]


def test_a_bare_number_does_not_unite_the_votes_of_two_units():
    solutions = [f"The answer is {span}." for span in ("3", "3 hours", "3 days", "6/2")]
    assert [vote for _, _, vote in outcomes("1", solutions)] == [0, 0, 2, 0]


def test_compare_has_no_verdict_on_a_timeout_unless_the_spelling_is_the_same():
    tower = "9^{9^{9^{9}}}"
    pairs = [("1/2", "0.5"), ("1/2", "2^{-2}"), ("1", tower), (tower, f"${tower}$")]
    assert list(compare(pairs, timeout=0.3).values()) == [True, False, None, True]


def test_a_busy_worker_does_not_outlive_its_killed_parent():
    script = "import qkscore.grading.equivalence as e; e.compare([('1', '9^{9^{9^9}}')], 60)"
    with subprocess.Popen([sys.executable, "-c", script]) as parent:
        while not (busy := [c for c in psutil.Process(parent.pid).children() if is_busy(c)]):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.kill()
    deadline = time.monotonic() + 20
    while is_alive(busy[0]):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_busy(process):
    return process.cpu_times().user > 0.2


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_failures_are_told_apart_and_a_timeout_stops_nothing_even_off_the_main_thread():
    solutions = [
        r"\boxed{7^{7^{7^{7}}}}",
        {"text": "<think>First try 12, but", "status": "truncated"},
        "I cannot tell.",
        r"\boxed{\frac{24}{2}}",
        "The answer is 13.",
        "The answer is 12.",
        "I still cannot.",
        r"\boxed{12 +}",
    ]
    with ThreadPoolExecutor(1) as pool:
        (problem,) = pool.submit(
            grade, [{"problem": "p", "answer": "12", "solutions": solutions}], timeout=0.5
        ).result()
    assert [(s.status, s.correct, s.vote) for s in problem.solutions] == [
        ("timeout", False, None),
        ("truncated", False, None),
        ("unparsable", False, None),
        ("answered", True, 3),
        ("answered", False, 4),
        ("answered", True, 3),
        ("unparsable", False, None),
        ("unparsable", False, 7),
    ]


def test_given_labels_stay_unless_regraded():
    rows = [{"problem": "p", "answer": "1", "solutions": [{"text": "2", "correct": True}]}]
    assert grade(rows)[0].labels == [True]
    assert grade(rows, regrade=True)[0].labels == [False]
    with pytest.raises(QKScoreError, match="item 1: no 'answer'"):
        grade([{"problem": "p", "solutions": ["2"]}])


def test_a_judges_labels_are_marked_and_its_silence_is_no_yes():
    def reply(request):
        return "<think>Verdict: no</think>Verdict: **Yes**" if "Paris" in request.prompt else "Hm."

    rows = [{"problem": "p", "answer": "the capital", "solutions": ["It is Paris.", "Rome"]}]
    (problem,) = grade(rows, judge=scripted(reply))
    assert [(s.correct, s.status) for s in problem.solutions] == [
        (True, "answered"),
        (False, "unparsable"),
    ]
    assert problem.solutions[0].labelled == "model-labelled by scripted"


def test_a_judge_that_was_cut_off_gave_no_verdict():
    rows = [{"problem": "p", "answer": "1", "solutions": ["1"]}]
    (problem,) = grade(rows, judge=scripted(lambda _: "Verdict: yes, unless…"))
    assert (problem.solutions[0].correct, problem.solutions[0].status) == (False, "unparsable")


@pytest.mark.parametrize(
    ("problem", "correct"), [("Find the roots.", True), ("List them in increasing order.", False)]
)
def test_a_list_has_an_order_if_the_problem_asks_for_one(problem, correct):
    (graded,) = grade([{"problem": problem, "answer": "-4, 6", "solutions": [r"\boxed{6, -4}"]}])
    assert graded.solutions[0].correct is correct
