"""Rules: what a fitted method does with a candidate's signals. Each is a weighted sum of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from qkscore.analysis.logistic import Fit, log_probabilities
from qkscore.errors import QKScoreError
from qkscore.scores import Scores

BLOCK = 64  # items at a time, where all at once would rival the scores in size
TIE_BREAK = 1e-9  # the weight of a solution's own score beside its answer's
# Beside the signals, a rule may read these of a solution's final answer.
VOTES, AGREEMENT = "votes", "agreement"
REWARD = "reward"  # and then ":" and its name, if it has one


class Term(NamedTuple):
    features: np.ndarray
    weights: np.ndarray
    # A centre and a width, about which an arctangent squeezes values whose scale is not known.
    squeeze: tuple[float, float] | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Items × candidates, from items × one or more axes of features × candidates."""
        sums = np.empty((len(values), values.shape[-1]))
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            chosen = block.reshape(len(block), -1, block.shape[-1])[:, self.features]
            if self.squeeze:
                # Far from the centre or very near zero, rounding would tie values that differ.
                ranks = (chosen[..., None] > chosen[..., None, :]).sum(axis=-1)
                chosen = np.arctan((chosen - self.squeeze[0]) / self.squeeze[1]) + TIE_BREAK * ranks
            sums[start : start + BLOCK] = self.weights.astype(np.float32) @ chosen
        return sums


@dataclass(frozen=True)
class Rule:
    terms: Mapping[str, Term]  # by the name that `values_of` knows
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0))  # by place, if that matters
    pooled: bool = False  # whether solutions with one answer all get the mean of their sums
    # With one, each solution casts a vote whose weight is the softmax of this times its sum.
    sharpness: float | None = None

    @classmethod
    def single(cls, name: str, feature: int = 0, sign: float = 1) -> Self:
        return cls({name: Term(np.array([feature]), np.array([sign], float))})

    @classmethod
    def reward(cls, name: str, scores: Scores, rows: np.ndarray) -> Self:
        """In the reward's own order, but so that a few outliers cannot sway a fit."""
        values = values_of(scores, name)[rows if len(rows) else slice(None)]
        low, centre, high = np.nanquantile(values, [0.25, 0.5, 0.75]).tolist()
        squeeze = centre, 2 * (high - low) or float(np.nanstd(values)) or 1.0
        return cls({name: Term(np.array([0]), np.ones(1), squeeze)})

    @classmethod
    def fitted(cls, name: str, fit: Fit) -> Self:
        return cls({name: Term(np.arange(len(fit.weights)), fit.weights)}, fit.offsets)

    @classmethod
    def stacked(cls, parts: Sequence[Rule], fit: Fit) -> Self:
        """From a fit whose features are the parts' scores."""
        weighed = list(zip(parts, fit.weights, strict=True))
        terms = {}
        for name in dict.fromkeys(name for part in parts for name in part.terms):
            own = [(part.terms[name], weight) for part, weight in weighed if name in part.terms]
            features = np.concatenate([term.features for term, _ in own])
            totals = np.bincount(features, np.concatenate([w * term.weights for term, w in own]))
            terms[name] = Term(used := np.unique(features), totals[used], own[0][0].squeeze)
        offsets = fit.offsets + sum(w * part.offsets for part, w in weighed if len(part.offsets))
        return cls(terms, offsets)

    @property
    def only_feature(self) -> int:
        (term,) = self.terms.values()
        return int(term.features.item())

    @property
    def ranks_answers(self) -> bool:
        """Whether solutions with one answer stand or fall together."""
        return self.pooled or self.sharpness is not None or VOTES in self.terms

    def __call__(self, scores: Scores) -> np.ndarray:
        """Items × candidates. The highest is the rule's pick."""
        return self.among(self.alone(scores), scores.vote)

    def alone(self, scores: Scores) -> np.ndarray:
        """The part of each candidate's score that does not depend on the others."""
        sums = np.where(scores.present, 0.0, np.nan)
        for name, term in self.terms.items():
            if name not in _COUNTS:
                sums += term(values_of(scores, name))
        return sums + self.offsets[: sums.shape[1]] if len(self.offsets) else sums

    def among(self, alone: np.ndarray, vote: np.ndarray) -> np.ndarray:
        """The whole scores, of all candidates or of a few of each item."""
        present = ~np.isnan(alone)
        sums = answer_means(vote, alone) + TIE_BREAK * alone if self.pooled else alone
        for name, count in _COUNTS.items():
            if name in self.terms:
                sums = sums + self.terms[name].weights[0] * count(vote, present)
        return sums if self.sharpness is None else weighted_votes(vote, sums, self.sharpness)


def values_of(scores: Scores, name: str) -> np.ndarray:
    """A view as items × one or more axes of features × candidates."""
    if name in _COUNTS:
        return _COUNTS[name](scores.vote, scores.present)[:, None]
    if is_reward(name):
        if name not in (known := rewards_in(scores)):
            raise QKScoreError(f"these solutions have no {name.replace(':', ' named ', 1)}")
        return scores.signal("rewards")[:, [known.index(name)]]
    return np.moveaxis(scores.by_candidate(name), 1, -1)[:, None]


def rewards_in(scores: Scores) -> list[str]:
    return [f"{REWARD}:{name}" if name else REWARD for name in scores.meta.get("rewards", ())]


def is_reward(name: str) -> bool:
    return name.partition(":")[0] == REWARD


def votes(vote: np.ndarray, present: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """The weight of all solutions with each one's answer. A missing answer gets none."""
    answered, answers = (vote >= 0) & present, int(vote.max(initial=0)) + 1
    ballots = np.arange(len(vote))[:, None] * answers + vote.clip(0)
    totals = np.bincount(ballots.ravel(), (answered * weights).ravel(), len(vote) * answers)
    return np.where(present, totals[ballots] * answered, np.nan)


def weighted_votes(vote: np.ndarray, confidence: np.ndarray, sharpness: float) -> np.ndarray:
    weights = np.exp(log_probabilities(sharpness * confidence))
    return np.asarray(votes(vote, ~np.isnan(confidence), weights) + TIE_BREAK * weights)


def answer_means(vote: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean over all solutions with each one's answer. One without an answer keeps its own."""
    present = ~np.isnan(values)
    totals, counts = votes(vote, present, np.nan_to_num(values)), votes(vote, present)
    return np.where(counts > 0, totals / counts.clip(1), values)


def _log_votes(vote: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Whose differences, unlike those of counts, hardly grow with the number of solutions."""
    return np.asarray(np.log1p(votes(vote, present)))


def _agreement(vote: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The share of the other solutions with each one's answer, nearer a half where they are few."""
    return np.asarray(((votes(vote, present) - 1).clip(0) + 0.5) / present.sum(1, keepdims=True))


_COUNTS = {VOTES: _log_votes, AGREEMENT: _agreement}
