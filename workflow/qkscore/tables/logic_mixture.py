"""Logic, Table 8: heads chosen on each source, and on all their setups with equal weights."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import ranking
from qkscore.analysis.heads import calibration_matrix
from qkscore.tables import Result
from qkscore.tables.grid import grids
from qkscore.tables.inputs import Inputs
from qkscore.tables.top_heads import Sets, transferred

HEADS = 5


def make(inputs: Inputs, sources: dict[str, Sets], targets: Sets) -> Result:
    frame = transferred(inputs, sources, targets, _choose)
    tables = grids(
        frame,
        {"chosen_on": "Chosen on", "name": "Head"},
        ["title", "level"],
        ["model", "source_variant"],
    )
    return Result(frame, list(tables))


def _choose(sources: dict[str, pd.DataFrame]) -> Iterator[tuple[str, np.ndarray]]:
    blocks = {}
    for selector, frame in sources.items():
        part = selector.partition("/")[2].replace("_", " ")
        blocks[f"{frame.title.iloc[0]}, {part}".strip(", ")] = calibration_matrix(frame)
    blocks["Mixture"] = np.concatenate(list(blocks.values()))
    for name, accuracy in blocks.items():
        yield name, ranking(accuracy.mean(axis=0))[:HEADS]
