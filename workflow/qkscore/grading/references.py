"""Telling a model's solutions from a dataset's own, which many files also call `solution`."""

from collections.abc import Sequence

from qkscore.errors import QKScoreError
from qkscore.grading.answers import final_answer, reference_answer
from qkscore.grading.equivalence import compare
from qkscore.items import SolutionsItem

SAMPLE = 200  # solutions
FEWEST_WRONG = 0.1  # as a share; of references, the grader calls far fewer wrong


def refuse_references(problems: Sequence[SolutionsItem]) -> None:
    """Where nobody has said whose a `solution` is, only wrong answers show that it is a model's.

    Labels that call them right show it too.
    """
    cases = [(p, s) for p in problems for s in p.solutions if s.presumed and p.answer]
    cases = cases[:: len(cases) // SAMPLE + 1]
    if not cases or all(solution.correct for _, solution in cases):
        return
    pairs = [(reference_answer(p.answer or ""), final_answer(s.text) or "") for p, s in cases]
    same = compare(pair for pair in pairs if pair[1])
    labels = [solution.correct for _, solution in cases]
    wrong = [same.get(pair) is False for pair in pairs]
    agreeing = sum(
        label == (same.get(pair) is True) for label, pair in zip(labels, pairs, strict=True)
    )
    if sum(wrong) <= FEWEST_WRONG * len(cases) and agreeing < (1 - FEWEST_WRONG) * len(cases):
        raise QKScoreError(
            f"{cases[0][0].place}: 'solution' is hardly ever wrong, so it may be the reference and "
            "not a model's. Say which column has the model's, as in --columns solution=solution, "
            "or set 'samples' to have a model write them"
        )
