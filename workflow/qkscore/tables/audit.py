"""Whether each result is real: its controls, its gain over the baselines, and a verdict."""

import pandas as pd

from qkscore.analysis.audit import audit, with_verdicts
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import METHODS
from qkscore.tables import Result
from qkscore.tables.grid import MISSING, cells, gain_interval, grids, percent, set_names
from qkscore.tables.inputs import Inputs

COLUMNS = {
    "value": ("", "Acc."),
    "drop": ("Calibration", "Drop"),
    "shuffled_best": ("Calibration", "Shuffled"),
    "guess": ("Controls", "Guess"),
    "word_cue": ("Controls", "Words"),
    "named_cue": ("Controls", "Cue"),
    "options_only": ("Controls", "Options"),
    "without_heads": ("Controls", "No heads"),
    "from_other_variant": ("Controls", "Other"),
    "baseline": ("Strongest baseline", "Acc."),
}


def make(inputs: Inputs) -> Result:
    frame = cells(with_columns(with_verdicts(inputs.cut(audit)), ["gain_low", "gain_high"]))
    full = with_columns(frame, [*COLUMNS, "baseline_name", "gain"])
    full = full.assign(name=set_names(full))
    parts = []
    for name, (kind, column) in COLUMNS.items():
        used = full[name].notna().groupby([full.model, full.method]).transform("any") | (
            name == "value"
        )
        parts.append(full.assign(kind=kind, column=column, text=full[name].map(percent))[used])
    rival = full.assign(kind="Strongest baseline")
    headings = {name: entry.heading for name, entry in METHODS.items()}
    parts += [
        rival.assign(
            column="Name", text=[headings.get(name, MISSING) for name in full.baseline_name]
        ),
        rival.assign(
            column="Gain",
            text=[percent(value, signed=True) for value in full.gain],
            aside=list(map(gain_interval, full.gain_low, full.gain_high)),
        ),
        full.assign(kind=" ", column="Verdict", text=full.verdict),
    ]
    rows = {"title": "Data", "name": ""}
    tables = list(
        grids(pd.concat(parts), rows, ["kind", "column"], ["model", "method"], ["Verdict"])
    )
    for table in tables:
        table.about["columns"] = [cell.text for cell in table.header[-1]]
    return Result(frame, tables)
