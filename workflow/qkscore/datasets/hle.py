"""Humanity's Last Exam (Phan et al., 2025), text only: open-ended, and as four-option HLE-¼."""

import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import NamedTuple

from qkscore.datasets import Parts, Recipe
from qkscore.datasets.sources import ROWS
from qkscore.files import read_json
from qkscore.hashing import seeded
from qkscore.items import ChoiceItem, SolutionsItem
from qkscore.items.rows import read_rows

WRONG_OPTIONS = 3


class Question(NamedTuple):
    id: str
    text: str
    answer: str
    wrong: list[str] | None  # None for an open question; empty if its options cannot be read


def questions(folder: Path) -> Iterator[Question]:
    for _, row in read_rows(folder / ROWS):
        if row["image"]:
            continue
        text, answer = row["question"].strip(), row["answer"].strip()
        if row["answer_type"] != "multipleChoice":
            yield Question(row["id"], text, answer, None)
            continue
        stem, _, listed = text.rpartition("Answer Choices:")
        options = _options(listed)
        right = options.get(answer.upper()[:1], "")
        wrong = [option for option in dict.fromkeys(options.values()) if option and option != right]
        yield Question(row["id"], stem.strip(), right, wrong if stem.strip() and right else [])


def _options(listed: str) -> dict[str, str]:
    """Options may span lines, so a line opens one only if it bears the next letter."""
    options: list[str] = []
    for line in listed.strip().splitlines():
        if match := re.fullmatch(
            rf"{LETTERS[len(options) : len(options) + 1] or '(?!)'}\.(.*)", line
        ):
            options.append(match[1])
        elif options:
            options[-1] += f"\n{line}"
    return {letter: option.strip() for letter, option in zip(LETTERS, options, strict=False)}


def load(recipe: Recipe) -> Parts:
    if recipe.task == "solutions":
        opened = [q for q in questions(recipe.folder) if q.wrong is None]
        yield (
            "all",
            "paper",
            [SolutionsItem(id=q.id, problem=q.text, answer=q.answer) for q in opened],
        )
        return
    written = read_json(Path(recipe.options["wrong_options"]))["options"]
    usable = [
        question._replace(wrong=wrong)
        for question in questions(recipe.folder)
        if len(wrong := question.wrong or written.get(question.id, [])) >= WRONG_OPTIONS
    ]
    seeded("hle", recipe.seed).shuffle(usable)
    if recipe.evaluation is not None:
        usable = usable[: recipe.size()]
    items = []
    for number, question in enumerate(usable):
        options = seeded(question.id, recipe.seed).sample(question.wrong or [], WRONG_OPTIONS)
        right = number % (WRONG_OPTIONS + 1)
        options.insert(right, question.answer)
        items.append(
            ChoiceItem(
                id=question.id,
                question=question.text,
                options=tuple(options),
                answer=LETTERS[right],
            )
        )
    yield "all", "paper", items
