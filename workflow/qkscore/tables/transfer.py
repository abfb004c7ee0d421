"""Methods of the heads that were fitted on other data, or in another model."""

import pandas as pd

from qkscore.analysis.cuts import SET, accuracies, compared
from qkscore.analysis.methods import METHODS, OF_QK_ALONE
from qkscore.tables import Cell, Result, Table
from qkscore.tables.grid import cells, grids, set_names
from qkscore.tables.inputs import Inputs
from qkscore.tasks import SetName

TARGET = ["model", "dataset", *SET]


def make(inputs: Inputs) -> Result:
    carried = inputs.cut(
        lambda outcomes: accuracies(compared(outcomes, "transfer"), [*SET, "source", "method"]),
        "transfers",
    )
    if carried.empty:
        reason = Cell("No source and target have problems with both right and wrong solutions.")
        return Result(carried, [Table([[Cell("Transfer")]], [[[reason]]], "l")])
    own = inputs.cut(lambda outcomes: accuracies(compared(outcomes, "main"), [*SET, "method"]))
    own = own[own.method.isin(OF_QK_ALONE)].merge(carried[TARGET].drop_duplicates())
    sources = pd.DataFrame([_source(inputs, name) for name in carried.source])
    elsewhere = ("The same in " + sources.model).where(sources.model != carried.model)
    carried = carried.assign(source=elsewhere.fillna(_names(sources)))
    carried = carried.join(sources[TARGET].add_prefix("source_"))
    frame = cells(pd.concat([own.assign(source="Itself"), carried]), intervals=True)
    shown = frame.assign(
        name=_names(frame),
        column=[METHODS[method].heading for method in frame.method],
    )
    read = shown[shown.method == "head"]
    shown = pd.concat([shown, read.assign(column="Head", text=read["head"], aside="")])
    tables = grids(shown, {"name": "Read on", "source": "Fitted on"}, ["column"], ["model"])
    return Result(frame.drop(columns="source"), list(tables))


def _source(inputs: Inputs, source: str) -> dict[str, str]:
    model, dataset, name = source.split("/")
    return {
        "model": inputs.models[model]["name"],
        "dataset": dataset,
        "title": inputs.datasets[dataset]["title"],
        "setup": SetName.parse(name).setup,
        "variant": SetName.parse(name).view,
    }


def _names(frame: pd.DataFrame) -> pd.Series:
    return (frame.title + ", " + set_names(frame)).str.strip(", ")
