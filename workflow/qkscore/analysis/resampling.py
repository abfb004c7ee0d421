"""Other calibration sets and other labels, drawn from a set's scores without running a model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qkscore.analysis.calibration import by_head
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.metrics import choose, is_right
from qkscore.hashing import seeded
from qkscore.scores import Scores

SHUFFLES = 200
FEWEST_GROUPS = 10  # of a smaller calibration set


def another_split(scores: Scores, seed: int, number: int) -> np.ndarray:
    """Which items calibrate, once groups with the same commonest answer have swapped sides."""
    _, first, member = np.unique(scores.group, return_index=True, return_inverse=True)
    answers = scores.mixed if scores.task == "solutions" else scores.label.argmax(axis=1)
    stratum = pd.crosstab(member, answers).to_numpy().argmax(axis=1)
    calibrates, rng = scores.split[first] == "calibration", generator("split", seed, number)
    for kind in np.unique(stratum):
        calibrates[stratum == kind] = rng.permutation(calibrates[stratum == kind])
    return np.asarray(calibrates[member])


def smaller_calibrations(evidence: Evidence, seed: int) -> Iterator[np.ndarray]:
    """Half of the calibration groups, half of those, and so on."""
    groups = generator("size", seed).permutation(np.unique(evidence.group))
    while len(groups := groups[: len(groups) // 2]) >= FEWEST_GROUPS:
        yield np.isin(evidence.scores.group, groups)


def in_random_order(scores: Scores) -> Scores:
    """Ties go to the first solution, and files often have the right one there."""
    if scores.task != "solutions":
        return scores
    return scores.sorted_by(generator("solutions").random(scores.label.shape))


def shuffled_best(evidence: Evidence) -> np.ndarray:
    """The best head's calibration accuracy under each of many shuffles of the labels.

    A shuffle turns the labels of a whole group by the same step, so that a statement and its
    negation still have opposite ones.
    """
    values, label = by_head(evidence.scores), evidence.label
    choices = np.stack([choose(values[row]) for row in evidence.rows])
    _, member = np.unique(evidence.group, return_inverse=True)
    counts = (label >= 0).sum(axis=1)
    steps = (
        np.random.default_rng(0).random((SHUFFLES, member.max() + 1))[:, member] * counts
    ).astype(int)
    right = np.zeros((SHUFFLES, choices.shape[1]), np.float32)
    for place in range(label.shape[1]):
        turned = is_right(((place + steps) % counts).T, label).T
        right += turned.astype(np.float32) @ (choices == place).astype(np.float32)
    return np.asarray(right.max(axis=1) / len(label), float)


def generator(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(seeded(*purpose).getrandbits(64))
