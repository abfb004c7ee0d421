"""From rows to problems with their solutions: as lists, one to a row, or in a file of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from qkscore.errors import QKScoreError, located
from qkscore.items import EMPTY, Solution, SolutionsItem, endings
from qkscore.items.mapping import Row
from qkscore.items.rewards import given_rewards, is_reward_column, rewards_of, shared_out
from qkscore.items.values import folded, further, is_blank, required, sequence, status, text, truth

MAX_SOLUTIONS = 256
OWN_FIELDS = {"text", "correct", "status", "final", "vote", "labelled", "finish_reason"}
OWN_FIELDS |= {"reward", "rewards"}
RESERVED = OWN_FIELDS | {*endings.FIELDS}  # names that would be read again


def solutions_item(row: Row, presumed_in: str, joined: bool, **common: Any) -> SolutionsItem:
    """`presumed_in` is empty if `solution` was mapped. If `joined`, `problem` comes later."""
    problem, solutions = "" if joined else required(row, "problem"), []
    answer = text(row.get("answer"), "answer")
    topic = f"{problem}\n{answer or ''}"
    if not is_blank(row.get("solutions")):
        entries = _aligned(row, sequence(row["solutions"], "solutions"))
        told = endings.told_of_each(row, len(entries)) if entries else []
        for number, entry in enumerate(entries):
            with located(f"solution {number}"):
                solutions.append(_solution(entry, told[number], topic, ""))
    elif "solution" in row or endings.tells_of_trouble(row):
        own = {"text": row.get("solution"), "correct": row.get("correct")}
        solutions = [_solution(own | {"rewards": given_rewards(row)}, row, topic, presumed_in)]
    return SolutionsItem(problem=problem, answer=answer, solutions=tuple(solutions), **common)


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


def check_counts(items: Sequence[SolutionsItem]) -> None:
    for item in items:
        if len(item.solutions) > MAX_SOLUTIONS:
            raise QKScoreError(
                f"{item.place}: {len(item.solutions)} solutions; the limit is {MAX_SOLUTIONS}"
            )


def _with_replies(problem: SolutionsItem, replies: Sequence[SolutionsItem]) -> SolutionsItem:
    """After any that it has. A bare `solution` in a file of problems is no reply."""
    solutions = [s for one in (problem, *replies) for s in one.solutions if not s.presumed_in]
    return replace(problem, solutions=tuple(solutions or [Solution(text="")]))


def _aligned(row: Row, given: Sequence[Any]) -> list[Row]:
    """Each solution's fields, with those that stand in lists beside the solutions."""
    entries = [dict(one) if isinstance(one, Mapping) else {"text": one} for one in given]
    lists = {"rewards": shared_out(row, len(given))} if entries else {}
    if entries and not is_blank(row.get("correct")):
        lists["correct"] = sequence(row["correct"], "correct")
    for name, values in lists.items():
        if len(values) != len(entries):
            raise QKScoreError(f"{name!r} has {len(values)} values for {len(entries)} solutions")
        for number, (entry, value) in enumerate(zip(entries, values, strict=True)):
            own = given_rewards(folded(entry)) if name == "rewards" else folded(entry).get(name)
            if value not in (None, {}) and own not in (None, {}):
                raise QKScoreError(f"solution {number}: both it and its problem give {name!r}")
            entry |= {} if value in (None, {}) else {name: value}
    return list(entries)


def _solution(entry: Row, beside: Row, topic: str, presumed_in: str) -> Solution:
    row = folded(entry)
    if not is_blank(beside.get("finish_reason")) and not is_blank(row.get("finish_reason")):
        raise QKScoreError("both it and its problem give 'finish_reason'")
    lacking = (name for name in endings.FIELDS if name in beside and is_blank(row.get(name)))
    told = row | {name: beside[name] for name in lacking}
    if "text" not in row and not endings.tells_of_failure(told):
        required(row, "text")
    if (ending := endings.ending(row.get("text"), told, topic)) == "failed":
        only_blank = is_blank(row.get("text")) and not endings.tells_of_trouble(told)
        return Solution(text="", presumed_in=presumed_in if only_blank else "")
    vote = row.get("vote")
    vote = vote if type(vote) is int and 0 <= vote < MAX_SOLUTIONS else None
    foreign = {name for name, own in (("vote", vote), ("status", status(row))) if own is None}
    return Solution(
        text=text(row.get("text"), "text") or EMPTY,
        correct=truth(row.get("correct"), "correct"),
        status="truncated" if ending == "cut off" else status(row),
        final=text(row.get("final"), "final"),
        vote=vote,
        labelled=text(row.get("labelled"), "labelled"),
        rewards=rewards_of(row),
        further=further(entry, {*OWN_FIELDS - foreign, *filter(is_reward_column, row)}, RESERVED),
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
    failed: list[int] = []
    for row, own in zip(rows, columns, strict=True):
        apart = further({k: v for k, v in own.items() if k not in shared}, (), RESERVED) or {}
        before = len(solutions)
        failed += [before + len(failed) + place for place in row.failed]
        solutions += [
            replace(
                s,
                further=apart | (s.further or {}) or None,
                # Votes were cast among one row's solutions, and must be counted again.
                vote=None if before else s.vote,
            )
            for s in row.solutions
        ]
    return replace(
        rows[0], solutions=tuple(solutions), further=shared or None, failed=tuple(failed)
    )
