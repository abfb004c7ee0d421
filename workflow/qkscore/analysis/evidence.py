"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from qkscore.analysis.calibration import best_head, by_head
from qkscore.analysis.logistic import Fit, fit_logistic
from qkscore.analysis.metrics import hits
from qkscore.analysis.rules import BLOCK, Rule
from qkscore.scores import Scores


class Fitted(NamedTuple):
    """A method's rule, and its scores as items × candidates. The highest is its pick."""

    rule: Rule
    scores: np.ndarray
    held_out: np.ndarray  # of the calibration items, each by a fit that never saw its group


@dataclass(frozen=True)
class Evidence:
    """A set's scores, and the `rows` to calibrate on. Methods read no other row's label.

    Rows are named and never cut out, since the scores may fill half the memory.
    """

    scores: Scores
    rows: np.ndarray
    _hits: dict[str, np.ndarray] = field(default_factory=dict)
    _fits: dict[object, Fitted] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, scores: Scores, calibration: np.ndarray | None = None) -> Self:
        whole = cls(scores, np.arange(0))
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
        return best_head(self.right()[self.rows].mean(axis=0))

    def right(self, signal: str = "qk") -> np.ndarray:
        """Whether each head's pick is right, as items × heads."""
        if signal not in self._hits:
            values, label = by_head(self.scores, signal), self.scores.label
            blocks = (slice(start, start + BLOCK) for start in range(0, len(label), BLOCK))
            self._hits[signal] = np.concatenate([hits(values[one], label[one]) for one in blocks])
        return self._hits[signal]

    def fitted(self, method: Callable[[Evidence], Fitted]) -> Fitted:
        """A method's result, which is computed once however many others build on it."""
        if method not in self._fits:
            self._fits[method] = method(self)
        return self._fits[method]

    def applied(self, rule: Rule, held_out: np.ndarray | None = None) -> Fitted:
        """A rule that has learnt nothing from labels needs no `held_out` scores."""
        scores = rule(self.scores)
        return Fitted(rule, scores, scores[self.rows] if held_out is None else held_out)

    def logistic(self, values: np.ndarray) -> Fit:
        """Fit the calibration rows of items × features × candidates."""
        return fit_logistic(values, self.label, self.group, self.by_place, self.rows)
