"""Labelling solutions, and finding those of a problem that give the same answer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from qkscore.errors import QKScoreError
from qkscore.generation import Generator, Request, Sampling
from qkscore.grading.answers import after_thinking, final_answer
from qkscore.grading.equivalence import TIMEOUT_S, compare
from qkscore.items import Solution, SolutionsItem, Status
from qkscore.items.parsing import ItemSource, read_items
from qkscore.prompts import request_text

JUDGING = Sampling(max_tokens=8192)  # room for a judge that thinks first
JUDGED_CHARACTERS = 2000  # from the end of a solution


def grade(
    items: ItemSource,
    *,
    judge: Generator | None = None,
    regrade: bool = False,
    timeout: float = TIMEOUT_S,
) -> list[SolutionsItem]:
    """Fill in each solution's `correct`. Labels that are there already stay, unless `regrade`."""
    problems: list[SolutionsItem] = read_items(items, "solutions")
    solutions = [[_read(s, regrade) for s in problem.solutions] for problem in problems]
    unlabelled = []
    for problem, own in zip(problems, solutions, strict=True):
        if not own:
            raise QKScoreError(f"{problem.place}: no solutions to grade")
        for number, solution in enumerate(own):
            if solution.correct is not None:
                continue
            if problem.answer is None:
                raise QKScoreError(f"{problem.place}: no 'answer' to grade against")
            # A judge can read an answer from prose, but not from a text that was cut off.
            if solution.final or (
                judge and solution.status != "truncated" and after_thinking(solution.text)
            ):
                unlabelled.append((problem, own, number))
            else:
                own[number] = replace(solution, correct=False)
    cases = [(problem, own[number]) for problem, own, number in unlabelled]
    graded = _by_judge(cases, judge) if judge else _by_maths(cases, timeout)
    for (_, own, number), solution in zip(unlabelled, graded, strict=True):
        own[number] = solution
    _count_votes(solutions, timeout)
    return [replace(p, solutions=tuple(own)) for p, own in zip(problems, solutions, strict=True)]


def _read(solution: Solution, regrade: bool) -> Solution:
    truncated = solution.status == "truncated"
    final = final_answer(solution.text, truncated)
    status: Status = "answered" if final else "truncated" if truncated else "unparsable"
    solution = replace(solution, final=final, status=status, vote=None)
    return replace(solution, correct=None, labelled=None) if regrade else solution


def _by_maths(cases: Sequence[tuple[SolutionsItem, Solution]], timeout: float) -> list[Solution]:
    pairs = [(problem.answer or "", solution.final or "") for problem, solution in cases]
    verdicts = compare(pairs, timeout)
    return [
        replace(
            solution,
            correct=bool(verdicts[pair]),
            status="timeout" if verdicts[pair] is None else "answered",
            labelled="Math-Verify",
        )
        for (_, solution), pair in zip(cases, pairs, strict=True)
    ]


def _by_judge(cases: Sequence[tuple[SolutionsItem, Solution]], judge: Generator) -> list[Solution]:
    requests = [
        Request(
            request_text(
                "judge",
                problem=problem.problem,
                answer=problem.answer or "",
                response=after_thinking(solution.text).strip()[-JUDGED_CHARACTERS:],
            ),
            chat=True,
        )
        for problem, solution in cases
    ]
    graded = []
    for (_, solution), reply in zip(cases, judge(requests, JUDGING), strict=True):
        verdicts = re.findall(r"(?i)(?:verdict\W*|\A\W*)(yes|no)\b", after_thinking(reply.text))
        graded.append(
            replace(
                solution,
                correct=bool(verdicts) and verdicts[-1].lower() == "yes",
                status="answered" if verdicts else "unparsable",
                labelled=f"model-labelled by {judge.name}",
            )
        )
    return graded


def _count_votes(problems: list[list[Solution]], timeout: float) -> None:
    """Each round, a problem's first solution without a vote gathers those that agree with it."""
    waiting = [
        (
            own,
            [
                n
                for n, solution in enumerate(own)
                if solution.final and solution.status != "timeout"
            ],
        )
        for own in problems
    ]
    while waiting := [(own, numbers) for own, numbers in waiting if numbers]:
        pairs = [[(own[ns[0]].final or "", own[n].final or "") for n in ns] for own, ns in waiting]
        verdicts = compare((pair for some in pairs for pair in some), timeout)
        for (own, numbers), some in zip(waiting, pairs, strict=True):
            for number, pair in zip(numbers, some, strict=True):
                if verdicts[pair]:
                    own[number] = replace(own[number], vote=numbers[0])
            numbers[:] = [number for number in numbers if own[number].vote is None]
