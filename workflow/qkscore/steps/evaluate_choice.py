from pathlib import Path
from typing import Any

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.choice import choice_results
from qkscore.analysis.frames import write_frame
from qkscore.steps import Option, Sets
from qkscore.tasks import SetName

# The views with the options in their given order, and shuffled.
SETTINGS = {"direct": ("paper", "shuffled"), "reasoning": ("paper_reasoned", "shuffled_reasoned")}


def run(scores: Option[Path], sets: Sets, out: Option[Path]) -> None:
    """Evaluate a multiple-choice dataset without reasoning and, if --sets has it, with."""
    rows: list[dict[str, Any]] = []
    for setting, views in SETTINGS.items():
        orders = [SetName(view=view) for view in views]
        if orders[0] in sets:
            found = choice_results(*(load_labelled(name.scores_in(scores)) for name in orders))
            rows += [{"experiment": "choice", "setting": setting} | row for row in found]
    write_frame(out, rows)
