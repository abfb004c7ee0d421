"""Having a model say whether solutions agree with their references."""

from collections.abc import Sequence
from dataclasses import replace

from qkscore.generation import Generator, Request, Sampling
from qkscore.grading.answers import after_thinking, stated_verdict, without_run_on
from qkscore.items import Solution, SolutionsItem
from qkscore.requests import request_text

JUDGING = Sampling(max_tokens=8192)  # room for a judge that thinks first
# Greedy thinking tends to loop. These are the settings that Qwen3's and R1's makers give.
THINKING = replace(JUDGING, temperature=0.6, top_p=0.95)
JUDGED_CHARACTERS = 2000  # from the end of a solution


def judged(cases: Sequence[tuple[SolutionsItem, Solution]], judge: Generator) -> list[Solution]:
    """The solutions with labels. One on which the judge gives no verdict is unparsable."""
    requests = [
        Request(
            request_text(
                "judge",
                problem=problem.problem,
                answer=problem.answer or "",
                response=after_thinking(without_run_on(solution.text)).strip()[-JUDGED_CHARACTERS:],
            ),
            chat=True,
        )
        for problem, solution in cases
    ]
    sampling = JUDGING if judge.thinks is False else THINKING
    graded = []
    for (_, solution), reply in zip(cases, judge(requests, sampling), strict=True):
        verdict = None if reply.truncated else stated_verdict(reply.text)
        graded.append(
            replace(
                solution,
                correct=bool(verdict),
                status="unparsable" if verdict is None else "answered",
                labelled=f"model-labelled by {judge.name}",
            )
        )
    return graded
