"""From rows to checked items. Every items file and every list of dicts comes through here."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any, cast

from qkscore.errors import QKScoreError, located, unknown
from qkscore.items import (
    SPLITS,
    STATUSES,
    ChoiceItem,
    Item,
    LogicItem,
    Solution,
    SolutionsItem,
    Status,
)
from qkscore.items.rewards import check_rewards, given_rewards, rewards_of, shared_out
from qkscore.items.rows import column_name, read_rows
from qkscore.items.values import AnswerFormat, is_letter, option_letter, sequence, text, truth
from qkscore.tasks import TASKS

MAX_OPTIONS = 26
MAX_SOLUTIONS = 256
REQUIRED = {"logic": ("context", "statement"), "choice": ("question",), "solutions": ("problem",)}

Row = Mapping[str, Any]
ItemSource = str | os.PathLike[str] | Iterable[Row | Item]


def read_items(
    source: ItemSource,
    task: str,
    *,
    columns: Mapping[str, str] | None = None,
    answer_format: AnswerFormat | None = None,
    keep: Collection[str] = (),
) -> list[Any]:
    """Read the items of `task` from a file or from dicts.

    `columns` maps our field names to the source's; `a.b` reaches into a nested column. The
    columns in `keep`, which every row must fill, stay with the items.
    """
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    mapping = {ours: column_name(theirs) for ours, theirs in (columns or {}).items()}
    rows: Iterable[tuple[str, Any]]
    if isinstance(source, str | os.PathLike):
        label = str(source)
        rows = read_rows(Path(source), [mapping.get(name, name) for name in REQUIRED[task]])
    else:
        label = "the list"
        rows = ((f"item {number}", row) for number, row in enumerate(source, 1))

    items: list[Any] = []
    first_seen: dict[str, str] = {}
    for place, row in rows:
        with located(place):
            fields = _fields(row.record() if isinstance(row, Item) else row, mapping)
            name = text(fields.get("id"), "id") or str(len(items))
            if name in first_seen:
                raise QKScoreError(f"the id {name!r} is already used at {first_seen[name]}")
            first_seen[name] = place
            items.append(
                _PARSERS[task](
                    fields,
                    id=name,
                    group=text(fields.get("group"), "group"),
                    split=text(fields.get("split"), "split"),
                    kept_columns=_kept(fields, keep),
                    origin=place,
                )
            )
    if not items:
        raise QKScoreError(f"{label}: no items")
    items = _with_splits(items)
    if task == "solutions":
        check_rewards(items)
    return _with_letters(items, answer_format) if task == "choice" else items


def _fields(row: Any, mapping: Mapping[str, str]) -> Row:
    if not isinstance(row, Mapping):
        raise QKScoreError(f"expected an object with named fields, not a {type(row).__name__}")
    fields = {column_name(name): value for name, value in row.items()}
    mapped = {}
    for ours, theirs in mapping.items():
        outer, _, inner = theirs.partition(".")
        if theirs in fields:
            mapped[ours.casefold()] = fields[theirs]
        elif isinstance(fields.get(outer), Mapping):
            mapped[ours.casefold()] = _fields(fields[outer], {"value": inner})["value"]
        else:
            raise unknown("column", theirs, fields)
    return fields | mapped


def _kept(row: Row, names: Iterable[str]) -> dict[str, str] | None:
    kept = dict(row.get("kept_columns") or {})
    for name in names:
        if name not in kept:
            key = column_name(name)
            kept[name] = _required(_fields(row, {key: key}), key)
    return kept or None


def _required(row: Row, name: str) -> str:
    if (value := text(row.get(name), name)) is None:
        found = "is empty" if name in row else f"is missing; the row has {', '.join(row)}"
        raise QKScoreError(f"{name!r} {found}")
    return value


def _status(row: Row) -> Status | None:
    return cast(Status, row["status"]) if row.get("status") in STATUSES else None


def _logic(row: Row, **common: Any) -> LogicItem:
    return LogicItem(
        context=_required(row, "context"),
        statement=_required(row, "statement"),
        answer=truth(row.get("answer"), "answer"),
        **common,
    )


def _choice(row: Row, **common: Any) -> ChoiceItem:
    question = _required(row, "question")
    if row.get("options") is not None:
        options = [text(option, "options") for option in sequence(row["options"], "options")]
    else:
        named = [letter in row for letter in ascii_lowercase] + [False]
        options = [text(row[x], x.upper()) for x in ascii_lowercase[: named.index(False)]]
        if ascii_lowercase[len(options) + 1 : len(options) + 2] in row.keys() - {""}:
            raise QKScoreError(
                f"the option column {ascii_lowercase[len(options)].upper()} is missing"
            )
    while options and options[-1] is None:
        options.pop()
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise QKScoreError(
            f"{len(options)} options; give 2 to {MAX_OPTIONS}, in 'options' or in columns A, B, …"
        )
    if None in options:
        raise QKScoreError(f"option {ascii_lowercase[options.index(None)].upper()} is empty")
    return ChoiceItem(
        question=question,
        options=tuple(filter(None, options)),
        status=_status(row),
        answer=text(row.get("answer"), "answer"),
        context=text(row.get("context"), "context"),
        reasoning=text(row.get("reasoning"), "reasoning"),
        written=text(row.get("written"), "written"),
        **common,
    )


def _with_splits(items: list[Any]) -> list[Any]:
    """Read `train` and `test` as ours. One foreign name throughout is only the rows' origin."""
    names = {item.split for item in items}
    if names <= {None, *SPLITS}:
        return items
    if len(names) == 1:
        return [replace(item, split=None) for item in items]
    sides = dict(zip(("train", "test", *SPLITS), SPLITS * 2, strict=True))
    for item in items:
        if item.split and item.split.casefold() not in sides:
            raise QKScoreError(f"{item.place}: {unknown('split', item.split, sides)}")
    return [replace(item, split=item.split and sides[item.split.casefold()]) for item in items]


