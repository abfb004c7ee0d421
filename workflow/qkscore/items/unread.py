"""What a row holds and its mapping would pass over, though the item is wrong without it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.items import SolutionsItem, endings
from qkscore.items.mapping import Row
from qkscore.items.values import column_name, folded, is_blank, opened, truth_word

PASSAGES = ("passage", "article", "paragraph", "story")
_REPLY_KEYS = {"text", "content", "message", "choices"}  # of an object that holds a reply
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


def check_endings(item: SolutionsItem, row: Row, fields: Row, columns: Mapping[str, str]) -> None:
    """A reply that the row says, anywhere, was cut off or failed must have been read as that.

    `fields` is the row by our names.
    """
    if not item.solutions or not columns.keys().isdisjoint(endings.FIELDS):
        return
    listed = opened(fields.get("solutions"))
    if "finish_reason" in row or (isinstance(listed, list) and all(map(_tells_its_own, listed))):
        return
    cut_off = any(solution.status == "truncated" for solution in item.solutions)
    failed = not all(solution.text for solution in item.solutions)
    reply = columns.get("solutions") or columns.get("solution") or ""
    for path, told in _marks(row):
        if _is_of_something_else(path, told, reply):
            continue
        if not (failed if endings.tells_of_failure(told) else cut_off):
            raise QKScoreError(
                f"its {path} is {str(*told.values())[:40]!r}; map 'finish_reason' or 'truncated' "
                "too, or that reply would count as a finished one. If it means something else, "
                "map truncated=\"'no'\""
            )


def check_texts(row: Row, names: Iterable[str], columns: Mapping[str, str]) -> None:
    """A spreadsheet holds a list or object as text too. A model's reply may be a JSON object."""
    for name in names:
        if "to_string" in columns.get(name, ""):
            continue
        match opened(row.get(name)):
            case list(entries) if _has_text(entries):
                found = "a list of texts"
            case dict(entries) if entries and (name != "solution" or entries.keys() & _REPLY_KEYS):
                found = "an object"
            case _:
                continue
        several = " If each is a reply, map solutions=COLUMN." if name == "solution" else ""
        raise QKScoreError(
            f"its {name!r} is {found}.{several} Map a part as in {name}=COLUMN[0].content, or the "
            f"whole text as {name}=to_string(COLUMN)"
        )


def has_failure(row: Row) -> bool:
    return any(endings.tells_of_failure(told) for _, told in _marks(row))


def _is_of_something_else(path: str, told: Row, reply: str) -> bool:
    """Tests and judges fail too. An error is the request's only at the top, or beside the reply."""
    holder, reply = (re.sub(r'"|\[[\d*]*]', "", one).casefold() for one in (path, reply))
    holder = holder.rpartition(".")[0]
    general = told.keys() & {"error", "status"} and endings.tells_of_failure(told)
    return bool(general and holder and f"{holder}." not in reply)


def _has_text(value: Any) -> bool:
    """An interval or a matrix has none."""
    return any(map(_has_text, value)) if isinstance(value, list) else isinstance(value, str | dict)


def _tells_its_own(solution: Any) -> bool:
    if not isinstance(solution, Mapping):
        return False
    own = folded(solution)
    return "finish_reason" in own or endings.is_settled(own)


def _marks(value: Any, name: str = "", path: str = "") -> Iterator[tuple[str, Row]]:
    """Fields at any depth that tell of trouble: each one's path, and its value by our name."""
    ours, value = _our_name(name), opened(value)
    if isinstance(value, list):
        for entry in value:
            yield from _marks(entry, name, f"{path}[*]")
    elif _is_trouble(ours, value):
        yield path, {ours: value}
    elif isinstance(value, Mapping):
        for inner, entry in value.items():
            step = inner if str(inner).isidentifier() else f'"{inner}"'
            yield from _marks(entry, column_name(inner), f"{path}.{step}" if path else step)


def _is_trouble(name: str, value: Any) -> bool:
    if name == "done":
        return truth_word(value) is False
    return name in endings.FIELDS and endings.tells_of_trouble({name: value})


@lru_cache
def _our_name(name: str) -> str:
    """Under `stop_reason`, unlike `finish_reason`, a word that we do not know is no error."""
    bare = _DECORATION.sub("", name.removesuffix(".type"))
    return {"finish_reason": "stop_reason", "stopped_limit": "truncated"}.get(bare, bare)
