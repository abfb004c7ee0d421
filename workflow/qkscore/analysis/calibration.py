"""Choosing heads and thresholds, from calibration items only."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from qkscore.analysis.metrics import auroc
from qkscore.errors import QKScoreError, located
from qkscore.items.splits import check_disjoint
from qkscore.scores import Scores, read_arrays
from qkscore.tasks import SetName


def load_labelled(path: Path) -> Scores:
    scores = Scores.load(path)
    with located(path):
        check_labelled(scores)
    return scores


def load_set(folder: Path, name: SetName) -> Scores:
    """A study's set. Version 0.1.0 kept the cloze signal as a file of its own."""
    scores, apart = load_labelled(name.scores_in(folder)), SetName(name.setup, "cloze")
    if scores.task == "choice" and apart.scores_in(folder).is_file():
        scores.signals["cloze"] = read_arrays(apart.scores_in(folder), "scores", ["logprob"])[
            "logprob"
        ]
    return scores


def check_labelled(scores: Scores) -> None:
    if (unlabelled := (scores.present & (scores.label < 0)).any(axis=1)).any():
        raise QKScoreError(f"item {str(scores.id[unlabelled][0])!r} has no label")
    check_disjoint(scores.group, scores.split, (f"item {str(name)!r}" for name in scores.id))


def by_head(scores: Scores, signal: str = "qk") -> np.ndarray:
    """Items × (layers · heads) × candidates, the lowest layer first."""
    items, layers, heads, candidates = scores.qk.shape
    return scores.signal(signal).reshape(items, layers * heads, candidates)


def head_name(index: int, scores: Scores) -> str:
    layer, head = divmod(index, scores.qk.shape[2])
    return f"({scores.layers[layer]}, {head})"


def ranking(*merits: np.ndarray) -> np.ndarray:
    """Heads from best to worst by the first merit, then the next; then lowest layer and head."""
    return np.lexsort([-np.round(merit, 12) for merit in reversed(merits)])


def best_head(accuracy: np.ndarray) -> int:
    return int(ranking(accuracy)[0])


def most_often_on_top(accuracy: np.ndarray, top: int = 10, count: int = 5) -> np.ndarray:
    """Of setups × heads, those among the `top` in the most setups; ties go to the higher mean."""
    appearances = np.zeros(accuracy.shape[1])
    for setup in accuracy:
        appearances[ranking(setup)[:top]] += 1
    return ranking(appearances, accuracy.mean(axis=0))[:count]


class Separator(NamedTuple):
    head: int
    sign: int


def best_separator(values: np.ndarray, positive: np.ndarray) -> Separator:
    """The head and sign with the highest AUROC, from solutions × heads."""
    _need_both(positive, "choosing a head")
    area = auroc(values, positive)
    head = int(ranking(np.abs(area - 0.5))[0])
    return Separator(head, 1 if area[head] >= 0.5 else -1)


def best_threshold(values: np.ndarray, positive: np.ndarray) -> float:
    """The midpoint between sorted scores above which to say 'correct'; ties go to the lowest."""
    _need_both(positive, "setting the threshold")
    distinct = np.unique(values).astype(float)
    midpoints = (distinct[1:] + distinct[:-1]) / 2 if len(distinct) > 1 else distinct
    return float(midpoints[((values > midpoints[:, None]) == positive).sum(axis=1).argmax()])


def _need_both(positive: np.ndarray, purpose: str) -> None:
    if positive.all() or not positive.any():
        raise QKScoreError(
            f"the {len(positive)} calibration solutions for {purpose} are all "
            f"{'right' if positive.any() else 'wrong'}, and both kinds are needed"
        )
