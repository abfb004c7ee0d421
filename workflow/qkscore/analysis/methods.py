"""Ways to pick a candidate. A method is one function here, under its heading.

That puts it in the tables. A baseline also becomes a rival in the audit, and a method of the heads
can be a probe and be transferred.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qkscore.analysis.calibration import best_head, by_head
from qkscore.analysis.evidence import Evidence, Fitted
from qkscore.analysis.logistic import Linear, fit_scale, folds, log_odds, log_probabilities
from qkscore.scores import Scores
from qkscore.tasks import TASKS

BASELINES, HEADS, BOTH = "Baselines", "Heads", "Both"

# What `combined` does until the calibration items show something better, and by how much (as log
# odds) another baseline, or the stack of everything, must explain them better to replace it.
FIRST_CHOICE = {"logic": "logprob", "choice": "cloze", "solutions": "majority_vote"}
ODDS_FOR_BASELINE, ODDS_FOR_STACK = 1.0, 4.0

Fitter = Callable[[Evidence], Fitted]


@dataclass(frozen=True)
class Method:
    fit: Fitter
    kind: str
    heading: str
    tasks: tuple[str, ...]
    audited: bool
    one_head: bool


METHODS: dict[str, Method] = {}


def method(
    kind: str, heading: str, *tasks: str, audited: bool = False, one_head: bool = False
) -> Callable[[Fitter], Fitter]:
    def register(fit: Fitter) -> Fitter:
        METHODS[fit.__name__] = Method(fit, kind, heading, tasks or tuple(TASKS), audited, one_head)
        return fit

    return register


def of_kind(kind: str) -> list[str]:
    return [name for name, entry in METHODS.items() if entry.kind == kind]


def available(evidence: Evidence) -> list[str]:
    """The methods of the task that these scores, and their calibration items, allow."""
    return [
        name
        for name, entry in METHODS.items()
        if evidence.scores.task in entry.tasks
        and (entry.kind == BASELINES or len(evidence.rows))
        and (name != "cloze" or evidence.cloze is not None)
    ]


@method(BASELINES, "Log-prob.")
def logprob(evidence: Evidence) -> Fitted:
    return evidence.unfitted(evidence.scores.logprob)


@method(BASELINES, "Debiased", "logic", "choice")
def debiased(evidence: Evidence) -> Fitted:
    """Log-probabilities less the mean that each answer word or letter gets."""
    scores, rows = evidence.scores, evidence.rows
    return evidence.unfitted(
        scores.logprob
        - mean_by_place(log_probabilities(scores.logprob[rows]), scores.present[rows])
    )


@method(BASELINES, "Cloze", "choice")
def cloze(evidence: Evidence) -> Fitted:
    return evidence.unfitted(np.asarray(evidence.cloze))


@method(BASELINES, "Vote", "solutions")
def majority_vote(evidence: Evidence) -> Fitted:
    return evidence.unfitted(votes(evidence.scores))


@method(HEADS, "Best", audited=True, one_head=True)
def head(evidence: Evidence) -> Fitted:
    """The papers' method. Each fold chooses anew, since the best of many flatters itself."""
    values, rows, fold = by_head(evidence.scores), evidence.rows, folds(evidence.group)
    held_out = np.empty(evidence.label.shape)
    for number in np.unique(fold):
        inside, outside = rows[fold == number], rows[fold != number]
        other = values[inside, best_head(evidence.right[outside].sum(axis=0))]
        # Another head's scores are of another size.
        held_out[fold == number] = other * _spread(values[inside, evidence.head]) / _spread(other)
    return evidence.from_heads(Linear(np.array([evidence.head]), np.ones(1), np.empty(0)), held_out)


@method(HEADS, "Signed", one_head=True)
def signed_head(evidence: Evidence) -> Fitted:
    """The best head with a sign and offsets, for which it is held out as `head` is."""
    chosen = np.array([evidence.head])
    values = by_head(evidence.scores)[:, chosen]
    linear = replace(evidence.logistic(values).linear, features=chosen)
    values[evidence.rows, 0] = evidence.fitted(head).held_out
    return evidence.from_heads(linear, evidence.logistic(values).held_out)


@method(HEADS, "Ensemble", audited=True)
def ensemble(evidence: Evidence) -> Fitted:
    return evidence.from_heads(*evidence.logistic(by_head(evidence.scores)))


@method(BOTH, "Combined", audited=True)
def combined(evidence: Evidence) -> Fitted:
    """The ensemble stacked with the baselines, where that clearly beats the best of them."""
    baselines, first = _baselines(evidence), FIRST_CHOICE[evidence.scores.task]
    priced = [(fitted, ODDS_FOR_BASELINE * (name != first)) for name, fitted in baselines.items()]
    priced.append(
        (_stacked(evidence, [evidence.fitted(ensemble), *baselines.values()]), ODDS_FOR_STACK)
    )
    merits = [log_odds(fit.held_out, evidence.label, evidence.group) - cost for fit, cost in priced]
    return priced[np.argmax(merits)][0]


@method(BOTH, "Weighted vote", "solutions")
def weighted_vote(evidence: Evidence) -> Fitted:
    weighing = evidence.fitted(combined)
    scale, _ = fit_scale(weighing.held_out, evidence.label)
    cast, held_out = (
        votes(evidence.scores, np.exp(log_probabilities(scale * values)))
        for values in (weighing.scores, _as_if_unseen(evidence, weighing))
    )
    return Fitted(cast, held_out[evidence.rows])


def without_heads(evidence: Evidence) -> Fitted:
    """The control for `combined`: a stack of the baselines alone can beat each of them."""
    return _stacked(evidence, list(_baselines(evidence).values()))


def votes(scores: Scores, weights: np.ndarray | None = None) -> np.ndarray:
    """The weight of all solutions with each one's answer. A missing answer gets none."""
    items, places = scores.vote.shape
    answered = scores.vote >= 0
    ballots = np.arange(items)[:, None] * places + scores.vote.clip(0)
    cast = answered * (1.0 if weights is None else weights)
    totals = np.bincount(ballots.ravel(), cast.ravel(), items * places)
    return np.where(scores.present, totals[ballots] * answered, np.nan)


def mean_by_place(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Of items × candidates. A place that no item has gets the mean of all."""
    known = np.ma.masked_array(values, ~present)
    return np.asarray(known.mean(axis=0).filled(known.mean()))


def _baselines(evidence: Evidence) -> dict[str, Fitted]:
    names = [name for name in available(evidence) if METHODS[name].kind == BASELINES]
    return {name: evidence.fitted(METHODS[name].fit) for name in names}


def _stacked(evidence: Evidence, parts: list[Fitted]) -> Fitted:
    fit = evidence.logistic(np.stack([_as_if_unseen(evidence, part) for part in parts], axis=1))
    return Fitted(fit.linear(np.stack([part.scores for part in parts], axis=1)), fit.held_out)


def _as_if_unseen(evidence: Evidence, fitted: Fitted) -> np.ndarray:
    """Every item's scores, with the held-out ones for the calibration items."""
    scores = fitted.scores.copy()
    scores[evidence.rows] = fitted.held_out
    return scores


def _spread(scores: np.ndarray) -> float:
    return float(np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True))) or 1.0
