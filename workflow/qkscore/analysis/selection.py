"""Picking one of a problem's solutions (Think, Table 4)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from qkscore.analysis.calibration import best_head, by_head, head_name
from qkscore.analysis.methods import votes
from qkscore.analysis.metrics import chance, estimate, hits
from qkscore.items import STATUSES
from qkscore.scores import Scores


def selection_results(scores: Scores, sources: Mapping[str, Scores]) -> Iterator[dict[str, Any]]:
    """`sources` are the datasets to choose a head on, the evaluated one among them."""
    evaluation = scores.evaluation
    outcomes: list[tuple[dict[str, str], np.ndarray]] = [
        ({"method": "random"}, chance(evaluation.label)),
        ({"method": "majority_vote"}, hits(votes(evaluation), evaluation.label)),
    ]
    for name, source in sources.items():
        # Two datasets may pose the same problems, as with and without chain of thought.
        usable = (
            source.mixed
            & (source.split == "calibration")
            & ~np.isin(source.group, evaluation.group)
        )
        row = {"method": "qk", "calibrated_on": name}
        if usable.any():
            head = best_head(by_head(source)[usable], source.label[usable])
            right = hits(by_head(evaluation)[:, head], evaluation.label)
            outcomes.append((row | {"head": head_name(head, scores)}, right))
        else:
            yield row | {
                "subset": "mixed",
                "note": f"no calibration problem of {name} has both right and wrong solutions",
            }
    outcomes.append(({"method": "ceiling"}, (evaluation.label == 1).any(axis=1)))
    for subset, rows in (("mixed", evaluation.mixed), ("all", np.ones(len(evaluation), bool))):
        for row, right in outcomes:
            yield row | {"subset": subset} | estimate(right[rows], evaluation.group[rows])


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
