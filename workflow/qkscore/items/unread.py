"""What a row holds and its mapping would pass over, though the item is wrong without it."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.items import SolutionsItem, endings
from qkscore.items.mapping import Row
from qkscore.items.values import column_name, is_blank, sequence

PASSAGES = ("passage", "article", "paragraph", "story")
_DECORATION = re.compile(r"^(?:.*\.)?(?:is_|was_)?|_?\d+$")  # as in out.finish_reason_2


def check_passage(row: Row, columns: Mapping[str, str]) -> None:
    """Of a question. Any mapping that names the column, or `context`, settles it."""
    if "context" in row:
        return
    mapped = column_name(" ".join(columns.values()))
    for name in PASSAGES:
        if name not in mapped and not is_blank(row.get(name)):
            raise QKScoreError(
                f"the model would not see its {name!r}; map context={name}, or context=\"''\" to "
                "ask the questions without it"
            )


def check_endings(item: SolutionsItem, row: Row, columns: Mapping[str, str]) -> None:
    """A reply that the row says, anywhere, was cut off or failed must have been read as that."""
    has_texts = "solutions" in columns or "solution" in columns or "solutions" not in row
    if not has_texts or not item.solutions or not columns.keys().isdisjoint(endings.FIELDS):
        return
    if "finish_reason" in row or "finish_reason" in columns.get("solutions", ""):
        return
    cut_off = any(solution.status == "truncated" for solution in item.solutions)
    failed = not all(solution.text for solution in item.solutions)
    for name, told in _marks(row):
        if not (failed if endings.tells_of_failure(told) else cut_off):
            raise _passed_over(name, told)


def check_finished(further: Row) -> None:
    """Of one solution that was read as finished, whose further fields may say that it was not."""
    for name, told in _marks(further):
        raise _passed_over(name, told)


def check_one_reply(cell: Any) -> None:
    """A spreadsheet holds a list of replies as text too."""
    try:
        listed = sequence(cell, "solution")
    except QKScoreError:
        return
    if sum(isinstance(entry, str) for entry in listed) > 1:
        raise QKScoreError(
            "its 'solution' is a list of texts; map solutions=COLUMN if each is a reply, or "
            "solutions=[COLUMN] if the list is one"
        )


def has_failure(row: Row) -> bool:
    return any(endings.tells_of_failure(told) for _, told in _marks(row))


def _passed_over(name: str, told: Row) -> QKScoreError:
    return QKScoreError(
        f"its {name!r} is {str(*told.values())[:40]!r}; map 'finish_reason' or 'truncated' too, "
        "or that reply would count as a finished one"
    )


def _marks(value: Any, name: str = "") -> Iterator[tuple[str, Row]]:
    """Fields at any depth that tell of trouble, each with its value under our name for it."""
    ours = _our_name(name)
    if isinstance(value, list):
        for entry in value:
            yield from _marks(entry, name)
    elif _is_trouble(ours, value):
        yield name, {ours: value}
    elif isinstance(value, Mapping):
        for inner, entry in value.items():
            yield from _marks(entry, column_name(inner))


def _is_trouble(name: str, value: Any) -> bool:
    if name == "done":
        return value is False
    return name in endings.FIELDS and endings.tells_of_trouble({name: value})


@lru_cache
def _our_name(name: str) -> str:
    """Under `stop_reason`, unlike `finish_reason`, a word that we do not know is no error."""
    bare = _DECORATION.sub("", name)
    return "stop_reason" if bare == "finish_reason" else bare
