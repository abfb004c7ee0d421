"""Logic, Table 1: the five heads that do well in the most setups, on other datasets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import most_often_on_top
from qkscore.analysis.heads import calibration_matrix
from qkscore.tables import Result
from qkscore.tables.grid import grids
from qkscore.tables.inputs import Inputs
from qkscore.tables.top_heads import Sets, transferred


def make(inputs: Inputs, sources: dict[str, Sets], targets: Sets) -> Result:
    frame = transferred(inputs, sources, targets, _choose)
    shown = frame.assign(source=frame.chosen_on.iloc[0])
    tables = grids(
        shown, {"model": "Model", "name": "Head"}, ["title", "level"], ["source", "source_variant"]
    )
    return Result(frame, list(tables))


def _choose(sources: dict[str, pd.DataFrame]) -> Iterator[tuple[str, np.ndarray]]:
    (source,) = sources.values()
    yield source.title.iloc[0], most_often_on_top(calibration_matrix(source))