def _with_letters(items: list[ChoiceItem], form: AnswerFormat | None) -> list[ChoiceItem]:
    """Turn answers into letters. Only a file of letters may say 'B' where an option reads 'B'."""
    if form is None and all(is_letter(item.answer) for item in items if item.answer):
        form = "letter"
    for index, item in enumerate(items):
        if item.answer is not None:
            with located(item.place):
                items[index] = replace(item, answer=option_letter(item.answer, item.options, form))
    return items


def _solutions(row: Row, **common: Any) -> SolutionsItem:
    problem = _required(row, "problem")
    if row.get("solutions") not in (None, ""):
        given = sequence(row["solutions"], "solutions")
        beside = shared_out(row, len(given))
    elif solution := text(row.get("solution"), "solution"):
        given = [{"text": solution, "correct": row.get("correct")}]
        beside = [given_rewards(row)]
    else:
        given = beside = []
    if len(given) > MAX_SOLUTIONS:
        raise QKScoreError(f"{len(given)} solutions; the limit is {MAX_SOLUTIONS}")
    solutions = []
    for number, entry in enumerate(given):
        with located(f"solution {number}"):
            fields = _fields(entry if isinstance(entry, Mapping) else {"text": entry}, {})
            solutions.append(_solution(fields, beside[number]))
    answer = text(row.get("answer"), "answer")
    return SolutionsItem(problem=problem, answer=answer, solutions=tuple(solutions), **common)


def _solution(row: Row, beside: Row) -> Solution:
    """`beside` has the rewards that stand in the problem's own row."""
    vote = row.get("vote")
    return Solution(
        text=_required(row, "text"),
        correct=truth(row.get("correct"), "correct"),
        status=_status(row),
        final=text(row.get("final"), "final"),
        vote=vote if isinstance(vote, int) and 0 <= vote < MAX_SOLUTIONS else None,
        labelled=text(row.get("labelled"), "labelled"),
        rewards=rewards_of(given_rewards(row), beside),
    )


_PARSERS: dict[str, Callable[..., Item]] = {
    "logic": _logic,
    "choice": _choice,
    "solutions": _solutions,
}
