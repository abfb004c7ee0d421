"""Known layouts, and what to say of an unknown one. resources/layouts.yaml has them."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.files import RESOURCES, read_yaml
from qkscore.items.mapping import Row, columns_in
from qkscore.items.values import AnswerFormat, column_name, folded
from qkscore.tasks import COMMON_FIELDS, TASKS

# Any of a line's fields can stand for its first.
NEEDED = {
    "logic": [["context"], ["statement"]],
    "choice": [["question"], ["options", "a", "right_option"]],
    "solutions": [["problem"]],
}


@dataclass(frozen=True)
class Layout:
    name: str
    fields: Sequence[str] = ()
    optional: Sequence[str] = ()
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    if_there: Mapping[str, str] = field(default_factory=dict)  # columns, of optional fields
    answer_format: AnswerFormat | None = None
    log: str | None = None
    labelled: bool = True

    def is_within(self, names: Collection[str]) -> bool:
        return all(column_name(name) in names for name in self.fields)

    def matches(self, names: Collection[str], asked_for: Collection[str]) -> bool:
        """`asked_for` are further columns that the user has named."""
        allowed = [column_name(name) for name in (*self.fields, *self.optional)]
        others = set(names) - {*COMMON_FIELDS, *map(column_name, asked_for)}
        return self.is_within(names) and all(
            any(fnmatchcase(name, pattern) for pattern in allowed) for name in others
        )

    def columns_for(self, names: Collection[str]) -> dict[str, str]:
        return {**self.columns} | {ours: x for ours, x in self.if_there.items() if x in names}

    def fits(self, row: Row) -> bool:
        return all(str(folded(row)[name]).strip() in own for name, own in self.values.items())

    def format_of(self, answer: Any) -> AnswerFormat | None:
        """An index is a number. Text such as "2" may as well be an option."""
        return self.answer_format if type(answer) is int or isinstance(answer, float) else None


@cache
def layouts_of(task: str) -> list[Layout]:
    entries: dict[str, Any] = read_yaml(RESOURCES / "layouts.yaml").get(task, {})
    return [Layout(name, **entry) for name, entry in entries.items()]


def layout_of(task: str, names: Collection[str], asked_for: Collection[str]) -> Layout | None:
    return next((one for one in layouts_of(task) if one.matches(names, asked_for)), None)


def lacking(task: str, names: Collection[str]) -> list[str]:
    """The fields that a row of these `names` needs, and has not."""
    return [either[0] for either in NEEDED[task] if set(names).isdisjoint(either)]


def after_mapping(names: Collection[str], columns: Mapping[str, str]) -> set[str]:
    """The fields that a header of these `names` would give."""
    given = {ours for ours, theirs in columns.items() if columns_in(theirs, names)}
    return given | (set(names) - columns.keys())


def unknown_layout(task: str, names: Sequence[str], columns: Mapping[str, str]) -> QKScoreError:
    """With the mapping of the fullest layout that these fields contain, or else one to fill in."""
    known = set(map(column_name, names))
    missing = lacking(task, after_mapping(known, columns)) or NEEDED[task][0]
    near = [
        one for one in layouts_of(task) if one.is_within(known) and one.labelled and not one.log
    ]
    answer = [] if "answer" in known or "answer" in columns else ["answer"]
    blank = dict.fromkeys([*missing, *answer], "COLUMN")
    start = max(near, key=lambda one: len(one.fields)) if near else Layout("", columns=blank)
    words = [f"{ours}={theirs}" for ours, theirs in start.columns_for(known).items()]
    words += ["--answer-format", start.answer_format] if start.answer_format else []
    return QKScoreError(
        f"{missing[0]!r} is missing, and no known layout has the fields {', '.join(names)}. "
        f"Map them, starting from: --columns {shlex.join(words)} "
        f"(the {task} task has {', '.join(TASKS[task].item_fields)})"
    )
