"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from qkscore.analysis.calibration import best_head, by_head
from qkscore.analysis.logistic import Fit, Linear, fit_logistic
from qkscore.analysis.metrics import hits
from qkscore.scores import Scores

BLOCK = 64  # items or heads at a time, where all at once would rival the scores in size


class Fitted(NamedTuple):
    """A method's scores, as items × candidates. The highest is its pick."""

    scores: np.ndarray
    held_out: np.ndarray  # of the calibration items, each by a fit that never saw its group
    linear: Linear | None = None  # the rule, where it reads nothing but the heads

    def as_linear(self) -> Fit:
        if self.linear is None:
            raise TypeError("the method reads more than the heads")
        return Fit(self.linear, self.held_out)


@dataclass(frozen=True)
class Evidence:
    """A set's scores, and the `rows` to calibrate on. Methods read no other row's label.

    Rows are named and never cut out, since the scores may fill half the memory.
    """

    scores: Scores
    cloze: np.ndarray | None  # each option's log-probability after the question
    right: np.ndarray  # items × heads
    rows: np.ndarray
    _fits: dict[object, Fitted] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, scores: Scores, cloze: np.ndarray | None = None, calibration: np.ndarray | None = None
    ) -> Self:
        values = by_head(scores)
        right = np.empty(values.shape[:2], bool)
        for start in range(0, len(scores), BLOCK):
            block = slice(start, start + BLOCK)
            right[block] = hits(values[block], scores.label[block])
        whole = cls(scores, cloze, right, np.arange(0))
        return whole.on(scores.split == "calibration" if calibration is None else calibration)

    def on(self, calibration: np.ndarray) -> Self:
        """Calibrating on these items, or rather on those with right and wrong candidates."""
        return replace(self, rows=np.flatnonzero(calibration & self.scores.mixed))

    @property
    def label(self) -> np.ndarray:
        return np.asarray(self.scores.label[self.rows])

    @property
    def group(self) -> np.ndarray:
        return np.asarray(self.scores.group[self.rows])

    @property
    def by_place(self) -> bool:
        """Whether a candidate's place means something: true or false, or a letter."""
        return self.scores.task != "solutions"

    @cached_property
    def head(self) -> int:
        return best_head(self.right[self.rows].mean(axis=0))

    def fitted(self, method: Callable[["Evidence"], Fitted]) -> Fitted:
        """A method's result, which is computed once however many others build on it."""
        if method not in self._fits:
            self._fits[method] = method(self)
        return self._fits[method]

    def unfitted(self, scores: np.ndarray) -> Fitted:
        """The result of a method that learns nothing from labels."""
        return Fitted(scores, scores[self.rows])

    def logistic(self, values: np.ndarray) -> Fit:
        """Fit the calibration rows of items × features × candidates."""
        return fit_logistic(values, self.label, self.group, self.by_place, self.rows)

    def from_heads(self, linear: Linear, held_out: np.ndarray) -> Fitted:
        return Fitted(linear(by_head(self.scores)), held_out, linear)
