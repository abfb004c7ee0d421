"""The first stage: which part of a reply is its answer."""

import pytest

from qkscore.grading.answers import (
    final_answer,
    reference_answer,
    stated_letter,
    stated_verdict,
    without_run_on,
)

BOXES = [
    (r"So $\boxed{\frac{1}{2}}$.", r"\frac{1}{2}"),
    (r"\boxed{\{1, 2\}}", r"\{1, 2\}"),
    (r"We get \fbox{31}, in 4 steps.", "31"),
    (r"So $\boxed 6$ it is, from $12/2$.", "6"),
    (r"$\boxed{31}$. It is in \boxed{} as you asked, after 3 tries.", "31"),
    (r"They are $\boxed{3}$, $\boxed{4}$ and $\boxed{8}$.", "3, 4, 8"),
    (r"$x = \boxed{-3}$ or $x = \boxed{4}$", "-3 or 4"),
    (r"\[ \boxed{1} \quad \text{and} \quad \boxed{6} \]", "1, 6"),
    (r"The least is $\boxed{1}$ and the greatest is $\boxed{6}$.", "1, 6"),
    ("- $\\boxed{1}$\n- $\\boxed{6}$", "1, 6"),
    (r"\boxed{3}. Wait, that is off, and it is \boxed{4}.", "4"),
    ("$$\\boxed{3}$$\n\n**Final Answer**\n$$\\boxed{3}$$", "3"),
    (r"\boxed{\frac{2}{4}} = \boxed{\frac{1}{2}}", r"\frac{1}{2}"),
    (r"\boxed{3}. No: the answer is 4.", "4"),
    (r"\boxed{\frac{1}{3}}. So the answer is about 0.33.", r"\frac{1}{3}"),
    (r"\boxed{8}. This answer is consistent with step 2.", "8"),
    ("\\boxed{8}\n\nLet us verify the answer: 2 * 8 = 16.", "8"),
    (r"\boxed{\text{The answer is } 8}", "8"),
    (r"\boxed{\text{Ada has 8 pens.}}", "8 pens"),
    (r"Final Answer: The final answer is $\boxed{8}$. I hope it is correct.", "8"),
    (r"So $x = -\boxed{72}$.", r"-\boxed{72}"),
    (r"\[ V = \boxed{12}\pi \text{ cm} \]", r"\boxed{12}\pi"),
    (r"$p = \frac{\boxed{3}}{5} = 0.6$", r"\frac{\boxed{3}}{5}"),
    (r"$\boxed{(0, 1)} \cup \boxed{(2, 3)}$", r"\boxed{(0, 1)} \cup \boxed{(2, 3)}"),
    (r"It has \boxed{5}-sided faces.", "5"),
    ("$$4 + 1 = 5\n\\boxed{5}$$", "5"),
    (r"It is \boxed{8}.Human: And 4 + 5? \boxed{9}", "8"),
]
TAGS_AND_FIELDS = [
    ("<think>Try 2.</think><answer>\n61\n</answer>", "61"),
    ("<answer>The answer is 61.</answer>", "61"),
    ("<answer>Halve 122. So there are 61 seats.</answer>", "61 seats"),
    (r"<answer>$\boxed{61}$</answer>", "61"),
    ("<|begin_of_box|>61<|end_of_box|>", "61"),
    ('```json\n{"reasoning": "The answer is 3, no.", "answer": "61"}\n```', "61"),
    ('{"answer": 61, "reasoning": "At first the answer is 3."}', "61"),
    ('{\n "answer": 61\n}', "61"),
    ('{"answer": -6.1}', "-6.1"),
    ("{'final_answer': '61'}", "61"),
    (r'{"answer": "\\frac{1}{2}"}', r"\frac{1}{2}"),
    (r'{"answer": "\frac{1}{2}"}', r"\frac{1}{2}"),
    (r'{"answer": "2\u03c0"}', "2π"),
    (r'{"answer": "$\\boxed{61}$"}', "61"),
    ('{"reasoning": "a "broken\nstring \\boxed{", "answer": "61"', "61"),
    ('{"reasoning": "Multiples of 7 never end.", "answer": "infinitely many"}', "infinitely many"),
    (r'{"reasoning": "So \boxed{61", "answer": "61"}', "61"),
    ("{answer: 61}", "61"),
    (r'\{"answer": 61 \}', "61"),
    ('{"answer": 61 // from step 2\n}', "61"),
    ('{"answer": "3"}\nThat was wrong.\n{"answer": "61"}', "61"),
    ('{"answer": "61"}\nNote: the answer is 1 more than 60.', "61"),
    ('{"reasoning": "So \\boxed{61}.", "answer": "___"}', "61"),
    ('{"answer": "3"}\nOn second thoughts it is $\\boxed{61}$.', "61"),
]
ANNOUNCEMENTS = [
    ("The answer is 7 pens, from 3 boxes.", "7 pens"),
    ("**Answer:** Ada now has 7 pens.", "7 pens"),
    ("**Answer**: 7", "7"),
    ("**The answer is 7.**", "7"),
    ("The answer is **7**. It took 2 steps.", "7"),
    ("Answer: Mr. Li makes $21 from 7 eggs.", "$21"),
    ("The answer is 7, not 8.", "7"),
    ("The answer is 7 because 3 + 4 = 7 and 7 < 9.", "7"),
    ("The answer is 7 (the larger of 2 roots).", "7"),
    ("The answer is therefore approximately 7.5 km/h.", "7.5 km/h"),
    ("The answer to the question is 7!", "7"),
    ("The answer is $7!$.", "7!"),
    ("The answer is 7 or maybe 8.", "7 or maybe 8"),
    ("The answer is not 7.", "not 7"),
    ("The answer is at least 7.", "at least 7"),
    ("The answer is the square root of 7.", "square root of 7"),
    ("The answer is 3 out of 7.", "3 out of 7"),
    ("The answer is 2 hours 7 minutes.", "2 hours 7 minutes"),
    ("The answer is $3$, $4$, and $8$.", "3, 4, and 8"),
    ("The answer is $ \\frac{1}{2} $.", r"\frac{1}{2}"),
    ("The answer is xy + 1.", "xy + 1"),
    ("The answer is Apollo 11.", "Apollo 11"),
    ("The answer is east, since 3 turns are left.", "east"),
    ("The answer is 5. No, wait. Final answer: no solution", "no solution"),
    ("The answer is:\n\\[\n42\n\\]", "42"),
    ("The answer is:\n$$\n42\n$$\nThat makes 3 of them.", "42"),
    ("The final answer is:\n```\n42\n```", "42"),
    ("The answers are:\n- 4\n- 2", "4, 2"),
    ("### Final Answer:\nThe answer is \\frac{1}{2}", r"\frac{1}{2}"),
    ("## Final Answer\n\n42", "42"),
    ("Final answer: The total is:\n\\[ 42 \\]", "42"),
    ("3 * 14 = 42\n#### 42", "42"),
    ("#### 1. Add\nSo there are 42 apples.", "42 apples"),
    ("<think>\\boxed{12}</think>A: $18", "$18"),
    ("The answer is 18.\n\nI hope the answer is helpful!", "18"),
    ("The answer is as shown.\nWe compute 4 + 5 = 9.", "4 + 5 = 9"),
    ("Answer: Tom has 3 kites. He buys 2. So he has 5 kites.", "5 kites"),
    ("**Answer:** Tom has 5 kites.\n\nHe began with 3.", "5 kites"),
    ("If the answer is 3, it fails. So 4 is the answer.", "4"),
    ("The answer is 7 and a half.", "7 and a half"),
    ("The answer is 7 (or 8).", "7 (or 8)"),
    ("Answer: Yes, it converges.", "Yes"),
    ("Explanation: it is 3 + 4.\nExact Answer: 7\nConfidence: 95%", "7"),
    ("The answer is 7.<|im_end|>The answer is 8.", "7"),
    ("The correct option is (C).", "(C)"),
    ("The answer is Ada, who earns $10.", "Ada"),
    ("所以答案是 42。", "42"),
]
STATEMENTS = [
    ("It costs $1,250.00.", "$1,250.00"),
    (r"\frac{14}{3}", r"\frac{14}{3}"),
    (r"Dividing by 3 gives $\frac{14}{3}$, as asked.", r"\frac{14}{3}"),
    ("Therefore, Kim pays $64 for the 16 glasses.", "$64"),
    ("So the 3 friends need **12 days** to read 4 books.", "12 days"),
    ("Since 3 + 4 = 7, Ada keeps 9.", "9"),
    ("Thus the value of $x$ is $5$.", "5"),
    ("The maximum is 5, at $x = 2$.", "5"),
    ("So Ada has 42 apples.\n\nLet me know if you need 1 more example!", "42 apples"),
    ("So Ada sold 42. Done!", "42"),
    ("Therefore, John is 45 years old.", "45 years old"),
    ("There are five apples left.", "five apples"),
    ("Hence\n\\[\nx = 4.\n\\]", "x = 4."),
    ("The curve is an **ellipse**.", "ellipse"),
    ("Ada has 3 bags of 4, so she has 12 pens.", "12 pens"),
    ("It is the number of divisors of 10, which is 4.", "4"),
    ("So x = 42.\n\nCheck: 42 / 6 = 7", "x = 42"),
    ("The answer cannot be 42.", "cannot be 42"),
    ("Paris.", "Paris"),
    ("So it is $42$.\n\n$\\blacksquare$", "42"),
    ("So the number of divisors of 72 that are odd is 3.", "3"),
    ("We get $2n + 2 = 0$, which simplifies to $n = -1$.", "n = -1"),
    ("So there are twelve multiples of 3.", "twelve multiples"),
    ("So she has 12 apples when the price is $3.", "12 apples"),
    ("Thus $m = 3$ and $n = 4$, and $m + n = 7$.", "m + n = 7"),
    ("Thus $x + y = 3$ and $x - y = 1$.", "x + y = 3 and x - y = 1"),
    ("One lap is 10 minutes. It takes Ada 5+10=15 minutes.", "5+10=15 minutes"),
]
NO_ANSWER = [
    "I cannot tell.",
    "(nothing)",
    "<think>The answer is 12, but",
    "Try 3. That does not work.",
    "Is it 3?",
    "The cases have 6 and 1. Summing these up gives us the number of ways to place the balls.",
    "Let me check whether the answer is 3",
    "Let's try n = 3.",
    "Now substitute 3 into the equation.",
    "Ada has 3 cats. Next we need to count the dogs.",
    "We have counted 3, and the other cases are",
    "So 3 is too large.",
    "So there are no solutions with n = 3.",
    "So the number of divisors of 3 is even.",
    "Finally, we calculated a + b.",
    "Ada has 3 cats while Bo owns 4.",
]


