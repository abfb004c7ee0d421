"""Think, Table 4: picking one of several solutions."""

import pandas as pd

from qkscore.analysis.frames import with_columns
from qkscore.tables import Result
from qkscore.tables.grading import grading_tables
from qkscore.tables.grid import best, cells, grids
from qkscore.tables.inputs import Inputs

METHODS = {
    "random": "Random choice",
    "majority_vote": "Baseline (majority vote)",
    "qk": "QK score",
    "ceiling": "Any is right (ceiling)",
}


def make(inputs: Inputs) -> Result:
    results = inputs.frame("results")
    frame = cells(results[results.experiment == "selection"], intervals=True)
    frame = frame.sort_values(
        "method", key=lambda names: names.map(list(METHODS).index), kind="stable"
    )
    titles = {name: f", head from {about['title']}" for name, about in inputs.datasets.items()}
    shown = frame.assign(
        name=frame.method.map(METHODS) + [titles.get(name, "") for name in frame.calibrated_on],
        bold=best(frame, ["model", "dataset", "subset"], among=frame.method != "ceiling"),
        subset=frame.subset.str.capitalize(),
    )
    counts = shown[shown.method == "random"]
    counts = counts.assign(
        name="Problems", text=counts.n.map("{:,.0f}".format), aside="", bold=False
    )
    read = with_columns(shown, ["head"]).dropna(subset="head")
    sources = [inputs.datasets[name]["title"] for name in read.calibrated_on]
    read = read.assign(
        name=[f"Head from {title}" for title in sources], text=read["head"], aside="", bold=False
    )
    tables = grids(
        pd.concat([counts, shown, read]), {"name": "Method"}, ["title", "subset"], ["model"]
    )
    graded = results[results.experiment == "grading"]
    return Result(pd.concat([frame, graded]), [*tables, *grading_tables(graded)])
