"""Labelling solutions, and finding those of a problem that give the same answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from qkscore.errors import QKScoreError
from qkscore.generation import Generator
from qkscore.grading.answers import after_thinking, final_answer, reference_answer
from qkscore.grading.equivalence import TIMEOUT_S, Answers
from qkscore.grading.judge import judged
from qkscore.grading.references import refuse_references
from qkscore.grading.votes import voted
from qkscore.items import Solution, SolutionsItem, Status
from qkscore.items.parsing import ItemSource, read_items

BY_RULE = "rule"  # what `labelled` says where there is no judge

_EXTREME = "least|smallest|lowest|greatest|largest|highest"
_ORDER = re.compile(  # how a problem asks for a list in order
    r"(?i)\b(?:increasing|decreasing|ascending|descending|that|this) order\b"
    rf"|\b(?:{_EXTREME}) to (?:{_EXTREME})\b"
)


def grade(
    items: ItemSource,
    *,
    columns: Mapping[str, str] | None = None,
    judge: Generator | None = None,
    regrade: bool = False,
    timeout: float = TIMEOUT_S,
    cores: int | None = None,
) -> list[SolutionsItem]:
    """Fill in each solution's `correct`. Labels that are there already stay, unless `regrade`."""
    given = read_items(items, "solutions", columns=columns)
    refuse_references(given)
    problems = [_with_finals(problem, regrade) for problem in given]
    references = [reference_answer(problem.answer or "") for problem in problems]
    finals = [s.final for problem in problems for s in problem.solutions if s.final]
    answers = Answers(finals if judge else [*references, *finals], timeout, cores)
    if judge:
        labelled = _by_judge(problems, judge)
    else:
        labelled = [
            [_by_rule(solution, problem, reference, answers) for solution in problem.solutions]
            for problem, reference in zip(problems, references, strict=True)
        ]
    return [
        replace(problem, solutions=voted(solutions, problem.problem, answers))
        for problem, solutions in zip(problems, labelled, strict=True)
    ]


def with_votes(problems: Sequence[SolutionsItem]) -> list[SolutionsItem]:
    """Find each solution's final answer and its vote, which need no reference and no label."""
    read = [[_with_final(s, regrade=False) for s in problem.solutions] for problem in problems]
    answers = Answers([s.final for own in read for s in own if s.final], TIMEOUT_S, None)
    return [
        replace(problem, solutions=voted(solutions, problem.problem, answers))
        for problem, solutions in zip(problems, read, strict=True)
    ]


def _with_finals(problem: SolutionsItem, regrade: bool) -> SolutionsItem:
    solutions = tuple(_with_final(solution, regrade) for solution in problem.solutions)
    if not solutions:
        raise QKScoreError(f"{problem.place}: no solutions to grade")
    if problem.answer is None and any(solution.correct is None for solution in solutions):
        raise QKScoreError(f"{problem.place}: no 'answer' to grade against; map a single one")
    return replace(problem, solutions=solutions)


def _with_final(solution: Solution, regrade: bool) -> Solution:
    truncated = solution.status == "truncated"
    final = final_answer(solution.text, truncated)
    status: Status = "answered" if final else "truncated" if truncated else "unparsable"
    solution = replace(solution, final=final, status=status, vote=None, presumed_in="")
    return replace(solution, correct=None, labelled=None) if regrade else solution


def _by_rule(
    solution: Solution, problem: SolutionsItem, reference: str, answers: Answers
) -> Solution:
    if solution.correct is not None:
        return solution
    if solution.text == problem.answer and solution.status != "truncated":
        return replace(solution, correct=True, status="answered", labelled=BY_RULE)
    if not solution.final:
        return replace(solution, correct=False)
    verdict = answers.same(reference, solution.final, bool(_ORDER.search(problem.problem)))
    unread = not verdict and (answers.is_unread(solution.final) or answers.is_unread(reference))
    status: Status = "timeout" if verdict is None else "unparsable" if unread else "answered"
    return replace(solution, correct=bool(verdict), status=status, labelled=BY_RULE)


def _by_judge(problems: Sequence[SolutionsItem], judge: Generator) -> list[list[Solution]]:
    cases = [(problem, s) for problem in problems for s in problem.solutions if _needs_judge(s)]
    verdicts = iter(judged(cases, judge))
    return [
        [
            next(verdicts) if _needs_judge(s) else replace(s, correct=bool(s.correct))
            for s in problem.solutions
        ]
        for problem in problems
    ]


def _needs_judge(solution: Solution) -> bool:
    """A judge can read an answer from prose, but not from a text that was cut off."""
    finished = solution.status != "truncated" and bool(after_thinking(solution.text))
    return solution.correct is None and finished
