"""The items of the three tasks. Each has candidates, of which labels say which are right."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Any, ClassVar, Literal

from qkscore.files import write_jsonl

SPLITS = ("calibration", "evaluation")
EMPTY = "(nothing)"  # stands for a solution of which the model wrote no word

# What became of a generated text: an answer was read, or why none was.
Status = Literal["answered", "truncated", "unparsable", "timeout"]
STATUSES: tuple[Status, ...] = ("answered", "truncated", "unparsable", "timeout")


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    task: ClassVar[str]
    id: str = ""
    group: str | None = None
    split: str | None = None
    kept_columns: dict[str, str] | None = field(default=None, hash=False)  # for `by` and `cue`
    further: dict[str, Any] | None = field(default=None, hash=False)  # the source's other columns
    origin: str = field(default="", compare=False)  # file and row, for error messages

    @property
    def premise(self) -> str:
        """The text that calibration and evaluation must never share."""
        raise NotImplementedError

    @property
    def labels(self) -> list[bool | None]:
        """Whether each candidate is right."""
        raise NotImplementedError

    @property
    def outcomes(self) -> list[tuple[Status | None, int | None]]:
        """For each candidate, its generation's status and the answer that it votes for."""
        return [(None, None)] * len(self.labels)

    @property
    def place(self) -> str:
        return self.origin or f"item {self.id!r}"

    def column(self, name: str) -> str:
        return (self.kept_columns or {})[name]

    def record(self) -> dict[str, Any]:
        """The item as a row of an items file."""
        return _record(self)


@dataclass(frozen=True, slots=True, kw_only=True)
class LogicItem(Item):
    task: ClassVar[str] = "logic"
    context: str
    statement: str
    answer: bool | None = None

    @property
    def premise(self) -> str:
        return self.context

    @property
    def labels(self) -> list[bool | None]:
        return [None, None] if self.answer is None else [self.answer, not self.answer]


@dataclass(frozen=True, slots=True, kw_only=True)
class ChoiceItem(Item):
    task: ClassVar[str] = "choice"
    question: str
    options: tuple[str, ...]
    answer: str | None = None  # a letter
    context: str | None = None
    reasoning: str | None = None  # the model's own, up to where it gave its answer
    written: str | None = None  # the letter that it gave there
    status: Status | None = None

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)]

    @property
    def option_lines(self) -> list[str]:
        return [re.sub(r"\s*\n\s*", " ", option) for option in self.options]

    @property
    def premise(self) -> str:
        return self.context or self.question

    @property
    def labels(self) -> list[bool | None]:
        return [None if self.answer is None else self.answer == x for x in self.letters]

    @property
    def outcomes(self) -> list[tuple[Status | None, int | None]]:
        return [(self.status, n if x == self.written else None) for n, x in enumerate(self.letters)]


@dataclass(frozen=True, slots=True, kw_only=True)
class Solution:
    text: str  # empty only while it is read, if its request failed
    correct: bool | None = None
    status: Status | None = None
    final: str | None = None  # the answer that the text ends on
    vote: int | None = None  # the first solution of the problem with an equivalent answer
    labelled: str | None = None  # how `correct` was decided, unless it came with the file
    rewards: dict[str, float] | None = field(default=None, hash=False)  # that came with it, by name
    further: dict[str, Any] | None = field(default=None, hash=False)
    # The source that has it as a bare `solution`, which is only presumed to be a model's.
    presumed_in: str = field(default="", compare=False)

    @property
    def is_read(self) -> bool:
        """Whether its final answer has been looked for."""
        return self.vote is not None or self.status not in (None, "answered")


@dataclass(frozen=True, slots=True, kw_only=True)
class SolutionsItem(Item):
    task: ClassVar[str] = "solutions"
    problem: str
    answer: str | None = None
    solutions: tuple[Solution, ...] = ()
    # The places, among the solutions as they were given, of requests that were left out.
    failed: tuple[int, ...] = field(default=(), compare=False)

    def given_index(self, index: int) -> int:
        """A solution's place among those that were given."""
        for place in self.failed:
            index += place <= index
        return index

    @property
    def premise(self) -> str:
        return self.problem

    @property
    def labels(self) -> list[bool | None]:
        return [solution.correct for solution in self.solutions]

    @property
    def outcomes(self) -> list[tuple[Status | None, int | None]]:
        return [(solution.status, solution.vote) for solution in self.solutions]


def _record(entry: Item | Solution) -> dict[str, Any]:
    """Without what is empty, or known only while reading. Further columns stand beside ours."""
    row = {one.name: getattr(entry, one.name) for one in fields(entry) if one.compare}
    if "solutions" in row:
        # So that reading it again does not ask anew how each ended.
        row["solutions"] = [
            _record(solution) | ({} if solution.status else {"finish_reason": "stop"})
            for solution in row["solutions"]
        ]
    further = row.pop("further") or {}
    return {name: value for name, value in row.items() if value is not None} | further


def write_items(path: Path, items: Iterable[Item]) -> None:
    write_jsonl(path, (item.record() for item in items))
