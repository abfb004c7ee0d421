"""Logic, Tables 3 and 4: how many items each set has."""

import pandas as pd

from qkscore.tables import Result
from qkscore.tables.grid import grids, with_levels
from qkscore.tables.inputs import Inputs
from qkscore.tasks import SetName

COUNTS = ["available", "calibration", "evaluation"]


def make(inputs: Inputs) -> Result:
    rows = []
    for dataset, about in inputs.datasets.items():
        splits = inputs.splits(dataset)
        for key, entry in splits["sets"].items():
            name = SetName.parse(key)
            note = splits["note"].rstrip(".") or None
            rows.append(
                {
                    "dataset": dataset,
                    "title": about["title"],
                    "setup": name.setup,
                    "variant": name.view,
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
