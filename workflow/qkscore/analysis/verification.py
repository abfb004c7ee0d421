"""Saying whether one solution is correct (Think, Table 3)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qkscore.analysis.calibration import (
    best_separator,
    best_threshold,
    by_head,
    head_name,
)
from qkscore.analysis.cuts import Row
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.metrics import auroc, balanced_accuracy, estimate
from qkscore.errors import QKScoreError
from qkscore.items.verdicts import verdict_id
from qkscore.scores import Scores


class Singles(NamedTuple):
    """Solutions one by one, whatever their problem."""

    values: np.ndarray  # solutions × heads
    positive: np.ndarray
    group: np.ndarray
    id: np.ndarray

    @classmethod
    def of(cls, scores: Scores) -> Singles:
        rows, places = np.nonzero(scores.present)
        names = [
            verdict_id(name, place)
            for name, place in zip(scores.id[rows], places.tolist(), strict=True)
        ]
        return cls(
            by_head(scores)[rows, :, places],
            scores.label[rows, places] == 1,
            scores.group[rows],
            np.array(names),
        )

    def take(self, rows: np.ndarray) -> Singles:
        return Singles(*(column[rows] for column in self))


def verification_results(
    scores: Scores, self_check: Scores, forced: Scores, threshold_size: int
) -> Iterator[Row]:
    """`self_check` and `forced` hold the solutions to verify as true-or-false items."""
    calibration, every = Singles.of(scores.calibration), Singles.of(scores.evaluation)
    tested = every.take(np.isin(every.id, self_check.id))

    def row(method: str, values: np.ndarray, verdicts: np.ndarray, **more: Any) -> Row:
        return {
            "method": method,
            **estimate(verdicts == tested.positive, tested.group),
            "balanced": balanced_accuracy(verdicts, tested.positive),
            "auroc": float(auroc(values, tested.positive)),
            **more,
        }

    always = np.full(len(tested.id), calibration.positive.mean() > 0.5)
    yield row("majority", always, always, says="right" if always[0] else "wrong")
    margin = self_check.logprob[:, 0] - self_check.logprob[:, 1]
    yield row("self_check", margin, margin >= 0)
    try:
        for_head, for_threshold = _two_splits(calibration, threshold_size)
        head, sign = best_separator(for_head.values, for_head.positive)
        threshold = best_threshold(sign * for_threshold.values[:, head], for_threshold.positive)
    except QKScoreError as error:
        yield from ({"method": method, "note": str(error)} for method in ("qk", "forced"))
        return
    values = sign * tested.values[:, head]
    yield row(
        "qk",
        values,
        values > threshold,
        head=head_name(head, scores),
        sign=sign,
        threshold=threshold,
    )
    head = Evidence.of(forced).head
    true, false = by_head(forced.evaluation)[:, head].T
    yield row("forced", true - false, true >= false, head=head_name(head, scores))


def _two_splits(calibration: Singles, size: int) -> tuple[Singles, Singles]:
    """One solution each of `size` problems for the threshold; the other problems for the head."""
    firsts = np.sort(np.unique(calibration.group, return_index=True)[1])
    chosen, rest = np.split(firsts, [min(size, len(firsts) // 2)])
    kinds = calibration.positive[chosen]
    if len(chosen) > 1 and len(set(kinds)) == 1:  # make room for one of the rare kind
        later = np.isin(calibration.group, calibration.group[rest])
        chosen[-1] = next(
            iter(np.flatnonzero(later & (calibration.positive != kinds[0]))), chosen[-1]
        )
    return calibration.take(
        ~np.isin(calibration.group, calibration.group[chosen])
    ), calibration.take(chosen)
