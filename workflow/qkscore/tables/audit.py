"""Whether each result is real: the controls, the gain over the best baseline, and a verdict."""

import pandas as pd

from qkscore.tables import Result
from qkscore.tables.grid import cells, grids, percent, set_names
from qkscore.tables.inputs import Inputs

COLUMNS = {
    "value": ("", "Acc."),
    "drop": ("Calibration", "Drop"),
    "shuffled_best": ("Calibration", "Shuffled"),
    "guess": ("Controls", "Guess"),
    "word_cue": ("Controls", "Words"),
    "options_only": ("Controls", "Options"),
    "from_other_variant": ("Controls", "Other"),
    "baseline": ("Best baseline", "Acc."),
}


def make(inputs: Inputs) -> Result:
    frame = cells(inputs.frame("audit"))
    full = frame.reindex(
        columns=list(dict.fromkeys([*frame, *COLUMNS, "gain", "gain_low", "gain_high"]))
    )
    full = full.assign(name=set_names(full))[full.method != "combined"]
    parts = []
    for name, (kind, column) in COLUMNS.items():
        used = full[name].notna().groupby([full.model, full.method]).transform("any") | (
            name == "value"
        )
        parts.append(full.assign(kind=kind, column=column, text=full[name].map(percent))[used])
    bounds = zip(full.gain_low, full.gain_high, strict=True)
    gain = full.assign(
        kind="Best baseline",
        column="Gain",
        text=[percent(value, signed=True) for value in full.gain],
        aside=[
            f"[{percent(low)}, {percent(high)}]" if pd.notna(low) else "" for low, high in bounds
        ],
    )
    shown = pd.concat([*parts, gain, full.assign(kind=" ", column="Verdict", text=full.verdict)])
    tables = grids(
        shown, {"title": "Data", "name": ""}, ["kind", "column"], ["model", "method"], ["Verdict"]
    )
    return Result(frame, list(tables))
