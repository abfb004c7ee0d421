"""Telling a model's solutions from a dataset's own, which many files also call `solution`."""

from collections import defaultdict
from collections.abc import Sequence

from qkscore.errors import QKScoreError
from qkscore.grading.answers import final_answer, reference_answer
from qkscore.grading.equivalence import compare
from qkscore.items import Solution, SolutionsItem

SAMPLE = 200  # solutions
FEWEST_WRONG = 0.2  # as a share; of references, the grader calls far fewer wrong

Cases = list[tuple[SolutionsItem, Solution]]


def refuse_references(problems: Sequence[SolutionsItem]) -> None:
    """Where nobody has said whose a file's `solution` is, its content must show it."""
    by_file: dict[str, Cases] = defaultdict(list)
    for problem in problems:
        for solution in problem.solutions:
            if solution.presumed_in:
                by_file[solution.presumed_in].append((problem, solution))
    for cases in by_file.values():
        if sign := _sign_of_a_reference(cases):
            raise QKScoreError(
                f"{cases[0][1].presumed_in}: 'solution' {sign}, so it may be the reference. If it "
                "is, map the column of the model's replies, as in --columns solution=response, or "
                "set 'samples' to have them written. If it is the model's, map it to itself"
            )


def _sign_of_a_reference(cases: Cases) -> str | None:
    texts = {(problem.problem, solution.text) for problem, solution in cases}
    if len(texts) > len({problem for problem, _ in texts}):
        return None  # a problem has only one reference
    if len({(p.problem, s.correct) for p, s in cases if s.correct is not None}) > len(texts):
        return "is the same in rows that are labelled right and wrong"
    cases = [(problem, solution) for problem, solution in cases if problem.answer]
    cases = cases[:: len(cases) // SAMPLE + 1]
    if all(solution.correct for _, solution in cases):
        return None
    pairs = [(reference_answer(p.answer or ""), final_answer(s.text) or "") for p, s in cases]
    same = compare(pair for pair in pairs if pair[1])
    verdicts = [same.get(pair) for pair in pairs]
    disputed = sum(s.correct != bool(v) for (_, s), v in zip(cases, verdicts, strict=True))
    few = FEWEST_WRONG * len(cases)
    return (
        "is hardly ever wrong"
        if verdicts.count(False) < few <= min(disputed, verdicts.count(True))
        else None
    )
