"""Think, Table 3: telling right solutions from wrong ones."""

import pandas as pd

from qkscore.analysis.frames import with_columns
from qkscore.tables import Result
from qkscore.tables.grading import grading_tables
from qkscore.tables.grid import MISSING, best, cells, grids, percent
from qkscore.tables.inputs import Inputs

METHODS = {
    "majority": "Always the majority",
    "self_check": "Baseline (self-check)",
    "qk": "QK score",
    "forced": "QK score, forced answer",
}


def make(inputs: Inputs) -> Result:
    results = inputs.frame("results")
    frame = cells(results[results.experiment == "verification"], intervals=True)
    block = [frame.model, frame.dataset]
    baseline = frame.value.where(frame.method == "self_check").groupby(block).transform("max")
    frame["delta"] = (frame.value - baseline).where(frame.method.isin(["qk", "forced"]))
    shown = frame.assign(
        method=frame.method.map(METHODS),
        name=frame.title
        + ", n = "
        + frame.n.groupby(block).transform("max").astype(int).astype(str),
    )
    others = {
        "Δ": [percent(delta, signed=True) for delta in frame.delta],
        "Balanced acc.": frame.balanced.map(percent),
        "AUROC": frame.auroc.map(percent),
        "Head": with_columns(frame, ["head"])["head"].fillna(MISSING),
    }
    shown = pd.concat(
        [shown.assign(column="Accuracy", bold=best(frame, ["model", "dataset"]))]
        + [shown.assign(column=name, text=texts, aside="") for name, texts in others.items()]
    )
    tables = grids(shown, {"model": "Model", "name": "Data", "method": "Method"}, ["column"])
    graded = results[results.experiment == "grading"]
    return Result(pd.concat([frame, graded]), [*tables, *grading_tables(graded)])
