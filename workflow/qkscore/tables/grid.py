"""From a frame with one row for each cell to a table."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product
from operator import itemgetter
from typing import Any

import pandas as pd

from qkscore.datasets.sources import FAMILIES
from qkscore.tables import Cell, Table
from qkscore.tables.paging import Key, blocks_of, even_pages, pages_of_whole_blocks, side_by_side
from qkscore.tasks import WHOLE

MISSING = "–"

Found = dict[tuple[Key, Key], Cell]  # by row and column


def percent(value: float, signed: bool = False) -> str:
    if pd.isna(value):
        return MISSING
    return f"{round(100 * value, 1) + 0.0:{'+' * signed}.1f}".replace("-", "−")


def cells(frame: pd.DataFrame, intervals: bool = False) -> pd.DataFrame:
    """Add each value's text in percent and, if asked, its interval."""
    bounds = zip(100 * frame.ci_low, 100 * frame.ci_high, strict=True)
    asides = [
        f"[{low:.0f}, {high:.0f}]" if intervals and pd.notna(low) else "" for low, high in bounds
    ]
    return frame.assign(text=frame.value.map(percent), aside=asides).reset_index(drop=True)


def gain_interval(low: float, high: float) -> str:
    return f"[{percent(low)}, {percent(high)}]" if pd.notna(low) else ""


def with_gain(frame: pd.DataFrame, name: str = "gain") -> pd.DataFrame:
    """Show this column with its sign, and its interval."""
    return frame.assign(
        text=[percent(value, signed=True) for value in frame[name]],
        aside=list(map(gain_interval, frame[f"{name}_low"], frame[f"{name}_high"], strict=True)),
    )


def best(frame: pd.DataFrame, within: Sequence[str], among: Any = True) -> pd.Series:
    """Which rows have the highest value, as printed, of those that share the `within` columns."""
    shown = (100 * frame.value).round(1).where(pd.Series(among, frame.index))
    return shown == shown.groupby([frame[name] for name in within]).transform("max")


def with_levels(frame: pd.DataFrame) -> pd.DataFrame:
    """Split setups such as `composed-3` into a `family` to show and a `level`."""
    parts = [setup.rpartition("-") for setup in frame.setup]
    return frame.assign(
        family=[FAMILIES.get(family, family.capitalize()) for family, _, _ in parts],
        level=["" if (family, level) == ("", WHOLE.setup) else level for family, _, level in parts],
    )


def variant_suffix(frame: pd.DataFrame) -> pd.Series:
    """Such as `, controlled`; empty for a dataset that has only the paper's variant."""
    varied = frame.groupby("dataset").variant.transform(lambda names: (names != WHOLE.view).any())
    return (", " + frame.variant).where(varied, "")


def set_names(frame: pd.DataFrame) -> pd.Series:
    """Such as `Composed rules 3, controlled`; empty for a dataset of one set."""
    frame = with_levels(frame)
    return (frame.family + " " + frame.level + variant_suffix(frame)).str.strip(", ")


def grids(
    frame: pd.DataFrame,
    rows: dict[str, str],
    columns: Sequence[str],
    each: Sequence[str] = (),
    text_columns: Sequence[str] = (),
    headed: bool = False,
    split: bool = False,
) -> Iterator[Table]:
    """A table for each value of the `each` columns, continued where it would overrun a page.

    `rows` maps the columns that label rows to their headings; the first makes the blocks. Rows
    and columns keep the order in which they first appear. With `headed`, a block's label stands
    above it. With `split`, columns that would overrun the page go on in another table.
    """
    for key, part in frame.groupby(list(each), sort=False) if each else [((), frame)]:
        found = {
            (tuple(entry[name] for name in rows), tuple(entry[name] for name in columns)): Cell(
                entry["text"],
                *(
                    entry[k] if pd.notna(entry.get(k)) else Cell._field_defaults[k]
                    for k in ("aside", "bold", "underline")
                ),
            )
            for entry in part.to_dict("records")
        }
        row_keys, column_keys = (_nested([pair[side] for pair in found]) for side in (0, 1))
        notes = [
            f"{note[0].upper()}{note[1:]}."
            for note in part.get("note", pd.Series()).dropna().unique()
        ]
        headings = list(rows.values())[headed:]
        pages = (pages_of_whole_blocks if headed else even_pages)(row_keys)
        sides = _sides(found, row_keys, column_keys) if split else [column_keys]
        for number, (page, side) in enumerate(product(pages, sides)):
            filled = [row for row in page if any((row, column) in found for column in side)]
            blocks = [_block(block, side, found, headed) for block in blocks_of(filled)]
            align = "l" * len(headings) + "".join("cl"[key[-1] in text_columns] for key in side)
            about = dict(zip(each, key, strict=True)) | {"continued": number > 0}
            if blocks:
                yield Table(_header(headings, side), blocks, align, about, notes)


def _sides(found: Found, rows: list[Key], columns: list[Key]) -> list[list[Key]]:
    widths = dict.fromkeys(columns, 0.0)
    for (_, column), cell in found.items():
        widths[column] = max(widths[column], len(cell.text) + 0.75 * len(cell.aside))
    return list(side_by_side(widths, max(len(row[-1]) for row in rows)))


def _block(rows: list[Key], columns: list[Key], found: Found, headed: bool) -> list[list[Cell]]:
    lines = [
        labels[headed:] + [found.get((row, column), Cell(MISSING)) for column in columns]
        for row, labels in _labelled(rows)
    ]
    heading = rows[0][0] if headed else ""
    return [[Cell(heading, span=len(lines[0]))], *lines] if heading else lines


def _nested(keys: list[Key]) -> list[Key]:
    """Distinct keys, those with a common start together, and otherwise as they first came."""
    first: dict[Key, int] = {}
    for key in keys:
        for length in range(1, len(key) + 1):
            first.setdefault(key[:length], len(first))
    return sorted(set(keys), key=lambda key: [first[key[: n + 1]] for n in range(len(key))])


def _labelled(block: list[Key]) -> Iterator[tuple[Key, list[Cell]]]:
    """A label that only repeats the one above is left out."""
    for above, key in pairwise([(), *block]):
        yield (
            key,
            [Cell("" if above[: n + 1] == key[: n + 1] else label) for n, label in enumerate(key)],
        )


def _header(headings: list[str], keys: list[Key]) -> list[list[Cell]]:
    levels = [
        [
            Cell(start[-1], span=len(list(run)))
            for start, run in groupby(keys, itemgetter(slice(depth)))
        ]
        for depth in range(1, len(keys[0]) + 1)
    ]
    levels = [level for level in levels if any(cell.text for cell in level)]
    return [
        [Cell(heading if level is levels[-1] else "") for heading in headings] + level
        for level in levels
    ]
