from pathlib import Path
from typing import Any

import pandas as pd

from qkscore.analysis.choice import choice_results
from qkscore.analysis.frames import write_frame
from qkscore.steps import Option

# The views with the options in their given order, and shuffled.
SETTINGS = {"direct": ("paper", "shuffled"), "reasoning": ("paper_reasoned", "shuffled_reasoned")}


def run(outcomes: Option[Path], out: Option[Path]) -> None:
    """Cut a multiple-choice dataset's results, without reasoning and with any, from --outcomes."""
    views = dict(list(pd.read_parquet(outcomes).query("trial == 'main'").groupby("variant")))
    rows: list[dict[str, Any]] = []
    for setting, (given, shuffled) in SETTINGS.items():
        if given in views:
            found = choice_results(views[given], views[shuffled])
            rows += [{"experiment": "choice", "setting": setting} | row for row in found]
    write_frame(out, rows)
