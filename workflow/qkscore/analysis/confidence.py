"""Whether a method's confidence in its picks can be trusted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qkscore.analysis.cuts import Row, compared, sets_in
from qkscore.analysis.frames import with_columns

BINS, ITEMS_TO_A_BIN = 10, 25
COVERAGES = np.arange(1, 11) / 10


def confidence_measures(outcomes: pd.DataFrame) -> pd.DataFrame:
    """For each variant, over all setups, and each method. One with no picks keeps an empty row."""
    picks = with_columns(compared(outcomes, "main"), ["confidence"]).dropna(subset="confidence")
    rows = [
        {"variant": variant, "method": method} | row
        for (variant, method), own in picks.groupby(["variant", "method"], sort=False)
        for row in _measures(own)
    ]
    found = pd.DataFrame(rows, columns=["variant", "method", "measure", "at", "n", "value"])
    return pd.DataFrame(sets_in(outcomes))[["variant"]].drop_duplicates().merge(found, how="left")


def _measures(picks: pd.DataFrame) -> Iterator[Row]:
    right, confidence = picks.right, picks.confidence
    yield {"measure": "brier", "n": len(picks), "value": picks.brier.mean()}
    # Equal confidences share a bin, and a place in the order.
    bins = min(BINS, max(1, len(picks) // ITEMS_TO_A_BIN))
    for _, own in picks.groupby(np.ceil(confidence.rank(pct=True) * bins)):
        at, value = own.confidence.mean(), own.right.mean()
        yield {"measure": "reliability", "at": at, "n": len(own), "value": value}
    expected = right.groupby(confidence).transform("mean").to_numpy()[np.argsort(-confidence)]
    for share in COVERAGES:
        kept = expected[: max(1, round(share * len(picks)))]
        yield {"measure": "coverage", "at": share, "n": len(kept), "value": kept.mean()}
