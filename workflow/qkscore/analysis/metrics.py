"""Accuracies with intervals. Items of one group are not independent, and are not treated so."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

TAIL, Z = 0.025, 1.959964  # of a 95% interval
MIN_GROUPS = 20  # with fewer, how far groups differ cannot be told from the groups themselves


def choose(values: np.ndarray) -> np.ndarray:
    """The best candidate along the last axis. Ties go to the first; a later NaN never wins."""
    best, choice = values[..., 0], np.zeros(values.shape[:-1], np.min_scalar_type(values.shape[-1]))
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


def guess(label: np.ndarray, by_place: bool = True) -> np.ndarray:
    """Where the best constant answer for each number of candidates is right: "the last", say.

    That is never less than chance, which stands in where place means nothing.
    """
    if not by_place:
        return chance(label)
    right, counts = np.zeros(len(label), bool), (label >= 0).sum(axis=1)
    for count in np.unique(counts):
        alike = label[counts == count] == 1
        right[counts == count] = alike[:, alike.sum(axis=0).argmax()]
    return right


def brier(probabilities: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Each item's squared error over its candidates, of which the right ones count as one."""
    wrong = probabilities * (label != 1)
    return np.asarray(wrong.sum(axis=1) ** 2 + (wrong**2).sum(axis=1))


def effective_groups(group: np.ndarray) -> float:
    """How many groups of equal size these are worth (Kish). One large group counts as few."""
    sizes = np.unique(group, return_counts=True)[1]
    return len(group) ** 2 / max(1, int((sizes**2).sum()))


def estimate(outcomes: np.ndarray, group: np.ndarray) -> dict[str, Any]:
    """The mean over items with its 95% Wilson interval, for each of any further columns.

    Where outcomes within groups agree, the interval is that of correspondingly fewer items
    (Korn and Graubard), down to one for each group. So it is, too, where groups are few.
    """
    n = len(outcomes)
    if n == 0:
        return {"n": 0, "count": 0, "value": np.nan, "ci_low": np.nan, "ci_high": np.nan}
    columns = outcomes.reshape(n, -1)
    count = columns.sum(axis=0, dtype=np.float64)
    mean, groups = count / n, effective_groups(group)
    worth = np.full_like(mean, groups)
    if groups >= MIN_GROUPS:
        variance = _clustered_variance(columns, group) * (stdtrit(groups - 1, 1 - TAIL) / Z) ** 2
        worth = (mean * (1 - mean) / variance.clip(1e-30)).clip(groups, n)
    spread = Z**2 / worth
    centre = (mean + spread / 2) / (1 + spread)
    half = np.sqrt(spread * mean * (1 - mean) + spread**2 / 4) / (1 + spread)
    found = {
        "count": count,
        "value": mean,
        "ci_low": (centre - half).clip(0),
        "ci_high": (centre + half).clip(max=1),
    }
    return {"n": n} | {k: v if outcomes.ndim > 1 else v.item() for k, v in found.items()}


class Gain(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # one-sided, for a gain above zero
    p_below: float


def paired_gain(first: np.ndarray, rivals: Sequence[np.ndarray], group: np.ndarray) -> Gain:
    """How much more often `first` is right than the best of `rivals`, by t-tests over groups.

    To be above the best it must pass every test, which needs no correction (Berger). To be below
    it, one test is enough, which does (Bonferroni). Too few groups give no interval.
    """
    differences = first.astype(float)[:, None] - np.column_stack(rivals)
    n, gains, groups = len(group), differences.mean(axis=0), effective_groups(group)
    if groups < MIN_GROUPS:
        return Gain(gains.min(), np.nan, np.nan, np.nan, np.nan)
    variance, alone = _clustered_variance(differences, group), differences.var(axis=0) / n
    # One more disagreement each way (Bonett and Price), so that a handful never looks certain.
    # Each weighs as many items as tend to go together.
    together = np.where(alone > 1e-15, variance / alone.clip(1e-15), n / groups).clip(1)
    errors = np.sqrt(variance + 2 * (together / n) ** 2)
    low = gains - errors * stdtrit(groups - 1, 1 - TAIL)
    high = gains + errors * stdtrit(groups - 1, 1 - TAIL / len(rivals))
    p = stdtr(groups - 1, -gains / errors).max()
    return Gain(
        gains.min(), max(-1, low.min()), min(1, high.min()), p, min(1, (1 - p) * len(rivals))
    )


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


def _clustered_variance(columns: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Of each column's mean, allowing for a large group's pull on it (Bell and McCaffrey)."""
    _, member, sizes = np.unique(group, return_inverse=True, return_counts=True)
    n = len(group)
    residuals = sparse.csr_array((np.ones(n), (member, np.arange(n)))) @ columns
    residuals -= sizes[:, None] * columns.mean(axis=0)
    return np.asarray((1 / (1 - sizes / n)) @ residuals**2 / n**2)
