"""Every method and baseline side by side, with a table for each task and model."""

import pandas as pd

from qkscore.analysis.cuts import method_accuracies
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import METHODS, method_named
from qkscore.tables import Result
from qkscore.tables.grid import MISSING, best, cells, grids, percent, set_names
from qkscore.tables.inputs import Inputs

PLACE = ["model", "dataset", "title", "task", "setup", "variant"]
OPTIONAL = ["scope", "subset", "splits", "mean", "sd", "commonest_head", "commonest_head_splits"]


def make(inputs: Inputs) -> Result:
    frame = _with_unfilled(inputs.cut(method_accuracies), inputs)
    shown = with_columns(frame, OPTIONAL)
    shown = cells(shown.assign(value=shown["mean"].fillna(shown.value)))
    shown = shown.assign(
        name=set_names(shown),
        part=[_part(*row) for row in zip(shown.scope, shown.subset, strict=True)],
        aside=[f"± {percent(sd)}" if pd.notna(sd) else "" for sd in shown.sd],
        kind=["" if name == "chance" else method_named(name).kind for name in shown.method],
        column=[
            "Chance" if name == "chance" else method_named(name).heading for name in shown.method
        ],
    )
    shown["bold"] = best(shown, ["model", "dataset", "setup", "variant", "part"])
    heads = shown[shown.method == "head"].assign(kind="", aside="", bold=False)
    counts = heads.assign(
        column="n", text=[MISSING if pd.isna(n) else f"{n:,.0f}" for n in heads.n]
    )
    stable = heads.dropna(subset="commonest_head")
    stable = stable.assign(
        kind=" ",
        column="Commonest head",
        text=stable.commonest_head,
        aside=[
            f"{row.commonest_head_splits:.0f} of {row.splits:.0f}" for row in stable.itertuples()
        ],
    )
    labels = {"title": "Data"} | {name: "" for name in ("name", "part") if shown[name].any()}
    shown = pd.concat([counts, shown[shown.value.notna()], stable])
    tables = list(grids(shown, labels, ["kind", "column"], ["task", "model"]))
    for table in tables:
        table.about["columns"] = [cell.text for cell in table.header[-1]]
        own = frame[(frame.task == table.about["task"]) & (frame.model == table.about["model"])]
        table.about["unfilled"] = _unfilled(own[own.lacks.notna()])
    return Result(frame, tables)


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
    """Datasets that lack the same signals, those signals, and the columns that need them."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for title, own in rows.groupby("title", sort=False):
        alike.setdefault(tuple(own.method.unique()), []).append(str(title))
    return [
        (titles, sorted({METHODS[n].needs for n in names}), [METHODS[n].heading for n in names])
        for names, titles in alike.items()
    ]


def _part(scope: object, subset: str) -> str:
    """A subset is quoted, since it may well be called Average."""
    return f'"{subset}"' if scope == "subset" else "Their average" if scope == "average" else ""
