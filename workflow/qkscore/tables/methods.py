"""Every method and baseline side by side, with a table for each task and model."""

import pandas as pd

from qkscore.analysis.cuts import method_accuracies
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import METHODS
from qkscore.tables import Result
from qkscore.tables.grid import MISSING, best, cells, grids, percent, set_names
from qkscore.tables.inputs import Inputs

COLUMNS = {"chance": ("", "Chance")} | {name: (m.kind, m.heading) for name, m in METHODS.items()}
OPTIONAL = ["scope", "subset", "splits", "mean", "sd", "commonest_head", "commonest_head_splits"]


def make(inputs: Inputs) -> Result:
    frame = inputs.cut(method_accuracies)
    shown = with_columns(frame, OPTIONAL)
    shown = cells(shown.assign(value=shown["mean"].fillna(shown.value)))
    shown = shown.assign(
        name=set_names(shown),
        part=[_part(*row) for row in zip(shown.scope, shown.subset, strict=True)],
        aside=[f"± {percent(sd)}" if pd.notna(sd) else "" for sd in shown.sd],
        kind=[COLUMNS[method][0] for method in shown.method],
        column=[COLUMNS[method][1] for method in shown.method],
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
        table.about["repeated"] = table.header[-1][-1].text == "Commonest head"
    return Result(frame, tables)


def _part(scope: object, subset: str) -> str:
    """A subset is quoted, since it may well be called Average."""
    return f'"{subset}"' if scope == "subset" else "Their average" if scope == "average" else ""
