"""Which solutions of a problem give the same answer, and which give none."""

import re
from collections.abc import Sequence
from dataclasses import replace

from qkscore.grading.equivalence import Answers
from qkscore.grading.markup import TEXT_COMMAND
from qkscore.grading.normalisation import normalise
from qkscore.grading.vocabulary import ABSTENTION
from qkscore.items import Solution

_PLACEHOLDER = re.compile(r"(?:[\s{}$.…?_]|\\(?:[lc]?dots|q?quad|phantom|[ ,_]))*+")
_ERROR_MESSAGE = re.compile(
    r"(?:\W*\w*(?:Error|ERROR|Exception)(?: code)?[:\]]|Request timed out"
    r"|(?i:(?:\d{3} )?(?:internal server|connection|network|API) error))[^\n]*"
)
_OPTION = re.compile(r"\(?([A-Z])(?:[.):]?|[.):] .*)")


def voted(solutions: Sequence[Solution], problem: str, answers: Answers) -> tuple[Solution, ...]:
    """A solution votes for the first with its answer.

    It must agree with all who vote so, or "3" would unite "3 hours" and "3 days". Who votes does
    not depend on the reference or the labels, which the vote is a baseline for.
    """
    votes: dict[str, int] = {}
    camps: dict[int, list[str]] = {}
    letters: dict[str, int] = {}
    declining = [_abstains(solution, problem) for solution in solutions]
    for number, solution in enumerate(solutions):
        final = solution.final
        if not final or final in votes or declining[number] or answers.timed_out(final):
            continue
        if letter := _option_letter(final, problem):
            votes[final] = letters.setdefault(letter, number)
            continue
        agreeing = (n for n, camp in camps.items() if all(answers.same(a, final) for a in camp))
        votes[final] = next(agreeing, number)
        camps.setdefault(votes[final], []).append(final)
    return tuple(
        replace(s, status=s.status if s.correct else "unparsable")
        if declines
        else replace(s, vote=votes.get(s.final or ""))
        for s, declines in zip(solutions, declining, strict=True)
    )


def _option_letter(answer: str, problem: str) -> str | None:
    """Where the problem letters its options, "(B)" and "B. iron" are one answer."""
    named = _OPTION.fullmatch(normalise(answer))
    if named and all(re.search(rf"\b{letter}[.):]", problem) for letter in ("A", "B", named[1])):
        return named[1]
    return None


def _abstains(solution: Solution, problem: str) -> bool:
    """Whether it only stands in for an answer. "Unknown" is one where the problem offers it."""
    if not solution.final:
        return False
    bare = re.sub(rf"{TEXT_COMMAND}|\\boxed|</?answer>", "", solution.final).replace("’", "'")
    if _PLACEHOLDER.fullmatch(bare) or _ERROR_MESSAGE.fullmatch(solution.text):
        return True
    words = " ".join(re.findall(r"[\w/']+", bare))
    if not re.fullmatch(rf"(?i)(?:sorry )?{ABSTENTION}", words):
        return False
    named = rf"\W{{0,4}}\b{re.escape(words)}\b"
    listed = rf"(?im)(?:\bor|[,/\"'“‘]|\b\w[.)]){named}(?! \w)|{named},? or\b"
    return not re.search(listed, problem)
