"""From a row to a multiple-choice item, however it lists its options and names the right one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from qkscore.errors import QKScoreError, located
from qkscore.hashing import seeded
from qkscore.items import LETTERS, ChoiceItem
from qkscore.items.mapping import Row
from qkscore.items.values import (
    AnswerFormat,
    ClassName,
    is_letter,
    option_letter,
    required,
    sequence,
    status,
    structure,
    text,
)

MAX_OPTIONS = 26


def choice_item(row: Row, form: AnswerFormat | None, seed: int, **common: Any) -> ChoiceItem:
    """Its `answer` is as the row gives it, unless `form` or its own labels settle the letter."""
    question, answer = required(row, "question"), text(row.get("answer"), "answer")
    if "right_option" in row:
        options, answer = _right_and_wrong(row, seed, question)
    else:
        given, labels = _listed(row)
        options = _filled(given)
        if isinstance(row.get("answer"), ClassName) and form in ("index0", "index1"):
            answer = _Letter(_by_class(row["answer"], options, form))
        elif answer is not None and form in ("index0", "index1"):
            answer = _Letter(option_letter(answer, options, form))
        elif answer is not None and labels is not None and form != "text":
            answer = _by_label(answer, labels[: len(options)], options)
    return ChoiceItem(
        question=question,
        options=tuple(options),
        status=status(row),
        answer=answer,
        context=text(row.get("context"), "context"),
        reasoning=text(row.get("reasoning"), "reasoning"),
        written=text(row.get("written"), "written"),
        **common,
    )


def letter_columns(row: Row) -> str:
    """Those that hold options."""
    if row.get("options") is not None or "right_option" in row:
        return ""
    return ascii_lowercase[: [*(letter in row for letter in ascii_lowercase), False].index(False)]


def settled(items: Sequence[ChoiceItem], form: AnswerFormat | None) -> list[ChoiceItem]:
    """With letters for answers, and without letters of the source's own before the options.

    Only a file of letters may say 'B' where an option reads 'B'. And "A. x" is a letter only where
    most of many rows are so, since "A. thaliana" and "B. subtilis" are not.
    """
    if form is None and all(is_letter(item.answer) for item in items if item.answer):
        form = "letter"
    dotted = sum(_unlettered(item.options, ".:") is not None for item in items)
    marks = ".:)" if dotted > max(2, len(items) / 2) else ")"
    found = []
    for item in items:
        options, answer = item.options, item.answer
        while bare := _unlettered(options, marks):
            options, answer = bare, dict(zip(options, bare, strict=True)).get(answer or "", answer)
        if answer is not None and not isinstance(answer, _Letter):
            with located(item.place):
                answer = option_letter(answer, options, form)
        found.append(replace(item, options=options, answer=answer and str(answer)))
    return found


class _Letter(str):
    """An answer that is known to be our own letter for an option."""


def _listed(row: Row) -> tuple[list[Any], list[Any] | None]:
    """The options, and the labels that the row gives them."""
    labels = row.get("option_labels")
    labels = None if labels is None else sequence(labels, "option_labels")
    if letters := letter_columns(row):
        if ascii_lowercase[len(letters) + 1 : len(letters) + 2] in row.keys() - {""}:
            raise QKScoreError(f"the option column {LETTERS[len(letters)]} is missing")
        return [row[letter] for letter in letters], labels
    given = structure([] if row.get("options") is None else row["options"], "options")
    if isinstance(given, Mapping):
        in_order = sorted(given) if all(map(is_letter, map(str, given))) else list(given)
        return [given[label] for label in in_order], in_order
    given = sequence(given, "options")
    if labels is not None and len(labels) != len(given):
        raise QKScoreError(f"{len(labels)} labels for {len(given)} options")
    return given, labels


def _filled(given: Sequence[Any]) -> list[str]:
    options = [text(option, "options") for option in given]
    while options and options[-1] is None:
        options.pop()
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise QKScoreError(
            f"{len(options)} options; give 2 to {MAX_OPTIONS}, in 'options' or in columns A, B, …"
        )
    if None in options:
        raise QKScoreError(f"option {LETTERS[options.index(None)]} is empty")
    return list(filter(None, options))


def _by_label(answer: str, labels: Sequence[Any], options: Sequence[str]) -> str:
    names = [(text(label, "option_labels") or "").casefold() for label in labels]
    if len(set(names)) < len(names):
        raise QKScoreError("two options have the same label")
    if answer.casefold() in names:
        return _Letter(LETTERS[names.index(answer.casefold())])
    if names == list(ascii_lowercase[: len(names)]):
        return answer
    if answer.casefold() not in (option.casefold() for option in options):
        raise QKScoreError(f"the answer {answer!r} is none of the labels {', '.join(names)}")
    return _Letter(option_letter(answer, options, "text"))


def _by_class(answer: ClassName, options: Sequence[str], form: AnswerFormat) -> str:
    """Its stored number counts from zero, and is the index only if its name does not say more."""
    names = list(answer.names)
    if all(map(is_letter, names)):
        return option_letter(answer, options, "letter")
    if all(map(str.isdecimal, names)):
        from_one = names == [str(number + 1) for number in range(len(names))]
        return option_letter(answer, options, "index1" if from_one else form)
    if answer in options or form == "index1":
        return option_letter(answer, options, "text")
    return option_letter(str(answer.number), options, form)


def _right_and_wrong(row: Row, seed: int, question: str) -> tuple[list[str], str]:
    """In an order that depends on the seed and the item's text alone."""
    wrong = sequence(row.get("wrong_options"), "wrong_options")
    options = _filled([required(row, "right_option"), *wrong])
    order = seeded("order", seed, question, options).sample(range(len(options)), len(options))
    return [options[index] for index in order], _Letter(LETTERS[order.index(0)])


def _unlettered(options: Sequence[str], marks: str) -> tuple[str, ...] | None:
    """What is left of options that all open with their own letter and one of these marks."""
    found = [
        re.fullmatch(rf"(?is)\(?{letter} ?[{marks}]\s*(\S.*)", option)
        for letter, option in zip(LETTERS, options, strict=False)
    ]
    return tuple(match[1] for match in found if match) if all(found) else None
