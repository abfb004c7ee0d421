"""From rows to checked items. Every items file and every list of dicts comes through here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, get_args

from qkscore.errors import QKScoreError, check_names, located, unknown
from qkscore.items import SPLITS, Item, LogicItem, SolutionsItem, endings, logs, unread
from qkscore.items.choices import choice_item, letter_columns, settled
from qkscore.items.layouts import Layout, after_mapping, lacking, layout_of, unknown_layout
from qkscore.items.mapping import Row, columns_in, looked_up, whole_columns
from qkscore.items.rewards import check_rewards, is_reward_column
from qkscore.items.solutions import check_counts, gathered, joined, solutions_item
from qkscore.items.sources import ItemSource, Table, tables_in
from qkscore.items.spreadsheets import NoHeader, SheetRow
from qkscore.items.values import (
    AnswerFormat,
    column_name,
    folded,
    further,
    is_blank,
    required,
    status,
    text,
    truth,
)
from qkscore.progress import notice
from qkscore.tasks import TASKS, checked_columns

FILE = "source_file"  # the column that tells several files apart
OF_A_REPLY = {"solution", "solutions", "correct", "reward", "rewards", "finish_reason", "truncated"}
TEXTS = {
    "logic": ("context", "statement"),
    "choice": ("context", "question"),
    "solutions": ("problem", "answer", "solution"),
}
WRITTEN = {"choice": ("status", "reasoning", "written")}  # fields that only our own steps fill


def read_items(
    source: ItemSource,
    task: str,
    *,
    columns: Mapping[str, str] | None = None,
    answer_format: AnswerFormat | None = None,
    keep: Collection[str] = (),
    seed: int = 0,
) -> list[Any]:
    """Read the items of `task` from files, a folder, a frame, a Hub dataset or dicts.

    `columns` maps our field names to the source's, or to JMESPath expressions. Every row must
    fill the columns in `keep`. `seed` orders options that come as the right one and the wrong ones.
    """
    check_names("task", [task], TASKS)
    check_names("answer format", filter(None, [answer_format]), get_args(AnswerFormat))
    tables = tables_in(source)
    reader = _Reader(task, checked_columns(task, columns or {}), answer_format, keep, seed)
    parts = [reader.read(table, several=len(tables) > 1) for table in tables]
    if task == "solutions":
        items = _problems(parts)
    else:
        items = _with_ids([part.items for part in parts], [table.file for table in tables])
    if not items:
        raise QKScoreError(f"{tables[0].label}: no items")
    _check_ids(items)
    return _with_splits(items)


@dataclass
class _Part:
    """One table's items. Those without an id have an empty one."""

    items: list[Any]
    file: str | None
    replies_only: bool = False
    by_sample: bool = False  # whether the user has said that a row is one sample
    read_before: bool = False


