"""From rows to problems with their solutions: as lists, one to a row, or in a file of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from qkscore.completions import CUT_OFF, FINISHED
from qkscore.errors import QKScoreError, located, unknown
from qkscore.items import EMPTY, Solution, SolutionsItem
from qkscore.items.mapping import Row, folded
from qkscore.items.rewards import given_rewards, is_reward_column, rewards_of, shared_out
from qkscore.items.values import further, is_blank, required, sequence, status, text, truth
from qkscore.progress import notice

MAX_SOLUTIONS = 256
FAILURES = {"error", "abort"}
OWN_FIELDS = {"text", "correct", "status", "final", "vote", "labelled", "finish_reason"}
OWN_FIELDS |= {"reward", "rewards"}


def solutions_item(row: Row, presumed_in: str, joined: bool, **common: Any) -> SolutionsItem:
    """`presumed_in` is empty if `solution` was mapped. If `joined`, `problem` comes later."""
    problem = "" if joined else required(row, "problem")
    entries: list[Row] = []
    if not is_blank(row.get("solutions")):
        entries = _aligned(row, sequence(row["solutions"], "solutions"))
    elif "solution" in row:
        beside = {name: row.get(name) for name in ("correct", "finish_reason")}
        lone = beside | {"text": row["solution"], "rewards": given_rewards(row)}
        if text(row["solution"], "solution") or text(row.get("finish_reason"), "finish_reason"):
            entries = [lone]
        elif not presumed_in:
            entries = [{"finish_reason": "error"}]
    solutions, source = [], presumed_in if is_blank(row.get("solutions")) else ""
    for number, entry in enumerate(entries):
        with located(f"solution {number}"):
            solutions.append(_solution(entry, source))
    return SolutionsItem(
        problem=problem,
        answer=text(row.get("answer"), "answer"),
        solutions=tuple(filter(None, solutions)),
        failed=solutions.count(None),
        **common,
    )


def gathered(items: Sequence[SolutionsItem], by_id: bool = False) -> list[SolutionsItem]:
    """Rows with the same problem become one item; if `by_id`, only those with one id."""
    rows: dict[object, list[SolutionsItem]] = {}
    for item in items:
        key = item.problem, item.answer, item.group, item.split, by_id and item.id
        rows.setdefault(key, []).append(item)
    return [own[0] if len(own) == 1 else _as_one(own) for own in rows.values()]


def joined(
    problems: Sequence[SolutionsItem], replies: Sequence[SolutionsItem]
) -> list[SolutionsItem]:
    """Give each problem the replies with its id. One that has none counts as a failed request."""
    found: dict[str, list[SolutionsItem]] = {problem.id: [] for problem in problems}
    for reply in replies:
        if reply.id not in found:
            known = (
                f"they have ids such as {problems[0].id!r}" if problems else "give their file too"
            )
            raise QKScoreError(f"{reply.place}: no problem has the id {reply.id!r}; {known}")
        found[reply.id].append(reply)
    return [_with_replies(problem, found[problem.id]) for problem in problems]


def without_failures(items: Sequence[SolutionsItem]) -> list[SolutionsItem]:
    """Leave out problems whose requests all failed. Say how many failed, or were cut off."""
    for item in items:
        if len(item.solutions) > MAX_SOLUTIONS:
            raise QKScoreError(
                f"{item.place}: {len(item.solutions)} solutions; the limit is {MAX_SOLUTIONS}"
            )
    kept = [replace(item, failed=0) for item in items if item.solutions or not item.failed]
    if failed := [item for item in items if item.failed]:
        notice(
            f"Left out {sum(item.failed for item in failed)} request(s) with no reply, the first "
            f"for {failed[0].place}, and with them {len(items) - len(kept)} problem(s)."
        )
    solutions = [solution for item in kept for solution in item.solutions]
    if cut_off := sum(solution.status == "truncated" for solution in solutions):
        notice(f"{cut_off} of {len(solutions)} replies were cut off, and most will have no answer.")
    return kept


def _with_replies(problem: SolutionsItem, replies: Sequence[SolutionsItem]) -> SolutionsItem:
    """After any that it has. A bare `solution` in a file of problems is no reply."""
    solutions = [s for one in (problem, *replies) for s in one.solutions if not s.presumed_in]
    failed = sum(reply.failed for reply in replies) or int(not solutions)
    return replace(problem, solutions=tuple(solutions), failed=failed)


def _aligned(row: Row, given: Sequence[Any]) -> list[Row]:
    """Each solution's fields, with those that stand in lists beside the solutions."""
    entries = [dict(one) if isinstance(one, Mapping) else {"text": one} for one in given]
    lists = {"rewards": shared_out(row, len(given))} if entries else {}
    for name in ("correct", "finish_reason"):
        if entries and not is_blank(row.get(name)):
            lists[name] = sequence(row[name], name)
    for name, values in lists.items():
        if len(values) != len(entries):
            raise QKScoreError(f"{name!r} has {len(values)} values for {len(entries)} solutions")
        for number, (entry, value) in enumerate(zip(entries, values, strict=True)):
            own = given_rewards(folded(entry)) if name == "rewards" else folded(entry).get(name)
            if value not in (None, {}) and own not in (None, {}):
                raise QKScoreError(f"solution {number}: both it and its problem give {name!r}")
            entry |= {} if value in (None, {}) else {name: value}
    return list(entries)


def _solution(entry: Row, presumed_in: str) -> Solution | None:
    """None for a request that failed."""
    row = folded(entry)
    reason = (text(row.get("finish_reason"), "finish_reason") or "").casefold()
    if reason in FAILURES:
        return None
    if reason and reason not in FINISHED | CUT_OFF:
        raise unknown("finish_reason", reason, sorted(FINISHED | CUT_OFF | FAILURES))
    if not reason and not isinstance(row.get("text"), str):
        required(row, "text")
    vote = row.get("vote")
    vote = vote if type(vote) is int and 0 <= vote < MAX_SOLUTIONS else None
    foreign = {name for name, own in (("vote", vote), ("status", status(row))) if own is None}
    return Solution(
        text=text(row.get("text"), "text") or EMPTY,
        correct=truth(row.get("correct"), "correct"),
        status="truncated" if reason in CUT_OFF else status(row),
        final=text(row.get("final"), "final"),
        vote=vote,
        labelled=text(row.get("labelled"), "labelled"),
        rewards=rewards_of(row),
        further=further(entry, {*OWN_FIELDS - foreign, *filter(is_reward_column, row)}, OWN_FIELDS),
        presumed_in=presumed_in,
    )


def _as_one(rows: Sequence[SolutionsItem]) -> SolutionsItem:
    """Further columns that differ among the rows go with their solutions."""
    for other in (row for row in rows if row.kept_columns != rows[0].kept_columns):
        raise QKScoreError(
            f"{other.place}: its problem is at {rows[0].place} too, with another value of "
            f"{' or '.join(other.kept_columns or ())}"
        )
    columns = [row.further or {} for row in rows]
    shared = {k: v for k, v in columns[0].items() if all(own.get(k) == v for own in columns)}
    solutions: list[Solution] = []
    for row, own in zip(rows, columns, strict=True):
        apart = further({k: v for k, v in own.items() if k not in shared}, (), OWN_FIELDS) or {}
        before = len(solutions)
        solutions += [
            replace(
                s,
                further=apart | (s.further or {}) or None,
                # Votes were cast among one row's solutions, and must be counted again.
                vote=None if before else s.vote,
            )
            for s in row.solutions
        ]
    failed = sum(row.failed for row in rows)
    return replace(rows[0], solutions=tuple(solutions), further=shared or None, failed=failed)
