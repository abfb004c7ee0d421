"""The layout of tables that compare many methods: a row for each, under its kind."""

from collections.abc import Sequence

import pandas as pd

from qkscore.analysis.methods import KINDS, is_method, method_named
from qkscore.tables import Table
from qkscore.tables.grid import grids, variant_suffix, with_levels
from qkscore.tables.method_names import meanings

HEADS_READ = "Head read (layer, head)"
SET_COLUMNS = ["title", "group", "level"]


def with_headings(frame: pd.DataFrame) -> pd.DataFrame:
    """Give methods their `kind` and `heading`, and order them by kind."""
    entries = [method_named(name) for name in frame.method]
    frame = frame.assign(
        kind=[entry.kind for entry in entries], heading=[entry.heading for entry in entries]
    )
    return frame.sort_values("kind", key=lambda kinds: kinds.map(KINDS.index), kind="stable")


def with_set_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Add `SET_COLUMNS`, such as ProntoQA over `Composed rules, controlled` over 3."""
    frame = with_levels(frame)
    return frame.assign(group=(frame.family + variant_suffix(frame)).str.strip(", "))


def method_tables(frame: pd.DataFrame, columns: Sequence[str], each: Sequence[str]) -> list[Table]:
    """`frame` has a `kind` and `heading` for each cell's row."""
    known = meanings(list(filter(is_method, frame.method.dropna().unique())))
    tables = list(
        grids(frame, {"kind": "", "heading": "Method"}, columns, each, headed=True, split=True)
    )
    for table in tables:
        table.about["meanings"] = {name: known[name] for name in table.texts if name in known}
    return tables
