"""Logic, Tables 3 and 4: how many items each set has."""

import pandas as pd

from qkscore.tables import Result
from qkscore.tables.grid import grids, with_levels
from qkscore.tables.inputs import Inputs

COUNTS = ["available", "calibration", "evaluation"]


def make(inputs: Inputs) -> Result:
    rows = []
    for dataset, about in inputs.datasets.items():
        splits = inputs.splits(dataset)
        for name, entry in splits["sets"].items():
            setup, variant = name.split(".")
            note = splits["note"].rstrip(".") or None
            rows.append(
                {
                    "dataset": dataset,
                    "title": about["title"],
                    "setup": setup,
                    "variant": variant,
                    **entry["sizes"],
                    "seed": splits["seed"],
                    "note": note,
                }
            )
    frame = with_levels(pd.DataFrame(rows))
    shown = frame.melt([name for name in frame if name not in COUNTS], var_name="side")
    shown = shown.assign(
        text=shown.value.map("{:,}".format),
        side=shown.side.str.capitalize(),
        variant=shown.variant.str.capitalize(),
        name=shown.family + " " + shown.level,
    )
    return Result(
        frame, list(grids(shown, {"title": "Dataset", "name": "Setup"}, ["variant", "side"]))
    )
