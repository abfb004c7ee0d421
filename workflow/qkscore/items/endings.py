"""How a supplied reply ended: the model finished, it was cut off, or the request failed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from qkscore.completions import CUT_OFF, FINISHED
from qkscore.errors import QKScoreError, unknown
from qkscore.items import EMPTY, SolutionsItem
from qkscore.items.mapping import Row
from qkscore.items.values import is_blank, status, text, truth
from qkscore.progress import notice

FAILURES = {"error", "abort"}
REASONS = FINISHED | CUT_OFF | FAILURES
# What other tools call `finish_reason`. vLLM's `stop_reason` is a token, and says nothing.
OTHER_NAMES = ("stop_reason", "done_reason", "finishreason")
FIELDS = ("finish_reason", *OTHER_NAMES, "truncated", "error")
_NO_ERROR = {"", "false", "0", "0.0", "none", "null", "no", "{}", "[]"}


def ending(row: Row) -> Literal["finished", "cut off", "failed"]:
    """An empty reply is the model's doing only where the row says that the model finished."""
    reason, reply = _reason(row), row["text"]
    if reason in FAILURES:
        return "failed"
    if not is_blank(row.get("error")) and str(row["error"]).strip().casefold() not in _NO_ERROR:
        if is_blank(reply):
            return "failed"
        if not (reason or status(row)):
            raise QKScoreError(
                "it has both a text and an 'error'. Say whether the request failed, by a "
                "'finish_reason' of error or stop, or rename that field"
            )
    if reason in CUT_OFF or truth(row.get("truncated"), "truncated"):
        return "cut off"
    return "failed" if is_blank(reply) and not (reason and isinstance(reply, str)) else "finished"


def without_failures(items: Sequence[SolutionsItem]) -> list[SolutionsItem]:
    """Leave out failed requests, and problems that have no other. Say what was not a full reply."""
    read = [_without_failures(item) for item in items]
    kept = [item for item in read if item.solutions or not item.failed]
    if failed := [item for item in read if item.failed]:
        notice(
            f"Left out {sum(len(item.failed) for item in failed)} request(s) with no reply, the "
            f"first for {failed[0].place}, and with them {len(items) - len(kept)} problem(s)."
        )
    solutions = [solution for item in kept for solution in item.solutions]
    if cut_off := sum(solution.status == "truncated" for solution in solutions):
        notice(f"{cut_off} of {len(solutions)} replies were cut off, and most will have no answer.")
    if empty := sum(solution.text == EMPTY and not solution.status for solution in solutions):
        notice(f"{empty} of {len(solutions)} replies finished without a word, and count as wrong.")
    return kept


def _reason(row: Row) -> str:
    if reason := (text(row.get("finish_reason"), "finish_reason") or "").casefold():
        if reason not in REASONS:
            raise unknown("finish_reason", reason, sorted(REASONS))
        return reason
    others = (str(row.get(name)).strip().casefold() for name in OTHER_NAMES)
    return next(filter(REASONS.__contains__, others), "")


def _without_failures(item: SolutionsItem) -> SolutionsItem:
    """A problem whose one bare `solution` is blank may only lack its reference, and stays."""
    if len(item.solutions) == 1 and item.solutions[0].presumed_in and not item.solutions[0].text:
        return replace(item, solutions=())
    failed = tuple(place for place, solution in enumerate(item.solutions) if not solution.text)
    return replace(item, solutions=tuple(s for s in item.solutions if s.text), failed=failed)
