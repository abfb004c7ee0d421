"""Logic, Tables 2 and 9: the baseline with the best heads, or random ones, switched off."""

import pandas as pd

from qkscore.analysis.ablation import ablation_results
from qkscore.tables import Result
from qkscore.tables.grid import cells, grids, percent, with_levels
from qkscore.tables.inputs import Inputs


def make(inputs: Inputs, ablated: list[str]) -> Result:
    frame = with_levels(cells(ablations(inputs, ablated)))
    shown = frame.assign(
        aside=[f"± {percent(sd)}" if pd.notna(sd) else "" for sd in frame.sd],
        top="Heads switched off",
        most_draws=frame.draws.max(),
    )
    tables = grids(
        shown,
        {"family": "Setup", "level": ""},
        ["top", "pruned"],
        ["model", "title", "variant", "most_draws"],
    )
    return Result(frame, list(tables))


def ablations(inputs: Inputs, models: list[str]) -> pd.DataFrame:
    frames = []
    for model in models:
        folder = inputs.files["ablations"][model, ""]
        rows = pd.DataFrame(row for path in folder.glob("*.npz") for row in ablation_results(path))
        for dataset, own in rows.sort_values("order", kind="stable").groupby("dataset", sort=False):
            frames.append(inputs.labelled(own.drop(columns="order"), model, str(dataset)))
    return pd.concat(frames, ignore_index=True)
