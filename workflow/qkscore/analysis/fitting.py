"""Fitting a probe's verifier, which says of one solution whether it is correct."""

from dataclasses import replace

import numpy as np

from qkscore.analysis.calibration import best_separator
from qkscore.analysis.logistic import Fit, Linear, fit_logistic, folds
from qkscore.analysis.verification import Singles


def against_nothing(values: np.ndarray) -> np.ndarray:
    """Solutions as items of two candidates: 'correct' with their scores, 'wrong' with zeros."""
    return np.stack([values, np.zeros_like(values)], axis=-1)


def fit_verifier(singles: Singles, all_heads: bool) -> tuple[Fit, np.ndarray]:
    """The fit, and the labels of its two-candidate items."""
    values = against_nothing(singles.values)
    label = np.column_stack([singles.positive, ~singles.positive]).astype(np.int8)
    overall = best_separator(singles.values, singles.positive)
    if all_heads:
        return fit_logistic(values, label, singles.group, by_place=True), label

    def one_head(rows: np.ndarray) -> Linear:
        both = len(set(singles.positive[rows])) == 2
        head = [
            (best_separator(singles.values[rows], singles.positive[rows]) if both else overall).head
        ]
        linear = fit_logistic(
            values[:, head][rows], label[rows], singles.group[rows], by_place=True
        ).linear
        return replace(linear, features=np.array(head))

    # The head is chosen anew in each fold, since the best of many flatters itself.
    fold, held_out = folds(singles.group), np.empty(label.shape)
    for number in np.unique(fold):
        held_out[fold == number] = one_head(fold != number)(values[fold == number])
    return Fit(one_head(np.ones(len(values), bool)), held_out), label
