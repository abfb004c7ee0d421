"""How often a probe is right on labelled items."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from qkscore.analysis.metrics import estimate, guess, is_right
from qkscore.errors import QKScoreError
from qkscore.scores import Scores


class Accuracy(NamedTuple):
    accuracy: float
    ci_low: float
    ci_high: float
    n: int
    guess: float  # of the best constant answer; among solutions, of a random one
    left_out: int  # items that the probe was calibrated on
    in_sample: bool  # whether there were no others, so that those were counted
    unlabelled: int  # items that could not be counted

    def __repr__(self) -> str:
        text = (
            f"{self.accuracy:.1%} right on {self.n:,} item{'s' * (self.n != 1)} (95% interval "
            f"{self.ci_low:.1%} to {self.ci_high:.1%}); guessing gets {self.guess:.1%}."
        )
        if self.in_sample:
            text += " The probe was calibrated on them all, so this says nothing of new items."
        if self.left_out:
            text += f" Left out: {self.left_out:,} that it was calibrated on."
        if self.unlabelled:
            text += f" Not counted: {self.unlabelled:,} with no label."
        return text


def accuracy_of(
    scores: Scores, picks: np.ndarray, verdicts: Sequence[bool | None], seen: Collection[str]
) -> Accuracy:
    """Of the picks or, where every counted problem has one solution, of the verdicts on it."""
    label, by_place = scores.label, scores.task != "solutions"
    labelled = ~(scores.present & (label < 0)).any(axis=1)
    if not labelled.any():
        raise QKScoreError("no item has a label")
    new = labelled & ~np.isin(scores.group, scores.group[np.isin(scores.premise, list(seen))])
    rows = new if new.any() else labelled
    if not scores.present[rows, 1:].any():
        label, by_place = np.column_stack([label[:, 0], 1 - label[:, 0]]), True
        picks = 1 - np.array(verdicts, int)
    found = estimate(is_right(picks, label)[rows], scores.group[rows])
    return Accuracy(
        accuracy=found["value"],
        ci_low=found["ci_low"],
        ci_high=found["ci_high"],
        n=found["n"],
        guess=float(guess(label[rows], by_place).mean()),
        left_out=int((labelled & ~rows).sum()),
        in_sample=not new.any(),
        unlabelled=int((~labelled).sum()),
    )
