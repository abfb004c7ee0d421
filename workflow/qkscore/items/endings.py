"""How a supplied reply ended: the model finished, it was cut off, or the request failed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from qkscore.completions import CUT_OFF, FINISHED
from qkscore.errors import QKScoreError, unknown
from qkscore.items import EMPTY, SolutionsItem
from qkscore.items.failures import is_failure_message
from qkscore.items.mapping import Row
from qkscore.items.values import is_blank, opened, sequence, status, truth, truth_word
from qkscore.progress import notice

FAILURES = {"error", "abort", "timeout"}
TRUNCATIONS = CUT_OFF | {"max_output_tokens", "incomplete", "refusal", "safety", "recitation"}
TRUNCATIONS |= {"model_context_window_exceeded", "limit"}
REASONS = FINISHED | TRUNCATIONS | FAILURES
# What other tools call `finish_reason`. vLLM's `stop_reason` is a token, and says nothing.
OTHER_NAMES = (
    *("finish_reasons", "finishreason", "finish reason", "done_reason"),
    *("stop_reason", "stop_reasons", "stopreason", "stop reason", "stop_type"),
)
FIELDS = ("finish_reason", *OTHER_NAMES, "truncated", "error", "status")
_NO_ERROR = {"", "false", "0", "0.0", "none", "null", "na", "no", "{}", "[]"}


def ending(reply: Any, told: Row, topic: str) -> Literal["finished", "cut off", "failed"]:
    """An empty reply is the model's doing only where we are told that the model finished."""
    reason = _reason(told)
    if reason in FAILURES or (is_blank(reply) and _error_field(told)):
        return "failed"
    settled = is_settled(told)
    if not (settled or truth_word(told.get("correct"))) and is_failure_message(reply, topic):
        return "failed"
    if not settled and (field := _error_field(told)):
        raise QKScoreError(
            f"it has a text, but its {field!r} is {str(told[field])[:40]!r}. Say whether the "
            "request failed, by a 'finish_reason' of error or stop, or rename that field"
        )
    if reason in TRUNCATIONS or truth(told.get("truncated"), "truncated"):
        return "cut off"
    return "failed" if is_blank(reply) and not (reason and isinstance(reply, str)) else "finished"


def is_settled(told: Row) -> bool:
    """Whether these fields say outright how their reply ended."""
    return bool(_reason(told) or status(told))


def tells_of_trouble(told: Row) -> bool:
    """Whether these fields say that a reply was cut off, or that its request failed."""
    cut_off = truth_word(told.get("truncated"))
    return cut_off or tells_of_failure(told) or _reason(told) in TRUNCATIONS


def tells_of_failure(told: Row) -> bool:
    return bool(_error_field(told)) or _reason(told) in FAILURES


def told_of_each(row: Row, count: int) -> list[dict[str, Any]]:
    """What the fields beside a row's `count` solutions say of each."""
    each: list[dict[str, Any]] = [{} for _ in range(count)]
    for name in filter(row.__contains__, FIELDS):
        values = [row[name]]
        with suppress(QKScoreError):
            values = sequence(row[name], name)
        if isinstance(row[name], str) and _word(row[name]) in FINISHED:
            values *= count
        if len(values) == count:
            for told, value in zip(each, values, strict=True):
                told[name] = value
        elif any(tells_of_trouble({name: value}) or _reason({name: value}) for value in values):
            raise QKScoreError(f"{name!r} has {len(values)} values for {count} solutions")
    return each


def without_failures(items: Sequence[SolutionsItem]) -> list[SolutionsItem]:
    """Leave out failed requests, and problems that have no other. Say what was not a full reply."""
    read = [_without_failures(item) for item in items]
    kept = [item for item in read if item.solutions or not item.failed]
    if failed := [item for item in read if item.failed]:
        lost = len(items) - len(kept)
        notice(
            f"Left out {sum(len(item.failed) for item in failed)} request(s) with no reply, the "
            f"first for {failed[0].place}{f', and with them {lost} problem(s)' if lost else ''}."
        )
    solutions = [solution for item in kept for solution in item.solutions]
    if cut_off := sum(solution.status == "truncated" for solution in solutions):
        notice(f"{cut_off} of {len(solutions)} replies were cut off, and most will have no answer.")
    if empty := sum(solution.text == EMPTY and not solution.status for solution in solutions):
        notice(f"{empty} of {len(solutions)} replies finished without a word, and count as wrong.")
    return kept


def _reason(told: Row) -> str:
    if reason := _reason_word(told.get("finish_reason")):
        if reason not in REASONS:
            raise unknown("finish_reason", reason, sorted(REASONS))
        return reason
    if _word(told.get("status")) == "incomplete":
        return "incomplete"
    others = (_reason_word(told[name]) for name in OTHER_NAMES if name in told)
    return next(filter(REASONS.__contains__, others), "")


def _error_field(told: Row) -> str | None:
    if _word(told.get("error")) not in _NO_ERROR:
        return "error"
    return "status" if _word(told.get("status")) in ("error", "failed") else None


def _reason_word(value: Any) -> str:
    """SGLang gives an object, and Google's library the name of an enumeration's member."""
    value = opened(value)
    word = _word(value.get("type", value) if isinstance(value, Mapping) else value)
    return word.removeprefix("finishreason.")


def _word(value: Any) -> str:
    return "" if is_blank(value) else str(value).strip().casefold()


def _without_failures(item: SolutionsItem) -> SolutionsItem:
    """A problem whose bare `solution` is only ever blank may just lack its reference, and stays."""
    if all(solution.presumed_in and not solution.text for solution in item.solutions):
        return replace(item, solutions=())
    failed = tuple(place for place, solution in enumerate(item.solutions) if not solution.text)
    return replace(item, solutions=tuple(s for s in item.solutions if s.text), failed=failed)
