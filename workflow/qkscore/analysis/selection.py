"""Picking one of a problem's solutions (Think, Table 4)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from qkscore.analysis.cuts import accuracy
from qkscore.analysis.metrics import estimate
from qkscore.items import STATUSES
from qkscore.scores import Scores


def selection_results(
    outcomes: pd.DataFrame, heads: Mapping[str, pd.DataFrame | None]
) -> Iterator[dict[str, Any]]:
    """`heads` has the outcomes of each dataset's best head here, if it could choose one."""
    own = dict(list(outcomes[outcomes.trial == "main"].groupby("method")))
    picks: list[tuple[dict[str, str], pd.DataFrame]] = [
        ({"method": "random"}, own["chance"]),
        ({"method": "majority_vote"}, own["majority_vote"]),
    ]
    for name, rows in heads.items():
        row = {"method": "qk", "calibrated_on": name}
        if rows is None:
            note = f"no calibration problem of {name} has both right and wrong solutions"
            yield row | {"subset": "mixed", "note": note}
        else:
            picks.append((row | {"head": rows["head"].iloc[0]}, rows))
    picks.append(({"method": "ceiling"}, own["ceiling"]))
    for subset in ("mixed", "all"):
        for row, rows in picks:
            yield row | {"subset": subset} | accuracy(rows if subset == "all" else rows[rows.mixed])


def grading_results(scores: Scores) -> Iterator[dict[str, Any]]:
    """The share of solutions that are right, and that fail in each way."""
    present = scores.present
    right, status = scores.label[present] == 1, scores.status[present]
    group = np.repeat(scores.group, present.sum(axis=1))
    yield {"method": "right"} | estimate(right, group)
    for name in STATUSES:
        yield {"method": "wrong" if name == "answered" else name} | estimate(
            ~right & (status == name), group
        )
