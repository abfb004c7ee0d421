"""The layout of Logic's Tables 6 and 7: the best head above the baseline, for each model."""

from collections.abc import Sequence

import pandas as pd

from qkscore.analysis.heads import best_rows
from qkscore.tables import Result
from qkscore.tables.grid import best, cells, grids, with_levels

METHODS = {"qk": "QK", "baseline": "Baseline"}


def best_against_baseline(heads: pd.DataFrame, families: Sequence[str]) -> Result:
    frame = with_levels(cells(best_rows(heads[heads.setup.str.startswith(tuple(families))])))
    shown = frame.assign(
        bold=best(frame, ["model", "dataset", "setup", "variant"]), method=frame.method.map(METHODS)
    )
    chosen = shown[frame.method == "qk"]
    heads = chosen.assign(method="Head", text=chosen["name"], bold=False)
    tables = grids(
        pd.concat([shown, heads]),
        {"model": "Model", "method": ""},
        ["family", "level"],
        ["title", "variant"],
    )
    return Result(frame, list(tables))
