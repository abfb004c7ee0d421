"""Prompts: text templates that also say where the key, the query and the answer are read.

`⟨k⟩` and `⟨q⟩` mark the character before them, and `⟨a⟩` the start of the answer, which runs to
the end. `⟨r⟩`, if there, makes the prompt a chat, in which it opens the model's reply. Templates
are parsed before any item is put in, so an item's text is never interpreted.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from qkscore.errors import QKScoreError, located, unknown
from qkscore.files import RESOURCES, read_yaml
from qkscore.hashing import digest
from qkscore.items import ChoiceItem, Item, LogicItem, SolutionsItem
from qkscore.tasks import TASKS

PROMPTS = RESOURCES / "prompts"
BETWEEN_EXAMPLES = "\n\n"
# A word in braces is a misspelt field, unless they are doubled or stand where LaTeX's do.
_STRAY = re.compile(r"\\[A-Za-z]+\{|[]}^_{]\{|\{([a-z_]{2,})\}")
_DOUBLED = re.compile(r"\{(\{[a-z_]+\})\}")


class Passage(NamedTuple):
    """One candidate's whole text, and where to read it, as character offsets.

    From `first` to `last` is its own text: a solution, an option's line end, or else the query.
    """

    text: str
    key: int
    query: int
    answer: int
    first: int | None  # none where that is the last token over one character
    last: int
    reply: int = 0  # zero for plain text


@dataclass(frozen=True)
class Prompt:
    name: str
    task: str
    template: str
    answers: tuple[str, ...] = ("true", "false")
    chat: bool = False  # whether the answer is the model's reply to all before it
    examples: tuple[Item, ...] = ()  # solved, before every item

    @classmethod
    def load(cls, task: str, name_or_file: str | Path | None = None) -> Prompt:
        """A bundled prompt by name, a user's own from a YAML file, or the task's default."""
        path = prompt_file(name_or_file or TASKS[task].prompt)
        with located(f"prompt {name_or_file or path.stem}"):
            fields = read_yaml(path)
            if not isinstance(fields, dict):
                raise QKScoreError("expected a YAML file with 'task' and 'template'")
            prompt = cls.from_record({"name": path.stem, "task": task} | fields)
            if prompt.task != task:
                raise QKScoreError(f"it is for the {prompt.task} task, not {task}")
        return prompt

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Prompt:
        for key in record.keys() - cls.__dataclass_fields__.keys():
            raise unknown("key", str(key), cls.__dataclass_fields__)
        answers = record.get("answers", cls.answers)
        if not all(isinstance(word, str) for word in answers) or len(set(answers)) != 2:
            raise QKScoreError(
                "'answers' must be two different words in quotes, the true one first"
            )
        fields: dict[str, Any] = {"template": None, **record, "answers": tuple(answers)}
        if rows := fields.pop("examples", None):
            from qkscore.items.parsing import read_items

            with located("examples"):
                _check_quoted(rows)
                fields["examples"] = tuple(read_items(rows, fields["task"]))
        return cls(**fields)

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        if not isinstance(self.template, str):
            raise QKScoreError("'template' is missing")
        if not isinstance(self.chat, bool):
            raise QKScoreError("'chat' must be true or false")
        if any(True not in example.labels for example in self.examples):
            raise QKScoreError("every example needs its answer")
        fields = TASKS[self.task].prompt_fields
        parts = _slots(fields).split(self.template)
        for name in filter(None, _STRAY.findall(" ".join(parts[::2]))):
            raise QKScoreError(f"{unknown('field', name, fields)} (as text, write {{{{{name}}}}})")
        slots = parts[1::2]
        marks = "".join(
            "k" if s == "{options}" else s[1] for s in slots if s[0] == "⟨" or s == "{options}"
        )
        if not re.fullmatch("(r?k|kr)(qa|aq)|r?akq", marks):
            raise QKScoreError(
                "the template needs one ⟨k⟩ (or {options}), then one ⟨q⟩, and one ⟨a⟩"
            )

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            name: getattr(self, name) for name in ("name", "task", "template")
        }
        record["answers"] = list(self.answers)
        further = {"chat": self.chat, "examples": [item.record() for item in self.examples]}
        return record | {name: value for name, value in further.items() if value}

    def digest(self) -> str:
        further = [self.chat, self.lead] if self.chat or self.lead else []
        return digest(self.template, self.answers, *further)

    def given(self, examples: Sequence[Item], chat: bool) -> Self:
        """With these examples, if there are any, and in the chat template if asked."""
        bare = (replace(x, split=None, further=None, kept_columns=None) for x in examples)
        return replace(self, examples=tuple(bare) or self.examples, chat=chat or self.chat)

    def reworded(self, name: str) -> Prompt:
        """A bundled prompt that has this one's examples, and is a chat if this one is."""
        return Prompt.load(self.task, name).given(
            self.examples, self.chat or "⟨r⟩" in self.template
        )

    @cached_property
    def lead(self) -> str:
        """The examples: each is the whole prompt, with its right answer."""
        solved = (self._plain(item)[item.labels.index(True)] for item in self.examples)
        return "".join(
            one.text[: one.reply]
            + "\n" * bool(one.reply)
            + one.text[one.reply :]
            + BETWEEN_EXAMPLES
            for one in solved
        )

    def passages(self, item: Item) -> list[Passage]:
        """One passage for each of the item's candidates."""
        plain = self._plain(item, self.lead)
        return [_as_chat(one) if self.chat and not one.reply else one for one in plain]

    def _plain(self, item: Item, lead: str = "") -> list[Passage]:
        template = self._lines(item)
        return [_render(template, *candidate, lead) for candidate in self._candidates(item)]

    def opening(self, item: Item, field: str) -> str:
        """The prompt up to `field`, which is what a model is given to write that field."""
        before = self._lines(item).partition(f"{{{field}}}")[0]
        return _render(before, *next(self._candidates(item))).text

    def _lines(self, item: Item) -> str:
        if isinstance(item, ChoiceItem) and not item.context:
            return re.sub(r"(?m)^.*\{context\}\n", "", self.template)
        return self.template

    def _candidates(self, item: Item) -> Iterator[tuple[dict[str, str], int]]:
        """Each candidate's fields, and how far into {options} its key is."""
        if isinstance(item, LogicItem):
            for word in self.answers:
                yield {"context": item.context, "statement": item.statement, "answer": word}, 0
        elif isinstance(item, ChoiceItem):
            options = item.option_lines
            lines = [f"{x}. {option}\n" for x, option in zip(item.letters, options, strict=True)]
            shared = {
                "context": item.context or "",
                "question": item.question,
                "options": "".join(lines),
                "reasoning": item.reasoning or "",
            }
            end = 0
            for letter, option, line in zip(item.letters, options, lines, strict=True):
                end += len(line)
                yield shared | {"letter": letter, "option": option}, end - 1
        elif isinstance(item, SolutionsItem):
            if not item.solutions:
                raise QKScoreError(f"{item.place}: no solutions to score")
            for solution in item.solutions:
                yield {"problem": item.problem, "solution": solution.text}, 0


