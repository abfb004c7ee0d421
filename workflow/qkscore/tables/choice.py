"""Think, Tables 1 and 2: multiple choice, without and with reasoning."""

import pandas as pd

from qkscore.analysis.frames import with_columns
from qkscore.tables import Result
from qkscore.tables.grid import best, cells, grids
from qkscore.tables.inputs import Inputs

SETTINGS = {"direct": "Without reasoning", "reasoning": "With reasoning"}
METHODS = {"baseline": "Baseline", "qk": "QK score", "written": "Generations"}
METRICS = {
    "accuracy": "Acc.",
    "permutation": "PA",
    "truncated": "Truncated",
    "unparsable": "Unparsable",
}


def make(inputs: Inputs) -> Result:
    frame = cells(inputs.frame("results"), intervals=True)
    rates = frame.metric.isin(["truncated", "unparsable"])
    shown = frame[frame.method.isin(["baseline", "qk"]) | rates]
    shown = shown.assign(
        bold=best(shown, ["model", "setting", "metric"], among=shown.method != "written"),
        aside=shown.aside.mask(rates, ""),
        setting=shown.setting.map(SETTINGS),
        method=shown.method.map(METHODS),
        metric=shown.metric.map(METRICS),
    )
    chosen = with_columns(shown[shown.method == METHODS["qk"]], ["head", "shuffled_head"])
    names = chosen["head"].where(chosen.metric == METRICS["accuracy"], chosen.shuffled_head)
    heads = chosen.assign(row="Head", text=names, aside="", bold=False).dropna(subset="text")
    rows, columns = {"model": "Model", "row": ""}, ["setting", "method", "metric"]
    tables = list(grids(pd.concat([shown.assign(row=""), heads]), rows, columns, ["title"]))
    guessed = (
        frame[(frame.method == "chance") & (frame.metric == "accuracy")].groupby("setting").first()
    )
    for table in tables:
        table.about |= {"chance": guessed.text["direct"], "n": guessed.n.astype(int).to_dict()}
    return Result(frame, tables)
