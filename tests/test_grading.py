from concurrent.futures import ThreadPoolExecutor

import pytest

from qkscore import QKScoreError, grade
from qkscore.grading.answers import stated_letter
from scripted import scripted


@pytest.mark.parametrize(
    ("text", "letter", "reasoning"),
    [
        (
            "Perhaps (A). No, 3+4=7.</think>The answer is (C).",
            "C",
            "Perhaps (A). No, 3+4=7.</think>",
        ),
        ("<think>The answer is B, or try 12, but", None, None),
        ("The answer is (B). Wait, the answer is (D).", "D", "The answer is (B). Wait,"),
        ("Answer: **D**. I checked twice.", "D", ""),
        ("So $\\boxed{\\text{B}}$", "B", "So"),
        ("The correct answer is: A because it rusts.", "A", ""),
        ("I cannot tell.", None, None),
        ("The answer is Definitely unclear.", None, None),
        ("The answer is A bit unclear.", None, None),
        ("The answer is B or C.", None, None),
        ("Hm. The answer is (H)", None, "Hm."),
    ],
)
def test_letters(text, letter, reasoning):
    assert stated_letter(text, "ABCD") == (text if reasoning is None else reasoning, letter)


CASES = [
    ("1250", "It costs $1,250.00.", True),
    ("6", "#### 6\n\nQuestion: How many pears?\n#### 9", True),
    ("9", "#### 6\n\nQuestion: How many pears?\n#### 9", False),
    ("7", "The answer is 7 pens, from 3 boxes.", True),
    ("7", "The answer is 3 + 4 = 7.", True),
    ("7", "**Answer:** Ada now has 7 pens.", True),
    ("-5", "So it is 3 - 8, and the answer is -5.", True),
    ("18", "<think>\\boxed{12}</think>A: $18", True),
    (r"3\sqrt{5}", r"\boxed{3}", False),
    (r"3\sqrt{5}", r"The answer is $\sqrt{45}$.", True),
    (r"\frac{1}{3^{40}}", r"\boxed{\frac{1}{3^{41}}}", False),
    ("0.0000002", r"\boxed{0.0000004}", False),
    (r"2 \times 10^{-9}", r"\boxed{4 \times 10^{-9}}", False),
    (r"\sqrt{11}", r"\boxed{\sqrt{11}}", True),
    (r"\frac{1}{2}", "The answer is 0.5", True),
    (r"\left( 3, \frac{\pi}{2} \right)", r"\boxed{(3,\pi/2)}", True),
    (r"\text{Evelyn}", "The answer is evelyn.", True),
    ("3", r"\frac{14}{3}", False),
    (r"\frac{14}{3}", r"Dividing by 3 gives $\frac{14}{3}$, as asked.", True),
    ("0.35", "The answer is .35", True),
    ("42", "The answer is:\n\\[\n42\n\\]", True),
    ("42", "The answer is:\n$$\n42\n$$\nThat makes 3 of them.", True),
    ("0.5", "### Final Answer:\nThe answer is \\frac{1}{2}", True),
    ("42", "#### Final Answer:\n42", True),
    ("42", "#### Step 1: add\nSo there are 42 apples.", True),
    ("18", "The answer is 18.\n\nI hope the answer is helpful!", True),
    ("18", "Answer: Janet makes $18 from 9 eggs.", True),
    ("6", "The answer is 6.\n\nSolve the following problem.\nThe answer is 9.", True),
    ("4", "It is 4.", True),
    ("listen", r"\boxed{silent}", False),
]


def test_answers():
    problems = grade(
        [{"problem": "p", "answer": gold, "solutions": [text]} for gold, text, _ in CASES]
    )
    assert [
        (gold, text, p.labels[0]) for (gold, text, _), p in zip(CASES, problems, strict=True)
    ] == CASES


def test_failures_are_told_apart_and_a_timeout_stops_nothing_even_off_the_main_thread():
    solutions = [
        r"\boxed{7^{7^{7^{7}}}}",
        {"text": "<think>First try 12, but", "status": "truncated"},
        "I cannot tell.",
        r"\boxed{\frac{24}{2}}",
        "The answer is 13.",
        "The answer is 12.",
        "I still cannot.",
    ]
    with ThreadPoolExecutor(1) as pool:
        (problem,) = pool.submit(
            grade, [{"problem": "p", "answer": "12", "solutions": solutions}], timeout=3
        ).result()
    assert [(s.status, s.correct, s.vote) for s in problem.solutions] == [
        ("timeout", False, None),
        ("truncated", False, None),
        ("unparsable", False, None),
        ("answered", True, 3),
        ("answered", False, 4),
        ("answered", True, 3),
        ("unparsable", False, None),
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
