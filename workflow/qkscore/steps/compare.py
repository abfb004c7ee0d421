from pathlib import Path
from typing import Annotated

import typer

from qkscore.analysis.frames import write_outcomes
from qkscore.analysis.pipeline import Comparison
from qkscore.files import read_json
from qkscore.steps import Option, Sets


def run(
    scores: Option[Path],
    sets: Sets,
    cues: Option[Path],
    out: Option[Path],
    splits: Option[int] = 1,
    sizes: Annotated[bool, typer.Option("--sizes", help="Also calibrate on fewer items.")] = False,
    seed: Option[int] = 0,
) -> None:
    """Fit every method on each of --sets, and save its outcome on each evaluated item."""
    write_outcomes(out, Comparison(scores, sets, read_json(cues), splits, sizes, seed).outcomes())
