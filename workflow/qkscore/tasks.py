"""The three tasks, the views in which each poses its items, and the names of the resulting sets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from qkscore.errors import QKScoreError, check_names


@dataclass(frozen=True)
class View:
    """A way to pose items."""

    items: str  # the view whose items file it reads
    prompt: str | None = None  # in place of the dataset's
    task: str | None = None  # in place of the dataset's
    only_for: Literal["reasoning", "verification"] | None = None
    methods: tuple[str, ...] = ()  # those that are evaluated on it


@dataclass(frozen=True)
class Task:
    prompt: str  # the default
    prompt_fields: tuple[str, ...]
    item_fields: tuple[str, ...]  # that `columns` can fill
    views: Mapping[str, View] = field(default_factory=dict)
    many_sets: bool = False  # whether a dataset may have setups and variants
    graded: bool = False  # whether its labels come from grading


COMMON_FIELDS = ("id", "group", "split")
PAPERS = ("logprob", "head")  # the methods that the papers compare
TASKS = {
    "logic": Task(
        "true_false",
        ("answer", "context", "statement"),
        ("context", "statement", "answer", *COMMON_FIELDS),
        many_sets=True,
    ),
    "choice": Task(
        "letters",
        ("context", "letter", "option", "options", "question", "reasoning"),
        (
            "question",
            "options",
            "answer",
            "context",
            "option_labels",
            "right_option",
            "wrong_options",
            *COMMON_FIELDS,
        ),
        views={
            "shuffled": View("shuffled", methods=PAPERS),
            "options_only": View("paper", "options_only", methods=("head", "ensemble")),
            "paper_reasoned": View("paper", "reasoning", None, "reasoning", PAPERS),
            "shuffled_reasoned": View("shuffled", "reasoning", None, "reasoning", PAPERS),
        },
    ),
    "solutions": Task(
        "solutions",
        ("problem", "solution"),
        (
            "problem",
            "answer",
            "solutions",
            "solution",
            "correct",
            "reward",
            "rewards",
            "finish_reason",
            "truncated",
            *COMMON_FIELDS,
        ),
        views={
            "self_check": View("self_check", "self_check", "logic", only_for="verification"),
            "forced": View("forced", "true_false", "logic", only_for="verification"),
        },
        graded=True,
    ),
}
VIEWS = {name: view for task in TASKS.values() for name, view in task.views.items()}


def checked_columns(task: str, columns: Mapping[str, str]) -> dict[str, str]:
    """By our names in lower case. A choice's options may also be given one by one, by letter."""
    mapping = {str(ours).strip().casefold(): theirs for ours, theirs in columns.items()}
    named = [ours for ours in mapping if task != "choice" or not re.fullmatch("[a-z]", ours)]
    check_names("field", named, TASKS[task].item_fields)
    if not all(isinstance(theirs, str) for theirs in mapping.values()):
        raise QKScoreError("each of 'columns' must be text: a column's name, or an expression")
    return mapping


@dataclass(frozen=True)
class SetName:
    """One setup of a dataset in one view, written `<setup>.<view>`. A variant is a view too."""

    setup: str = "all"
    view: str = "paper"

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(parts := text.split(".")) != 2:
            raise QKScoreError(f"{text!r} is not the name of a set, such as composed-2.paper")
        return cls(*parts)

    def __str__(self) -> str:
        return f"{self.setup}.{self.view}"

    def items_in(self, folder: Path) -> Path:
        view = VIEWS[self.view].items if self.view in VIEWS else self.view
        return folder / f"{SetName(self.setup, view)}.jsonl"

    def examples_in(self, folder: Path) -> Path:
        """Those of a few-shot prompt. All views of a variant have the same."""
        variant = WHOLE.view if self.view in VIEWS else self.view
        return folder / "examples" / f"{SetName(self.setup, variant)}.jsonl"

    def scores_in(self, folder: Path) -> Path:
        return folder / f"{self}.npz"


WHOLE = SetName()  # of a dataset that has no setups or variants