@dataclass(frozen=True)
class _Reader:
    task: str
    columns: Mapping[str, str]
    answer_format: AnswerFormat | None
    keep: Collection[str]
    seed: int

    def read(self, table: Table, several: bool) -> _Part:
        try:
            rows = table.rows(self._is_header)
            place, first = next(rows, (table.label, None))
        except NoHeader as error:
            with located(table.label):
                problem = self._unknown(error.cells)
                raise QKScoreError(f"no header row: {problem}") from None
        if first is None and place == table.label:
            raise QKScoreError(f"{table.label}: no items")
        rows = chain([(place, first)], rows)
        if isinstance(first, Item) and first.task == self.task and not (self.columns or self.keep):
            return _Part([self._ready(*row) for row in rows], table.file, read_before=True)
        with located(place):
            layout = self._layout(_as_row(first))
        if layout.name:
            notice(f"{table.label} is read in the layout {layout.name}.")
        if layout.log:
            rows = logs.read(layout.log, table.label, rows)
        replies_only = layout.log == logs.batch_output.__name__
        given = (
            {} if replies_only else layout.columns_for(folded(_as_row(first))) | {**self.columns}
        )
        if "solution" in self.columns and "solutions" not in self.columns:
            given.pop("solutions", None)
        named = {FILE: table.file} if table.file and (several or FILE in self.keep) else {}
        presumed_in = "" if "solution" in given else table.label
        items: list[Any] = []
        for place, row in rows:
            with located(place):
                if not layout.fits(_as_row(row)):
                    raise QKScoreError(f"not laid out as {layout.name} is, like the rows above")
                fields, common = self._fields(_as_row(row), named, given, not replies_only)
                common["origin"] = place
                if self.task == "solutions":
                    items.append(solutions_item(fields, presumed_in, replies_only, **common))
                    unread.check_endings(items[-1], folded(_as_row(row)), fields, given)
                elif self.task == "choice":
                    form = self.answer_format or layout.format_of(fields.get("answer"))
                    items.append(choice_item(fields, form, self.seed, **common))
                else:
                    items.append(_logic_item(fields, **common))
        if self.task == "choice":
            items = settled(items, self.answer_format)
        return _Part(items, table.file, replies_only, "solution" in given)

    def _ready(self, place: str, item: Any) -> Item:
        if not isinstance(item, Item) or item.task != self.task:
            raise QKScoreError(f"{place}: not a {self.task} item, as the first is")
        return replace(item, failed=()) if isinstance(item, SolutionsItem) else item

    def _is_header(self, row: Row) -> bool:
        names = folded(row).keys() - {""}
        known = self._known(names)
        return (
            known.fits(row) if known else not lacking(self.task, after_mapping(names, self.columns))
        )

    def _known(self, names: Collection[str]) -> Layout | None:
        """A user's mapping of fields that a layout maps, if it is whole, stands in its place."""
        layout = layout_of(self.task, names, [*self.keep, *self.columns.values()])
        replaced = layout and not layout.log and self.columns.keys() & layout.columns.keys()
        return None if replaced and not lacking(self.task, {*names, *self.columns}) else layout

    def _layout(self, first: Row) -> Layout:
        if len(first) > 1 and all(isinstance(v, dict) and "0" in v for v in first.values()):
            raise QKScoreError('it has a frame column by column; save it with orient="records"')
        names = folded(first).keys() - {""}
        if layout := self._known(names):
            return layout
        if lacking(self.task, {*names, *self.columns}):
            raise self._unknown(list(map(str, first)))
        return Layout("")

    def _unknown(self, names: list[str]) -> QKScoreError:
        for theirs in self.columns.values():  # a misspelling is the likelier cause
            if not columns_in(theirs, names):
                looked_up(theirs, dict.fromkeys(map(column_name, names), "text"))
        return unknown_layout(self.task, names, self.columns)

    def _fields(
        self, own: Row, named: Row, columns: Mapping[str, str], keeping: bool
    ) -> tuple[Row, dict[str, Any]]:
        """The row by our names, and the fields that every task's items have."""
        source = {**named, **own}
        theirs = folded(source)
        row = theirs | {ours: _mapped(ours, path, theirs) for ours, path in columns.items()}
        if "solution" in columns and "solutions" not in columns:
            row.pop("solutions", None)
        ours = {*TASKS[self.task].item_fields, *WRITTEN.get(self.task, ()), "kept_columns"}
        letters = letter_columns(row) if self.task == "choice" else ""
        replaced = {*columns, *([] if is_blank(row.get("solutions")) else ["solution"])}
        read = {*(ours - replaced), *letters, *chain(*map(whole_columns, columns.values()))}
        read -= set() if status(row) else {"status"}
        read |= {name for name in theirs if self.task == "solutions" and is_reward_column(name)}
        if isinstance(own, SheetRow):
            listed = columns.get("options") or columns.get("wrong_options") or ""
            own.check_lacks_only({*letters, *whole_columns(listed)[1:]})
            unread.check_texts(row, TEXTS[self.task], columns)
        if self.task == "solutions":
            ours |= set(endings.FIELDS)
        elif self.task == "choice":
            unread.check_passage(row, columns)
            ours |= set() if text(row.get("context"), "context") else set(unread.PASSAGES)
        common: dict[str, Any] = {name: text(row.get(name), name) for name in ("group", "split")}
        common |= {
            "id": text(row.get("id"), "id") or "",
            "kept_columns": self._kept(row) if keeping else None,
            "further": further(source, read, ours),
        }
        return row, common

    def _kept(self, row: Row) -> dict[str, str] | None:
        kept = dict(given) if isinstance(given := row.get("kept_columns"), Mapping) else {}
        for name in self.keep:
            if name not in kept:
                kept[name] = required({name: looked_up(name, row)}, name)
        return kept or None


def _mapped(ours: str, path: str, theirs: Row) -> Any:
    """The row of a request that failed may lack all that belongs to a reply."""
    try:
        return looked_up(path, theirs)
    except QKScoreError:
        if ours in OF_A_REPLY and unread.has_failure(theirs):
            return "error" if ours == "finish_reason" else None
        raise


def _logic_item(row: Row, **common: Any) -> LogicItem:
    common |= {name: required(row, name) for name in ("context", "statement")}
    return LogicItem(answer=truth(row.get("answer"), "answer"), **common)


def _as_row(row: Any) -> Row:
    if isinstance(row, Item):
        return row.record()
    if not isinstance(row, Mapping):
        raise QKScoreError(f"expected an object with named fields, not a {type(row).__name__}")
    return row


def _problems(parts: list[_Part]) -> list[Any]:
    """One item for each problem, from all its rows and from the replies in other files."""
    posed = [part for part in parts if not part.replies_only]
    items = _with_ids([part.items for part in posed], [part.file for part in posed])
    if len(posed) < len(parts):
        for item in (item for part in posed for item in part.items if not item.id):
            raise QKScoreError(f"{item.place}: no 'id' by which to find its replies; map one")
        items = joined(items, [item for part in parts if part.replies_only for item in part.items])
    by_id = len(parts) == 1 and not parts[0].by_sample
    items = gathered(items, by_id)
    if not parts[0].read_before:
        items = endings.without_failures(items)
    check_counts(items)
    check_rewards(items)
    return items


def _with_ids(parts: list[list[Any]], files: list[str | None]) -> list[Any]:
    """The default is the row's number. Ids that files use for different items get their names."""
    numbered = [
        [item if item.id else replace(item, id=str(number)) for number, item in enumerate(part)]
        for part in parts
    ]
    owners: dict[str, tuple[int, str]] = {}
    clash = any(
        (owner := owners.setdefault(item.id, (number, item.premise)))[0] != number
        and (item.task != "solutions" or owner[1] != item.premise)
        for number, part in enumerate(numbered)
        for item in part
    )
    return [
        replace(item, id=f"{file}/{item.id}") if clash else item
        for part, file in zip(numbered, files, strict=True)
        for item in part
    ]


def _check_ids(items: list[Any]) -> None:
    first_seen: dict[str, Item] = {}
    for item in items:
        if (first := first_seen.setdefault(item.id, item)) is not item:
            raise QKScoreError(f"{item.place}: the id {item.id!r} is already used at {first.place}")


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
