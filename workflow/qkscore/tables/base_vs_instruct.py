"""Logic, Figure 7: each head's calibration accuracy before and after instruction tuning."""

import pandas as pd

from qkscore.analysis.heads import BASELINE, select_sets
from qkscore.errors import QKScoreError
from qkscore.tables import Result
from qkscore.tables.figures import panels, scatter_heads, styled
from qkscore.tables.grid import set_names
from qkscore.tables.inputs import Inputs

KEYS = ["dataset", "title", "setup", "variant", "layer", "head", "calibration_n"]


@styled
def make(inputs: Inputs, pairs: list[list[str]], setups: dict[str, list[str]]) -> Result:
    heads = select_sets(inputs.frame("heads"), setups)
    parts = []
    for base, instruct in pairs:
        first, second = (heads[heads.model == name] for name in (base, instruct))
        shapes = [
            f"{own.layer[own.layer != BASELINE].nunique()} layers of {own['head'].max() + 1} heads"
            for own in (first, second)
        ]
        if shapes[0] != shapes[1]:
            raise QKScoreError(
                f"{base} has {shapes[0]} and {instruct} has {shapes[1]}, "
                "so their heads cannot be paired"
            )
        both = first[[*KEYS, "calibration"]].merge(
            second[[*KEYS, "calibration"]], on=KEYS, suffixes=("_base", "_instruct")
        )
        both = both.assign(base=base, instruct=instruct, name=set_names(both))
        for _, variant in both.groupby("variant", sort=False):
            parts += [own for _, own in variant.groupby(["dataset", "setup"], sort=False)]
    figure, axes = panels(len(parts), min(3, sum(map(len, setups.values()))), 2.5)
    for panel, own in zip(axes, parts, strict=True):
        row = own.iloc[0]
        own["correlation"] = scatter_heads(
            panel,
            own.calibration_base,
            own.calibration_instruct,
            own.layer == BASELINE,
            row["title"],
            row["name"],
        )
        panel.set(
            xlabel=f"{row.base} (%)",
            ylabel=f"{row.instruct} (%)",
        )
    return Result(pd.concat(parts), figure=figure)
