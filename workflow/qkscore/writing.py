"""What models are asked to write: reasoning, solutions and wrong options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from qkscore.generation import Generator, Request, Sampling
from qkscore.grading.answers import after_thinking, own_reply, stated_letter, without_echo
from qkscore.grading.equivalence import compare
from qkscore.items import EMPTY, ChoiceItem, Solution, SolutionsItem, Status
from qkscore.items.values import MAX_CHARACTERS
from qkscore.prompts import Prompt
from qkscore.requests import request_templates, request_text

# Room to write, for a model that does not think first.
SOLUTION_TOKENS = 3000
OPTION_TOKENS = 8192
OPTION_ATTEMPTS = 3


def reason(
    items: Sequence[ChoiceItem], prompt: Prompt, write: Generator, sampling: Sampling
) -> list[ChoiceItem]:
    """The items with the model's reasoning, cut where it gave its answer, and that answer."""
    requests = [Request(prompt.opening(item, "reasoning"), chat=False) for item in items]
    reasoned = []
    for item, generation in zip(items, write(requests, sampling), strict=True):
        text, cut_off = own_reply(generation.text, generation.truncated, lettered=True)
        reasoning, letter = stated_letter(text, item.letters)
        unanswered: Status = "truncated" if generation.truncated else "unparsable"
        status: Status = "answered" if letter and not cut_off else unanswered
        reasoned.append(replace(item, reasoning=reasoning, written=letter, status=status))
    return reasoned


def solve(
    items: Sequence[SolutionsItem],
    samples: int,
    request: str,
    write: Generator,
    sampling: Sampling,
) -> list[SolutionsItem]:
    """The items with `samples` replies each to the bundled request of this name."""
    requests = [
        Request(request_text(request, problem=item.problem), True, sample)
        for item in items
        for sample in range(samples)
    ]
    solutions, wording = [], request_templates()[request]
    for generation in write(requests, sampling):
        text, cut_off = own_reply(without_echo(generation.text, wording), generation.truncated)
        if len(text) > MAX_CHARACTERS:  # a model that loops must not make its file unreadable
            text, cut_off = text[:MAX_CHARACTERS], True
        solutions.append(
            Solution(text=text.strip() or EMPTY, status="truncated" if cut_off else None)
        )
    return [
        replace(item, solutions=tuple(solutions[number * samples : (number + 1) * samples]))
        for number, item in enumerate(items)
    ]


def wrong_options(
    questions: Mapping[str, tuple[str, str]], count: int, write: Generator, sampling: Sampling
) -> dict[str, list[str]]:
    """For each id of a question and its answer, `count` distinct wrong ones, if any were got."""
    found: dict[str, list[str]] = {name: [] for name in questions}
    for attempt in range(OPTION_ATTEMPTS):
        short = [name for name, options in found.items() if len(options) < count]
        texts = [
            request_text("wrong_options", question=questions[n][0], answer=questions[n][1])
            for n in short
        ]
        replies = write([Request(text, True, attempt) for text in texts], sampling)
        lines = {}
        for name, reply in zip(short, replies, strict=True):
            # The last line of a reply that was cut off may be half an answer.
            text = (
                after_thinking(reply.text).rpartition("\n")[0]
                if reply.truncated
                else after_thinking(reply.text)
            )
            listed = re.findall(r"(?m)^\s*(?:\d[.)]|[-*•])[ \t]+(\S.*)", text)
            lines[name] = [
                questions[name][1],
                *found[name],
                *(line.strip() for line in listed[: 2 * count]),
            ]
        same = compare(
            (a, b) for every in lines.values() for n, b in enumerate(every) for a in every[:n]
        )
        for name, every in lines.items():
            fresh = [
                b
                for n, b in enumerate(every)
                if all(same[a, b] is False and a.casefold() != b.casefold() for a in every[:n])
            ]
            found[name] = fresh[1 : count + 1]
    return {name: options for name, options in found.items() if len(options) == count}
