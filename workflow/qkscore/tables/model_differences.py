"""How much more often one model is right than another, on the same items."""

import pandas as pd

from qkscore.analysis.cuts import differences
from qkscore.tables import Cell, Result, Table
from qkscore.tables.by_method import SET_COLUMNS, method_tables, with_headings, with_set_columns
from qkscore.tables.grid import with_gain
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
    shown = with_set_columns(with_headings(frame))
    shown = with_gain(
        shown.assign(gain=shown.value, gain_low=shown.ci_low, gain_high=shown.ci_high)
    )
    return Result(frame, method_tables(shown, SET_COLUMNS, ["model", "against", "task"]))
