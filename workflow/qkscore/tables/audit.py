"""Whether each result is real: its controls, its gain over the baselines, and a verdict."""

import pandas as pd

from qkscore.analysis.audit import audit, with_verdicts
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import method_named
from qkscore.tables import Result
from qkscore.tables.grid import MISSING, cells, grids, percent, set_names, with_gain
from qkscore.tables.inputs import Inputs

COLUMNS = {
    "value": ("", "Acc."),
    "drop": ("Calibration", "Drop"),
    "shuffled_best": ("Calibration", "Shuffled"),
    "guess": ("Controls", "Guess"),
    "word_cue": ("Controls", "Words"),
    "named_cue": ("Controls", "Cue"),
    "options_only": ("Controls", "Options"),
    "from_other_variant": ("Controls", "Other"),
    "hidden": ("Other signals", "Hidden"),
    "without_heads": ("Other signals", "No heads"),
    "heads_add": ("Other signals", "Heads add"),
    "baseline": ("Strongest baseline", "Acc."),
}
ADDED = ["heads_add_low", "heads_add_high"]


def make(inputs: Inputs) -> Result:
    frame = cells(with_columns(with_verdicts(inputs.cut(audit)), ["gain_low", "gain_high"]))
    full = with_columns(frame, [*COLUMNS, "baseline_name", "gain", *ADDED])
    full = full.assign(name=set_names(full))
    parts = []
    for name, (kind, column) in COLUMNS.items():
        used = full[name].notna().groupby([full.model, full.method]).transform("any") | (
            name == "value"
        )
        part = full.assign(kind=kind, column=column, text=full[name].map(percent))
        if name == "heads_add":
            part = with_gain(part, name)
        parts.append(part[used])
    rival = full.assign(kind="Strongest baseline")
    headings = {name: method_named(name).heading for name in full.baseline_name.dropna()}
    parts += [
        rival.assign(
            column="Name", text=[headings.get(name, MISSING) for name in full.baseline_name]
        ),
        with_gain(rival.assign(column="Gain")),
        full.assign(kind=" ", column="Verdict", text=full.verdict),
    ]
    rows = {"title": "Data", "name": ""}
    tables = list(
        grids(pd.concat(parts), rows, ["kind", "column"], ["model", "method"], ["Verdict"])
    )
    for table in tables:
        table.about["columns"] = [cell.text for cell in table.header[-1]]
    return Result(frame, tables)
