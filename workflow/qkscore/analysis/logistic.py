"""A regularised logistic model over an item's candidates, cross-validated by group.

Each candidate gets a linear score, and a softmax over the item's candidates gives probabilities.
All folds and the final fit are solved together, as the columns of one matrix product.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from qkscore.analysis.metrics import effective_groups

FOLDS = 5
# Penalties, in units of the number of features per item, from strong to weak.
STRENGTHS = (100.0, 10.0, 1.0, 0.1, 0.01, 0.001)
OFFSET_PENALTY = 1.0


class Fit(NamedTuple):
    weights: np.ndarray
    offsets: np.ndarray  # for each place among the candidates; empty where place means nothing
    held_out: np.ndarray  # each calibration item's scores from a fit that never saw its group


def folds(group: np.ndarray) -> np.ndarray:
    """A fold for each item, the same throughout a group."""
    return np.asarray(np.unique(group, return_inverse=True)[1] % FOLDS)


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """Over each item's candidates, of which one that is NaN gets no share."""
    shifted = np.where(np.isnan(scores), -1e30, scores)
    shifted -= shifted.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def spread(scores: np.ndarray) -> float:
    """How far an item's candidates tend to lie apart."""
    return float(np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True))) or 1.0


def fit_scale(held_out: np.ndarray, label: np.ndarray) -> tuple[float, float]:
    """The factor that turns scores into honest probabilities, and the loss that remains."""
    present = label >= 0
    doubt = 1 / (len(label) + 2)  # so that a perfect record does not become certainty
    target = (1 - doubt) * _target(label) + doubt * present / present.sum(axis=1, keepdims=True)
    unit = spread(held_out)

    def loss(scale: float) -> float:
        return float(-(target * log_probabilities(held_out * scale / unit)).sum() / len(label))

    best = minimize_scalar(loss, bounds=(0, 50), method="bounded")
    return float(best.x / unit), float(best.fun)


def log_odds(held_out: np.ndarray, label: np.ndarray, group: np.ndarray) -> float:
    """How much likelier the scores make the labels than chance does, each group counting once."""
    by_chance = np.log((label >= 0).sum(axis=1)).mean()
    return float((by_chance - fit_scale(held_out, label)[1]) * effective_groups(group))


def confidence_scale(held_out: np.ndarray, label: np.ndarray, group: np.ndarray) -> float:
    """The fitted scale, shrunk towards chance as far as luck could have made it (James–Stein)."""
    return fit_scale(held_out, label)[0] * (1 - 1 / max(1, log_odds(held_out, label, group)))


def fit_logistic(
    values: np.ndarray,
    label: np.ndarray,
    group: np.ndarray,
    by_place: bool,
    rows: np.ndarray | None = None,
) -> Fit:
    """Fit items × features × candidates, or only the `rows` that `label` and `group` are of.

    Features may lie along several axes. `by_place` adds an offset for each candidate's place.
    """
    items, count, places = len(label), math.prod(values.shape[1:-1]), values.shape[-1]
    present = label >= 0
    design = np.empty((items, places, count), np.float32)  # the only copy that is made
    for number, row in enumerate(range(items) if rows is None else rows):
        design[number] = values[row].reshape(count, places).T
    design, centre, scales = _standardised(design, present, by_place)
    fold = folds(group)
    trains = (fold[:, None] != np.arange(FOLDS + 1))[:, None]  # the last column leaves none out
    target = _target(label)[..., None]
    absent = np.where(present, 0, -1e30)[..., None]

    def logits(flat: np.ndarray) -> np.ndarray:
        weights, offsets = np.split(flat.reshape(-1, FOLDS + 1), [count])
        return np.asarray(
            (design @ weights.astype(np.float32)).reshape(items, places, -1) + offsets * by_place
        )

    def objective(flat: np.ndarray, penalty: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_probabilities(logits(flat) + absent)
        error = (np.exp(logs) - target) * trains
        slopes = (error.reshape(items * places, -1).astype(np.float32).T @ design).T
        gradient = np.concatenate([slopes, error.sum(axis=0) * by_place]).ravel() + penalty * flat
        return -(target * logs * trains).sum() + (penalty * flat**2).sum() / 2, gradient

    flat = np.zeros((count + places) * (FOLDS + 1))
    tried = []
    for strength in STRENGTHS:
        penalty = np.repeat([strength * count] * count + [OFFSET_PENALTY] * places, FOLDS + 1)
        options = {"maxiter": 100, "ftol": 1e-5}
        flat = minimize(objective, flat, (penalty,), "L-BFGS-B", jac=True, options=options).x
        held_out = np.where(present, logits(flat)[np.arange(items), :, fold], np.nan)
        tried.append((fit_scale(held_out, label)[1], flat, held_out))
        if len(tried) > 2 and tried[-1][0] > tried[-2][0] > tried[-3][0]:
            break
    _, flat, held_out = min(tried, key=lambda trial: trial[0])
    weights, offsets = np.split(flat.reshape(-1, FOLDS + 1)[:, -1], [count])
    weights = weights / scales
    offsets = offsets - centre @ weights if by_place else np.empty(0)
    return Fit(weights, offsets, held_out)


def _target(label: np.ndarray) -> np.ndarray:
    right = label == 1
    return np.asarray(right / right.sum(axis=1, keepdims=True))


def _standardised(
    design: np.ndarray, present: np.ndarray, by_place: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Candidates × features, less each item's mean and each place's, at unit spread; in place."""
    design[~present] = 0
    size = np.maximum(design.max(axis=(0, 1)), -design.min(axis=(0, 1)))
    for item, count in zip(design, present.sum(axis=1).tolist(), strict=True):
        item -= item.sum(axis=0) / count
    design[~present] = 0
    # In float32, the rounding of a long sum would make a constant seem to vary.
    centre = (
        design.sum(axis=0, dtype=float) / np.maximum(1, present.sum(axis=0))[:, None] * by_place
    )
    design -= centre
    design[~present] = 0
    scales = np.sqrt(np.einsum("ijk,ijk->k", design, design) / present.sum())
    scales[scales <= 1e-5 * size] = np.inf  # a constant, but for rounding
    design /= scales
    return design.reshape(-1, design.shape[2]), centre, scales
