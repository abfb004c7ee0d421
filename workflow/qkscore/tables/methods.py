"""Every method and baseline side by side, with a table for each task and model."""

import pandas as pd

from qkscore.tables import Result
from qkscore.tables.grid import MISSING, best, cells, grids, set_names
from qkscore.tables.inputs import Inputs

COLUMNS = {
    "chance": ("", "Chance"),
    "logprob": ("Baselines", "Log-prob."),
    "debiased": ("Baselines", "Debiased"),
    "cloze": ("Baselines", "Cloze"),
    "majority_vote": ("Baselines", "Vote"),
    "head": ("Heads", "Best"),
    "signed_head": ("Heads", "Signed"),
    "ensemble": ("Heads", "Ensemble"),
    "combined": ("Both", "Combined"),
    "weighted_vote": ("Both", "Weighted vote"),
}


def make(inputs: Inputs) -> Result:
    frame = cells(inputs.frame("methods"))
    named = [COLUMNS.get(method, ("Heads", method)) for method in frame.method]
    shown = frame.assign(
        name=set_names(frame),
        bold=best(frame, ["model", "dataset", "setup", "variant"]),
        kind=[kind for kind, _ in named],
        column=[column for _, column in named],
    )
    counts = shown[shown.method == "head"]
    counts = counts.assign(
        kind="",
        column="n",
        bold=False,
        text=[MISSING if pd.isna(n) else f"{n:,.0f}" for n in counts.n],
    )
    shown = pd.concat([counts, shown[shown.value.notna()]])
    return Result(
        frame,
        list(grids(shown, {"title": "Data", "name": ""}, ["kind", "column"], ["task", "model"])),
    )
