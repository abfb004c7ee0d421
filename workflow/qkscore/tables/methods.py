"""Every method and baseline side by side, with a table for each task and model."""

import pandas as pd

from qkscore.analysis.cuts import method_accuracies
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import METHODS
from qkscore.tables import Result
from qkscore.tables.by_method import (
    HEADS_READ,
    SET_COLUMNS,
    method_tables,
    with_headings,
    with_set_columns,
)
from qkscore.tables.grid import MISSING, best, cells, percent
from qkscore.tables.inputs import Inputs

PLACE = ["model", "dataset", "title", "task", "setup", "variant"]
OPTIONAL = [
    "scope",
    "subset",
    "splits",
    "mean",
    "sd",
    "commonest_head",
    "commonest_head_splits",
    "head",
]


def make(inputs: Inputs) -> Result:
    frame = _with_unfilled(inputs.cut(method_accuracies), inputs)
    shown = with_columns(frame, OPTIONAL)
    shown = with_set_columns(cells(shown.assign(value=shown["mean"].fillna(shown.value))))
    shown = shown.assign(
        part=[_part(*row) for row in zip(shown.scope, shown.subset, strict=True)],
        aside=[f"± {percent(sd)}" if pd.notna(sd) else "" for sd in shown.sd],
    )
    divided = (shown.part != "").groupby(shown.dataset).transform("any")
    shown["part"] = shown.part.mask(divided & (shown.part == ""), "All")
    shown["bold"] = best(shown, ["model", "dataset", "setup", "variant", "part"])
    heads = shown[shown.method == "head"].assign(kind="", aside="", bold=False)
    counts = heads.assign(
        heading="n", text=[MISSING if pd.isna(n) else f"{n:,.0f}" for n in heads.n]
    )
    chance = shown[shown.method == "chance"].assign(kind="", heading="Chance")
    methods = with_headings(shown[shown.value.notna() & (shown.method != "chance")])
    parts = pd.concat([counts, chance, methods, *_heads_read(methods)])
    tables = method_tables(parts, [*SET_COLUMNS, "part"], ["task", "model"])
    for table in tables:
        own = frame[(frame.task == table.about["task"]) & (frame.model == table.about["model"])]
        own = own[own.lacks.notna() & own.title.isin(table.texts)]
        table.about["unfilled"] = _unfilled(own)
    return Result(frame, tables)


def _heads_read(methods: pd.DataFrame) -> list[pd.DataFrame]:
    """Rows that name the head of each method that reads one, and how stable the best one is."""
    read = methods[methods["head"].notna() & (methods.method != "signed_head")]  # it has the best
    read = read.assign(kind=HEADS_READ, text=read["head"], aside="", bold=False)
    stable = read[read.method == "head"].dropna(subset="commonest_head")
    shares = [f"{row.commonest_head_splits:.0f} of {row.splits:.0f}" for row in stable.itertuples()]
    return [read, stable.assign(heading="Commonest", text=stable.commonest_head, aside=shares)]


def _with_unfilled(frame: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Add an empty row for each method whose signal the scores lack, which `lacks` names."""
    rows = [
        place | {"method": name, "lacks": entry.needs}
        for place in frame[PLACE].drop_duplicates().to_dict("records")
        for name, entry in METHODS.items()
        if place["task"] in entry.tasks
        and entry.needs not in inputs.signals[place["model"], place["dataset"]]
    ]
    return with_columns(pd.concat([frame, pd.DataFrame(rows)], ignore_index=True), ["lacks"])


def _unfilled(rows: pd.DataFrame) -> list[tuple[list[str], list[str], list[str]]]:
    """Datasets that lack the same signals, those signals, and the rows that need them."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for title, own in rows.groupby("title", sort=False):
        alike.setdefault(tuple(own.method.unique()), []).append(str(title))
    return [
        (titles, sorted({METHODS[n].needs for n in names}), [METHODS[n].heading for n in names])
        for names, titles in alike.items()
    ]


def _part(scope: object, subset: str) -> str:
    """A subset is quoted, since it may well be called Average."""
    return f"“{subset}”" if scope == "subset" else "Their average" if scope == "average" else ""