def prompt_file(name_or_file: str | Path) -> Path:
    bundled = {path.stem: path for path in sorted(PROMPTS.glob("*.yaml"))}
    path = bundled.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise unknown("prompt or prompt file", str(name_or_file), bundled)
    return path


def _check_quoted(value: Any, name: str = "") -> None:
    """YAML reads `010` as 8 and `no` as false, which suits only an answer."""
    if isinstance(value, Mapping):
        for key, entry in value.items():
            _check_quoted(entry, key)
    elif isinstance(value, list | tuple):
        for entry in value:
            _check_quoted(entry, name)
    elif not isinstance(value, str) and not (name == "answer" and isinstance(value, bool)):
        raise QKScoreError(f"{name!r} has {value!r}; put it in quotes")


def _slots(fields: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(⟨[kqar]⟩|\{{(?:{'|'.join(fields)})\}})")


def _as_chat(passage: Passage) -> Passage:
    """The answer becomes the reply. The white space between the two turns is dropped."""
    asked, reply = passage.text[: passage.answer].rstrip(), passage.text[passage.answer :].lstrip()
    dropped = len(passage.text) - len(asked) - len(reply)

    def moved(place: int) -> int:
        return place if place < len(asked) else max(place - dropped, len(asked) - 1)

    key, query, last = map(moved, (passage.key, passage.query, passage.last))
    first = None if passage.first is None else moved(passage.first)
    return Passage(asked + reply, key, query, len(asked), first, last, len(asked))


def _render(template: str, fields: Mapping[str, str], option_key: int, lead: str = "") -> Passage:
    text, ends = lead, dict.fromkeys("kqar", 0)
    own: tuple[int | None, int] | None = None
    for index, part in enumerate(_slots(fields).split(template)):
        if index % 2 == 0:
            text += _DOUBLED.sub(r"\1", part)
        elif part[0] == "⟨":
            ends[part[1]] = len(text)
        else:
            if part == "{options}":
                ends["k"] = len(text) + option_key + 1
                own = None, ends["k"] - 1
            elif part == "{solution}":
                own = len(text), len(text) + len(fields["solution"]) - 1
            text += fields[part[1:-1]]
    key, query = ends["k"] - 1, ends["q"] - 1
    return Passage(text, key, query, ends["a"], *own or (None, query), ends["r"])
