"""Whether each result is real: its verdict and gain in one table, and its controls in another."""

import pandas as pd

from qkscore.analysis.audit import audit, with_verdicts
from qkscore.analysis.frames import with_columns
from qkscore.analysis.methods import method_named
from qkscore.tables import Result, Table
from qkscore.tables.grid import MISSING, cells, grids, percent, set_names, with_gain
from qkscore.tables.inputs import Inputs
from qkscore.tables.method_names import meanings

CONTROLS = {
    "drop": ("Calibration", "Drop"),
    "shuffled_best": ("Calibration", "Shuffled"),
    "guess": ("Controls", "Guess"),
    "word_cue": ("Controls", "Words"),
    "named_cue": ("Controls", "Cue"),
    "options_only": ("Controls", "Options"),
    "from_other_variant": ("Controls", "Other"),
    "hidden": ("Other signals", "Hidden"),
    "without_heads": ("Other signals", "No heads"),
}
FURTHER = ["head", "baseline", "baseline_name", "gain"]
FURTHER += ["heads_add", "heads_add_low", "heads_add_high"]
RIVAL = "Strongest baseline"


def audited(inputs: Inputs) -> pd.DataFrame:
    """The rows of the whole study, with their verdicts."""
    return with_columns(with_verdicts(inputs.cut(audit)), ["gain_low", "gain_high"])


def make(inputs: Inputs) -> Result:
    frame = cells(audited(inputs))
    rows = with_columns(frame, [*CONTROLS, *FURTHER])
    sizes = [f", n = {n:,.0f}" if pd.notna(n) else "" for n in rows.n]
    rows = rows.assign(
        name=rows.title + (", " + set_names(rows)).str.rstrip(", ") + sizes,
        heading=[
            method_named(method).heading + (f" head {head}" if pd.notna(head) else "")
            for method, head in zip(rows.method, rows["head"], strict=True)
        ],
    )
    tables = []
    for _, own in rows.groupby("model", sort=False):
        tables += _tables(_verdicts(own), "verdicts")
        if own.value.notna().any():
            tables += _tables(_controls(own[own.value.notna()]), "controls")
    rivals = meanings(list(rows.baseline_name.dropna().unique()))
    for table in tables:
        table.about["rivals"] = {name: rivals[name] for name in table.texts if name in rivals}
    return Result(frame, tables)


def _verdicts(rows: pd.DataFrame) -> list[pd.DataFrame]:
    rival = rows.dropna(subset="baseline_name").assign(kind=RIVAL)
    names = [method_named(name).heading for name in rival.baseline_name]
    return [
        rows.assign(kind="", column="Acc."),
        rival.assign(column="Name", text=names),
        rival.assign(column="Acc.", text=rival.baseline.map(percent)),
        with_gain(rival.assign(column="Gain over it")),
        rows.assign(kind=" ", column="Verdict", text=rows.verdict),
    ]


def _controls(rows: pd.DataFrame) -> list[pd.DataFrame]:
    parts = [rows.assign(kind="", column="Acc.")]
    parts += [
        rows.assign(kind=kind, column=column, text=rows[name].map(percent))
        for name, (kind, column) in CONTROLS.items()
    ]
    parts.append(with_gain(rows.assign(kind="Other signals", column="Heads add"), "heads_add"))
    return [part[part.text != MISSING] for part in parts]


def _tables(parts: list[pd.DataFrame], shows: str) -> list[Table]:
    frame, labels = pd.concat(parts).assign(shows=shows), {"name": "", "heading": "Method"}
    each = ["model", "shows"]
    return list(grids(frame, labels, ["kind", "column"], each, ["Verdict"], headed=True))
