"""How much more often one model is right than another, on the same items."""

import pandas as pd

from qkscore.analysis.cuts import differences
from qkscore.analysis.methods import method_named
from qkscore.tables import Cell, Result, Table
from qkscore.tables.grid import gain_interval, grids, percent, set_names
from qkscore.tables.inputs import Inputs


def make(inputs: Inputs, pairs: list[list[str]]) -> Result:
    files = inputs.files["outcomes"]
    parts = [
        inputs.labelled(
            differences(*(pd.read_parquet(files[model, dataset]) for model in (first, second))),
            second,
            dataset,
        ).assign(against=inputs.models[first]["name"])
        for first, second in pairs
        for dataset in inputs.datasets
        if {(first, dataset), (second, dataset)} <= files.keys()
    ]
    frame = pd.concat(parts, ignore_index=True)
    if frame.empty:
        reason = Cell("No evaluated problem has both right and wrong solutions for both models.")
        return Result(frame, [Table([[Cell("Differences")]], [[[reason]]], "l")])
    shown = frame.assign(
        name=set_names(frame),
        kind=[method_named(method).kind for method in frame.method],
        column=[method_named(method).heading for method in frame.method],
        text=[percent(value, signed=True) for value in frame.value],
        aside=list(map(gain_interval, frame.ci_low, frame.ci_high)),
    )
    each = ["model", "against", "task"]
    return Result(
        frame, list(grids(shown, {"title": "Data", "name": ""}, ["kind", "column"], each))
    )
