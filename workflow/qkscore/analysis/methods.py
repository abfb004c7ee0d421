"""Ways to pick a candidate. Each is fitted on calibration items and then scores any others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qkscore.analysis.calibration import best_head, by_head
from qkscore.analysis.logistic import Fit, fit_logistic, fit_scale, log_probabilities
from qkscore.scores import Scores


@dataclass(frozen=True)
class Evidence:
    """The scores of some items and, for multiple choice, those from the cloze prompt."""

    scores: Scores
    cloze: Scores | None = None

    def __getitem__(self, rows: np.ndarray) -> "Evidence":
        return Evidence(self.scores[rows], None if self.cloze is None else self.cloze[rows])

    @property
    def by_place(self) -> bool:
        """Whether a candidate's place means something: true or false, or a letter."""
        return self.scores.task != "solutions"

    @cached_property
    def signals(self) -> np.ndarray:
        """What is known without the heads, as items × signals × candidates."""
        found = [self.scores.logprob]
        if self.cloze is not None:
            found.append(self.cloze.logprob)
        if not self.by_place:
            found.append(votes(self.scores))
        return np.stack(found, axis=1)

    def fit(self, values: np.ndarray) -> Fit:
        return fit_logistic(values, self.scores.label, self.scores.group, self.by_place)

    @cached_property
    def head(self) -> int:
        return best_head(by_head(self.scores), self.scores.label)

    @cached_property
    def ensemble(self) -> Fit:
        return self.fit(by_head(self.scores))

    @cached_property
    def stack(self) -> Fit:
        """Weighs the ensemble's held-out scores against the signals."""
        return self.fit(np.concatenate([self.ensemble.held_out[:, None], self.signals], axis=1))


Scorer = Callable[[Evidence], np.ndarray]  # items × candidates; the highest is picked
Method = Callable[[Evidence], Scorer]


def votes(scores: Scores, weights: np.ndarray | None = None) -> np.ndarray:
    """The weight of all solutions with each one's answer. A missing answer gets none."""
    items, places = scores.vote.shape
    answered = scores.vote >= 0
    ballots = np.arange(items)[:, None] * places + scores.vote.clip(0)
    cast = answered * (1.0 if weights is None else weights)
    totals = np.bincount(ballots.ravel(), cast.ravel(), items * places)
    return np.where(scores.present, totals[ballots] * answered, np.nan)


def head(calibration: Evidence) -> Scorer:
    return lambda items: by_head(items.scores)[:, calibration.head]


def signed_head(calibration: Evidence) -> Scorer:
    chosen = [calibration.head]
    linear = calibration.fit(by_head(calibration.scores)[:, chosen]).linear
    return lambda items: linear(by_head(items.scores)[:, chosen])


def ensemble(calibration: Evidence) -> Scorer:
    return lambda items: calibration.ensemble.linear(by_head(items.scores))


def combined(calibration: Evidence) -> Scorer:
    heads = ensemble(calibration)
    return lambda items: calibration.stack.linear(
        np.concatenate([heads(items)[:, None], items.signals], axis=1)
    )


def weighted_vote(calibration: Evidence) -> Scorer:
    weigh = combined(calibration)
    scale, _ = fit_scale(calibration.stack.held_out, calibration.scores.label)
    return lambda items: votes(items.scores, np.exp(log_probabilities(scale * weigh(items))))


def logprob(_: Evidence) -> Scorer:
    return lambda items: items.scores.logprob


def debiased(calibration: Evidence) -> Scorer:
    """Log-probabilities less the mean that each answer word or letter gets."""
    logs = np.ma.masked_array(
        log_probabilities(calibration.scores.logprob), ~calibration.scores.present
    )
    bias = logs.mean(axis=0).filled(logs.mean())
    return lambda items: items.scores.logprob - bias


def cloze(_: Evidence) -> Scorer:
    return lambda items: items.signals[:, 1]


def majority_vote(_: Evidence) -> Scorer:
    return lambda items: votes(items.scores)


def majority_class(calibration: Evidence) -> Scorer:
    counts = (calibration.scores.label == 1).sum(axis=0)
    return lambda items: np.where(items.scores.present, counts, np.nan)


@dataclass(frozen=True)
class Lineup:
    baselines: Mapping[str, Method]
    further: Mapping[str, Method] = field(default_factory=dict)

    @property
    def methods(self) -> dict[str, Method]:
        heads = {
            "head": head,
            "signed_head": signed_head,
            "ensemble": ensemble,
            "combined": combined,
        }
        return {**self.baselines, **heads, **self.further}


LINEUPS = {
    "logic": Lineup({"logprob": logprob, "debiased": debiased}),
    "choice": Lineup({"logprob": logprob, "debiased": debiased, "cloze": cloze}),
    "solutions": Lineup(
        {"logprob": logprob, "majority_vote": majority_vote}, {"weighted_vote": weighted_vote}
    ),
}
