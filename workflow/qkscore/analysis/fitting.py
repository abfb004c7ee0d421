"""Fitting what a probe holds: a linear rule, and the scale that makes its confidence honest."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qkscore.analysis.calibration import best_head, best_separator, by_head
from qkscore.analysis.logistic import Fit, Linear, fit_logistic, folds
from qkscore.analysis.verification import Singles
from qkscore.scores import Scores


def against_nothing(values: np.ndarray) -> np.ndarray:
    """Solutions as items of two candidates: 'correct' with their scores, 'wrong' with zeros."""
    return np.stack([values, np.zeros_like(values)], axis=-1)


def fit_selector(scores: Scores, method: str) -> Fit:
    values, label = by_head(scores), scores.label
    if method == "ensemble":
        return fit_logistic(values, label, scores.group, scores.task != "solutions")
    fit = _cross_validated(
        lambda rows: Linear(
            np.array([best_head(values[rows], label[rows])]), np.ones(1), np.empty(0)
        ),
        values,
        scores.group,
    )
    # Other folds may have chosen other heads, whose scores are of another size.
    fold, held_out = folds(scores.group), fit.held_out.copy()
    for number in np.unique(fold):
        rows = fold == number
        held_out[rows] *= _spread(fit.linear(values[rows])) / _spread(held_out[rows])
    return Fit(fit.linear, held_out)


def fit_verifier(singles: Singles, method: str) -> tuple[Fit, np.ndarray]:
    """The fit, and the labels of its two-candidate items."""
    values = against_nothing(singles.values)
    label = np.column_stack([singles.positive, ~singles.positive]).astype(np.int8)
    overall = best_separator(singles.values, singles.positive)
    if method == "ensemble":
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

    return _cross_validated(one_head, values, singles.group), label


def _cross_validated(
    fit: Callable[[np.ndarray], Linear], values: np.ndarray, group: np.ndarray
) -> Fit:
    """Choose the head anew in each fold, since the best of many flatters itself."""
    fold = folds(group)
    held_out = np.empty((len(values), values.shape[2]))
    for number in np.unique(fold):
        held_out[fold == number] = fit(fold != number)(values[fold == number])
    return Fit(fit(np.ones(len(values), bool)), held_out)


def _spread(scores: np.ndarray) -> float:
    return float(np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True))) or 1.0
