"""Fitting a probe's verifier, which says of one solution whether it is correct."""

from dataclasses import replace

import numpy as np

from qkscore.analysis.calibration import best_separator
from qkscore.analysis.logistic import Fit, fit_logistic, folds
from qkscore.analysis.rules import AGREEMENT, Rule, Term, answer_means, rewards_in, values_of
from qkscore.scores import Scores
from qkscore.signals import SIGNALS

Verifier = tuple[Rule, np.ndarray]  # with its held-out scores, as solutions × (correct, wrong)


def verdict_scores(rule: Rule, scores: Scores) -> np.ndarray:
    """Items × candidates × (correct, wrong). A verifier's two offsets are for these verdicts."""
    return against_nothing(replace(rule, offsets=np.empty(0))(scores)) + rule.offsets


def against_nothing(values: np.ndarray) -> np.ndarray:
    """Solutions as items of two candidates: 'correct' with their scores, 'wrong' with zeros."""
    return np.stack([values, np.zeros_like(values)], axis=-1)


class Verdicts:
    """Labelled solutions one by one, whatever their problem: all, or each problem's pick."""

    def __init__(self, scores: Scores, picks: np.ndarray | None = None) -> None:
        self._scores = scores
        self._at = np.nonzero(scores.present) if picks is None else (np.arange(len(picks)), picks)
        self._positive, self.group = scores.label[self._at] == 1, scores.group[self._at[0]]
        self.label = np.column_stack([self._positive, ~self._positive]).astype(np.int8)

    def one_head(self) -> Verifier:
        values = self._values("qk")
        overall = best_separator(values, self._positive)

        def fitted(rows: np.ndarray) -> tuple[int, Fit]:
            both = len(set(self._positive[rows])) == 2
            head = (best_separator(values[rows], self._positive[rows]) if both else overall).head
            return head, self._fit(against_nothing(values[:, [head]]), rows)

        # The head is chosen anew in each fold, since the best of many flatters itself.
        fold, held_out = folds(self.group), np.empty(self.label.shape)
        for inside in (fold == number for number in np.unique(fold)):
            head, fit = fitted(~inside)
            held_out[inside] = against_nothing(values[inside, head] * fit.weights) + fit.offsets
        head, fit = fitted(np.ones(len(values), bool))
        return Rule({"qk": Term(np.array([head]), fit.weights)}, fit.offsets), held_out

    def probed(self, name: str) -> Verifier:
        fit = self._fit(against_nothing(self._values(name)))
        return Rule.fitted(name, fit), fit.held_out

    def reward(self, name: str) -> Verifier:
        rule = Rule.reward(name, self._scores, np.arange(len(self._scores)))
        return self._stacked([(rule, against_nothing(rule(self._scores)[self._at]))])

    def every_signal(self) -> Verifier:
        names = [name for name in SIGNALS if name in self._scores.signal_names - {"rewards"}]
        return self._stacked(
            [*map(self.probed, names), *map(self.reward, rewards_in(self._scores))]
        )

    def with_agreement(self, alone: Verifier) -> Verifier:
        """For a solution that has others beside it. Those with its answer speak for it too.

        `alone` was fitted on all solutions.
        """
        (rule, held_out), scores = alone, self._scores
        own = np.full(scores.label.shape, np.nan)
        own[scores.present] = held_out[:, 0] - held_out[:, 1]
        pooled = against_nothing(answer_means(scores.vote, own)[self._at])
        rule, held_out = self._stacked([(rule, pooled), self.probed(AGREEMENT)])
        return replace(rule, pooled=True), held_out

    def _stacked(self, parts: list[Verifier]) -> Verifier:
        fit = self._fit(np.stack([held_out for _, held_out in parts], axis=1))
        return Rule.stacked([rule for rule, _ in parts], fit), fit.held_out

    def _values(self, name: str) -> np.ndarray:
        """Solutions × features."""
        rows, places = self._at
        return values_of(self._scores, name)[rows, ..., places].reshape(len(rows), -1)

    def _fit(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Fit:
        return fit_logistic(values[rows], self.label[rows], self.group[rows], by_place=True)
