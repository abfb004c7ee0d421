"""Building one method out of others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qkscore.analysis.evidence import Evidence, Fitted
from qkscore.analysis.logistic import fit_logistic, spread
from qkscore.analysis.metrics import hits
from qkscore.analysis.rules import Rule, weighted_votes

SHARPNESS = (0.01, 0.25, 0.5, 1, 2, 4, 8)  # to try for a weighted vote, over the scores' spread


def stacked(evidence: Evidence, parts: Sequence[Fitted]) -> Fitted:
    """A logistic model over the parts' held-out scores."""
    held_out = np.stack([part.held_out for part in parts], axis=1)
    fit = fit_logistic(held_out, evidence.label, evidence.group, evidence.by_place)
    return evidence.applied(Rule.stacked([part.rule for part in parts], fit), fit.held_out)


def as_weighted_vote(evidence: Evidence, confidence: Fitted) -> Fitted:
    """Each solution votes with the softmax of its confidence (Taubenfeld et al., 2025).

    The temperature is the best on the calibration problems, and of equally good ones the highest.
    """
    vote, unit = evidence.scores.vote[evidence.rows], spread(confidence.held_out)
    tried = {s / unit: weighted_votes(vote, confidence.held_out, s / unit) for s in SHARPNESS}
    best = max(tried, key=lambda sharpness: hits(tried[sharpness], evidence.label).sum())
    return evidence.applied(replace(confidence.rule, sharpness=best), tried[best])
