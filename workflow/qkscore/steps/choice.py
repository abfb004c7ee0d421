"""Evaluate a multiple-choice dataset, without and with reasoning."""

from pathlib import Path
from typing import Any

from qkscore.analysis.calibration import load_labelled
from qkscore.analysis.choice import choice_results
from qkscore.analysis.frames import write_frame


def run(scores: str, results: str) -> None:
    rows: list[dict[str, Any]] = []
    for setting, ending in (("direct", ""), ("reasoning", "_reasoned")):
        paths = [Path(scores) / f"all.{order}{ending}.npz" for order in ("paper", "shuffled")]
        if paths[0].is_file():
            found = choice_results(*map(load_labelled, paths))
            rows += [{"experiment": "choice", "setting": setting} | row for row in found]
    write_frame(Path(results), rows)