@pytest.mark.parametrize(("text", "span"), BOXES + TAGS_AND_FIELDS + ANNOUNCEMENTS + STATEMENTS)
def test_the_span(text, span):
    assert final_answer(text) == span


@pytest.mark.parametrize("text", NO_ANSWER)
def test_no_span_is_guessed(text):
    assert final_answer(text) is None


@pytest.mark.parametrize(
    "answered", ["#### 6", "The answer is 6.", "So Ada has 6.", "<think>Q: 1</think>It is 6."]
)
@pytest.mark.parametrize("heading", ["Question:", "**Question:**", "Q:", "### Problem 2:"])
def test_a_problem_of_the_models_own_is_cut(answered, heading):
    text = f"{answered}\n\n{heading} How many pears?\nThe answer is 9."
    assert without_run_on(text) == answered
    assert final_answer(text, truncated=True) == "6"


@pytest.mark.parametrize("heading", ["### Problem 2\n", "**Question 2**\n", "Next problem: "])
def test_a_heading_needs_no_colon_if_it_has_a_number(heading):
    assert final_answer(f"The answer is 7.\n\n{heading}5 + 5?\nThe answer is 10.") == "7"


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("Options:\nA. oak\nB. iron", None),
        ("Question: Which?\nOptions:\nA. oak\nB. iron\nThe answer is B.", "B"),
        ("Iron is a metal.\nQuestion: A tree?\nA. oak\nB. iron\nThe answer is A.", None),
    ],
)
def test_a_list_of_options_is_no_answer(text, letter):
    assert stated_letter(text, "AB").letter == letter


