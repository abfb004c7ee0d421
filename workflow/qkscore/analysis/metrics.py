"""Accuracies with intervals. Items of one group are not independent, and are not treated so."""

from typing import Any

import numpy as np
from scipy import sparse

Z = 1.959964  # 95%
RESAMPLES = 2000


def choose(values: np.ndarray) -> np.ndarray:
    """The best candidate along the last axis. Ties go to the first, and NaN never wins."""
    best, choice = values[..., 0], np.zeros(values.shape[:-1], np.int16)
    for candidate in range(1, values.shape[-1]):
        choice[values[..., candidate] > best] = candidate
        best = np.fmax(best, values[..., candidate])
    return choice


def hits(values: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Whether the best candidate is right: items × … × candidates to items × …."""
    return is_right(choose(values), label)


def is_right(choice: np.ndarray, label: np.ndarray) -> np.ndarray:
    rows = np.arange(len(label)).reshape(-1, *[1] * (choice.ndim - 1))
    return np.asarray(label[rows, choice] == 1)


def chance(label: np.ndarray) -> np.ndarray:
    """For each item, how often a random one of its own candidates is right."""
    return np.asarray((label == 1).sum(axis=1) / (label >= 0).sum(axis=1))


def estimate(outcomes: np.ndarray, group: np.ndarray) -> dict[str, Any]:
    """The mean over items with its 95% Wilson interval, for each of any further columns.

    Where outcomes within groups agree, the interval is that of correspondingly fewer items.
    """
    n = len(outcomes)
    if n == 0:
        return {"n": 0, "count": 0, "value": np.nan, "ci_low": np.nan, "ci_high": np.nan}
    totals, sizes = _by_group(outcomes.reshape(n, -1), group)
    count = totals.sum(axis=0, dtype=np.float64)
    mean = count / n
    clustered = ((totals - sizes[:, None] * mean) ** 2).sum(axis=0)
    independent = n * mean * (1 - mean)
    # With all right or all wrong there is nothing to go on, so each group counts once.
    effect = np.divide(
        clustered, independent, out=np.full_like(mean, n / len(sizes)), where=independent > 0
    )
    spread = Z**2 / (n / np.maximum(1, effect))
    centre = (mean + spread / 2) / (1 + spread)
    half = np.sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    columns = {
        "count": count,
        "value": mean,
        "ci_low": (centre - half).clip(0),
        "ci_high": (centre + half).clip(max=1),
    }
    return {"n": n} | {k: v if outcomes.ndim > 1 else v.item() for k, v in columns.items()}


def paired_gain(
    first: np.ndarray, second: np.ndarray, group: np.ndarray
) -> tuple[float, float, float]:
    """How much more often `first` is right, with a 95% interval from resampling whole groups."""
    totals, sizes = _by_group((first.astype(float) - second)[:, None], group)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    low, high = np.quantile([totals[d].sum() / sizes[d].sum() for d in draws], [0.025, 0.975])
    return float(totals.sum() / sizes.sum()), float(low), float(high)


def auroc(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """The area under the ROC curve of each column; NaN without both classes."""
    from scipy.stats import rankdata

    count = positive.sum()
    wins = rankdata(scores, axis=0)[positive].sum(axis=0) - count * (count + 1) / 2
    return np.asarray(wins / (count * (len(positive) - count) or np.nan))


def balanced_accuracy(verdicts: np.ndarray, positive: np.ndarray) -> float:
    if positive.all() or not positive.any():
        return np.nan
    return float((verdicts[positive].mean() + 1 - verdicts[~positive].mean()) / 2)


def _by_group(columns: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, member, sizes = np.unique(group, return_inverse=True, return_counts=True)
    summing = sparse.csr_array((np.ones(len(group)), (member, np.arange(len(group)))))
    return summing @ columns, sizes
