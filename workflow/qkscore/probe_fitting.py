"""Fitting a probe's rules to labelled scores."""

import numpy as np

from qkscore.analysis.calibration import check_labelled
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.fitting import Verdicts
from qkscore.analysis.methods import METHODS
from qkscore.analysis.metrics import MIN_GROUPS, choose, guess
from qkscore.errors import QKScoreError
from qkscore.probe_rules import CalibratedRule
from qkscore.scores import Scores

MIN_OF_RARER = 5  # calibration items that the commonest answer gets wrong
AMONG_OTHERS = "verifier_with_votes"  # in place of the verifier, where a solution is not alone


def fit_rules(scores: Scores, method: str) -> dict[str, CalibratedRule]:
    check_labelled(scores)
    if (count := len(set(scores.group))) < MIN_GROUPS:
        raise QKScoreError(
            f"calibrating needs at least {MIN_GROUPS} groups of items, and there are {count}"
        )
    if method == "combined" and _has_rivals(scores) and not has_votes(scores):
        raise QKScoreError(
            "combined reads the vote, and these scores have none; extract them again"
        )
    rules = {}
    evidence = Evidence.of(scores, calibration=np.ones(len(scores), bool))
    if evidence.by_place:
        _check_varied(evidence.label)
    picks = None
    if len(set(evidence.group)) >= MIN_GROUPS:
        rule, ranked, held_out = evidence.fitted(METHODS[method].fit)
        rules["selector"] = CalibratedRule.of(
            rule, held_out, evidence.label, evidence.group, evidence.by_place
        )
        picks = choose(ranked)
        picks[evidence.rows] = choose(held_out)
    if scores.task == "solutions":
        rules |= _verifiers(scores, method, picks)
    return rules


def _verifiers(scores: Scores, method: str, picks: np.ndarray | None) -> dict[str, CalibratedRule]:
    every = Verdicts(scores)
    _check_varied(every.label)
    if method == "combined":
        alone = every.every_signal()
    else:
        alone = every.one_head() if METHODS[method].one_head else every.probed("qk")
    fits = {"verifier": (alone, every)}
    if method == "combined" and _has_rivals(scores):
        # It judges picks alone, and one that has beaten its rivals is likelier than it looks.
        picked = Verdicts(scores, picks)
        judged = picked if _rarer(picked.label) >= 2 * MIN_OF_RARER else every
        fits[AMONG_OTHERS] = judged.with_agreement(alone), judged
    return {
        name: CalibratedRule.of(*fit, on.label, on.group, by_place=True)
        for name, (fit, on) in fits.items()
    }


def has_votes(scores: Scores) -> bool:
    return bool((scores.vote >= 0).any() or (scores.status[scores.present] != "").all())


def _has_rivals(scores: Scores) -> bool:
    return scores.task == "solutions" and bool(scores.present[:, 1:].any())


def _rarer(label: np.ndarray) -> int:
    return round(len(label) - guess(label).sum())


def _check_varied(label: np.ndarray) -> None:
    if (others := _rarer(label)) < MIN_OF_RARER:
        raise QKScoreError(
            f"calibrating needs at least {MIN_OF_RARER} items with another answer than the "
            f"commonest, and there are {others}"
        )