@pytest.mark.parametrize("opening", ["Let's solve it in 2 steps.", "Ann has 4 pens.\nBo has 5."])
def test_a_restated_problem_is_not_cut(opening):
    text = f"{opening}\n\n**Problem:** Add 4 and 5.\nThe answer is 9."
    assert without_run_on(text) == text


@pytest.mark.parametrize(
    ("reference", "span"),
    [
        ("Six fours are 6*4=24.\n#### 24", "24"),
        (r"Add $4$ six times: $\boxed{24}$.", "24"),
        (r"The power is $2^{\boxed{24}}$.", "24"),
        ("The speed is 24 knots", "The speed is 24 knots"),
    ],
)
def test_a_reference_is_whole_unless_it_marks_its_answer(reference, span):
    assert reference_answer(reference) == span


@pytest.mark.parametrize(
    "stated",
    [
        "Answer: c",
        "The answer is (c).",
        "The correct option is C.",
        'The answer is "C".',
        "<answer>C</answer>",
        "<answer>The answer is C</answer>",
        "Answer：C",
        "Answer: **C**. I checked twice.",
        "**Answer:** C) iron",
        "$\\boxed{\\text{C}}$",
        "The final answer is $\\boxed{\\textbf{(C)}\\ 12}$",
        "The best answer is option C, a metal.",
        "Option C is correct.",
        "The closest is (C).",
        "Answer: C, since $\\boxed{D = 2r}$.",
        "The answer is (C).\n\nQuestion: Which?\nA. x\nB. y\nAnswer: B",
        "C",
    ],
)
def test_a_letter_ends_the_reasoning(stated):
    assert stated_letter(f"Not (A).\n{stated}", "ABCD") == ("Not (A).", "C")


