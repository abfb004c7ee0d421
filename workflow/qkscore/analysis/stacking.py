"""Building one method out of others.

Among solutions, a stack chooses an answer and not a text. Were each solution a candidate, an answer
given many times would be likely by that alone, and the fit would count votes against it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qkscore.analysis.evidence import Evidence, Fitted
from qkscore.analysis.logistic import fit_logistic, log_odds, spread
from qkscore.analysis.metrics import hits
from qkscore.analysis.rules import Rule, answer_means, weighted_votes
from qkscore.scores import firsts

SHARPNESS = (0.01, 0.25, 0.5, 1, 2, 4, 8)  # to try for a weighted vote, over the scores' spread


def stacked(evidence: Evidence, parts: Sequence[Fitted]) -> Fitted:
    """A logistic model over the parts' held-out scores."""
    vote = _votes(evidence)
    means = np.stack([answer_means(vote, part.held_out) for part in parts], axis=1)
    fit = fit_logistic(means, _answer_labels(evidence), evidence.group, evidence.by_place)
    rule = replace(Rule.stacked([part.rule for part in parts], fit), pooled=not evidence.by_place)
    return evidence.applied(rule, np.take_along_axis(fit.held_out, firsts(vote), 1))


def merit(evidence: Evidence, fitted: Fitted) -> float:
    """The log odds of the right answers under the held-out scores of their best candidates."""
    best = _best_of_each_answer(_votes(evidence), fitted.held_out, np.nan)
    return log_odds(best, _answer_labels(evidence), evidence.group)


def as_weighted_vote(evidence: Evidence, confidence: Fitted) -> Fitted:
    """Each solution votes with the softmax of its confidence (Taubenfeld et al., 2025).

    The temperature is the best on the calibration problems, and of equally good ones the highest.
    """
    vote, unit = _votes(evidence), spread(confidence.held_out)
    tried = {s / unit: weighted_votes(vote, confidence.held_out, s / unit) for s in SHARPNESS}
    best = max(tried, key=lambda sharpness: hits(tried[sharpness], evidence.label).sum())
    return evidence.applied(replace(confidence.rule, sharpness=best), tried[best])


def _votes(evidence: Evidence) -> np.ndarray:
    """Of the calibration items. Candidates that are not solutions each stand alone."""
    vote = evidence.scores.vote[evidence.rows]
    return np.full_like(vote, -1) if evidence.by_place else vote


def _best_of_each_answer(vote: np.ndarray, values: np.ndarray, absent: float) -> np.ndarray:
    """At the place of its first candidate."""
    best = np.full(values.shape, absent, values.dtype)
    np.fmax.at(best, (np.arange(len(vote))[:, None], firsts(vote)), values)
    return best


def _answer_labels(evidence: Evidence) -> np.ndarray:
    return _best_of_each_answer(_votes(evidence), evidence.label, -1)
