"""Think, Figure 2: each head's selection accuracy on two datasets."""

from itertools import combinations

import pandas as pd

from qkscore.analysis.heads import BASELINE
from qkscore.tables import Result
from qkscore.tables.figures import lines, panels, scatter_heads, styled
from qkscore.tables.inputs import Inputs

KEYS = ["model", "layer", "head"]


@styled
def make(inputs: Inputs) -> Result:
    heads = inputs.frame("heads")[[*KEYS, "dataset", "title", "all_n", "all_value"]]
    heads = heads.rename(columns={"all_n": "n", "all_value": "value"})
    parts = [
        first.merge(second, on=KEYS)
        for _, own in heads.groupby("model", sort=False)
        for (_, first), (_, second) in combinations(own.groupby("dataset", sort=False), 2)
    ]
    figure, axes = panels(len(parts), 3, 2.7)
    for panel, both in zip(axes, parts, strict=True):
        row = both.iloc[0]
        both["correlation"] = scatter_heads(
            panel, both.value_x, both.value_y, both.layer == BASELINE, row.model
        )
        x, y = (
            lines(row[f"title_{axis}"], f"accuracy (%) on {row[f'n_{axis}']} problems")
            for axis in "xy"
        )
        panel.set(xlabel=x, ylabel=y)
    return Result(pd.concat(parts).drop(columns=["title_x", "title_y"]), figure=figure)