@pytest.mark.parametrize(
    ("text", "letter", "reasoning"),
    [
        ("Perhaps (A). No.</think>The answer is (C).", "C", "Perhaps (A). No.</think>"),
        ("The answer is (B). Wait, the answer is (D).", "D", "The answer is (B). Wait,"),
        ("The correct answer is: A because it rusts.", "A", ""),
        ('{"answer": "B"}', "B", "{"),
        ("<think>The answer is B, or try 12, but", None, None),
        ("I cannot tell.", None, None),
        ("The answer is Definitely unclear.", None, None),
        ("The answer is A bit unclear.", None, None),
        ("The incorrect answer is A.", None, None),
        ("The answer is a metal.", None, None),
        ("The answer is B or C.", None, ""),
        ("The answer is (B) and (C).", None, ""),
        ("Hm. The answer is (H)", None, "Hm."),
    ],
)
def test_letters(text, letter, reasoning):
    assert stated_letter(text, "ABCD") == (text if reasoning is None else reasoning, letter)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Yes, I can check that. They differ, so my verdict is no.", False),
        ("No rounding is needed, and both are 12. The verdict is yes.", True),
        ('Verdict: yes\nEnd with "Verdict: yes" or "Verdict: no".', True),
        ("Verdict: yes\nEnd with Verdict: yes or Verdict: no.", True),
        ("<think>Verdict: no</think>**Verdict:** Yes", True),
        ('{"verdict": "no"}', False),
        ("Yes, they agree.", True),
        ("Both are 12.\nYes", True),
        ("Verdict: no\nThe student's answer is yes.", False),
        ("Verdict: yes/no", None),
        ("Verdict: yes or no", None),
        ('I must end with "Verdict: yes" if', None),
        ("No rounding is needed.", None),
        ("Yes, I can check that. They differ.", None),
    ],
)
def test_verdicts(text, verdict):
    assert stated_verdict(text) is verdict
