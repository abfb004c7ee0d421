"""Ways to pick a candidate. A method is one function here, under its heading.

That puts it in the tables. A baseline also becomes a rival in the audit and a part of the stacks.
A signal that has no function here gets a method by `_of_signal`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from qkscore.analysis.calibration import best_head, by_head
from qkscore.analysis.evidence import Evidence, Fitted
from qkscore.analysis.logistic import fit_logistic, folds, log_probabilities, spread
from qkscore.analysis.metrics import choose
from qkscore.analysis.rules import REWARD, VOTES, Rule, is_reward, rewards_in, values_of
from qkscore.analysis.stacking import as_weighted_vote, merit, stacked
from qkscore.signals import BY_HEAD, SIGNALS, SINGLE
from qkscore.tasks import TASKS

KINDS = BASELINES, HEADS, STACKS = "Baselines", "Heads", "Stacks"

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
    needs: str = "qk"  # a signal
    labels: bool = True  # whether it is fitted to calibration items
    audited: bool = False
    one_head: bool = False
    stacks: bool = False  # whether it is a part of `combined`, as every baseline is


METHODS: dict[str, Method] = {}


def method(kind: str, heading: str, *tasks: str, **traits: Any) -> Callable[[Fitter], Fitter]:
    def register(fit: Fitter) -> Fitter:
        METHODS[fit.__name__] = Method(fit, kind, heading, tasks or tuple(TASKS), **traits)
        return fit

    return register


@cache
def method_named(name: str) -> Method:
    """Beside `METHODS`, there is one for each reward that comes with the data."""
    if not is_reward(name):
        return METHODS[name]
    heading = f"{SIGNALS['rewards'].heading} {name.removeprefix(REWARD)[1:]}".strip()
    return Method(partial(_reward, name), BASELINES, heading, ("solutions",), labels=False)


def is_method(name: str) -> bool:
    return name in METHODS or is_reward(name)


def available(evidence: Evidence) -> list[str]:
    """The methods of the task that these scores, and their calibration items, allow, by kind."""
    scores = evidence.scores
    names = [
        name
        for name, entry in METHODS.items()
        if scores.task in entry.tasks
        and entry.needs in scores.signal_names
        and (len(evidence.rows) or not entry.labels)
    ]
    return sorted(names + rewards_in(scores), key=lambda name: KINDS.index(method_named(name).kind))


@method(BASELINES, "Log-prob.", labels=False)
def logprob(evidence: Evidence) -> Fitted:
    return _as_it_is("logprob", 1, evidence)


@method(BASELINES, "Debiased", "logic", "choice", labels=False)
def debiased(evidence: Evidence) -> Fitted:
    """Log-probabilities less the mean that each answer word or letter gets."""
    scores, rows = evidence.scores, evidence.rows
    means = mean_by_place(log_probabilities(scores.logprob[rows]), scores.present[rows])
    return evidence.applied(replace(Rule.single("logprob"), offsets=-means))


@method(BASELINES, "Fitted", "logic", "choice")
def fitted_logprob(evidence: Evidence) -> Fitted:
    """It learns how common each answer is, as the ensemble does."""
    return _probed("logprob", evidence)


@method(BASELINES, SIGNALS["pride"].heading, "choice", needs="pride", labels=False)
def pride(evidence: Evidence) -> Fitted:
    """Less the log of each letter's prior (Zheng et al., 2024), which is taken over an even one."""
    shifted = evidence.scores.signal("pride")
    known = ~np.isnan(shifted)
    shares = np.exp(log_probabilities(shifted.astype(float))) * known.sum(axis=1, keepdims=True)
    prior = mean_by_place(shares, known)
    return evidence.applied(replace(Rule.single("logprob"), offsets=-np.log(prior)))


@method(BASELINES, "Vote", "solutions", labels=False)
def majority_vote(evidence: Evidence) -> Fitted:
    return _as_it_is(VOTES, 1, evidence)


@method(HEADS, "Best", audited=True, one_head=True)
def head(evidence: Evidence) -> Fitted:
    """The papers' method."""
    return _best_head("qk", evidence)


@method(HEADS, "Signed", one_head=True)
def signed_head(evidence: Evidence) -> Fitted:
    """The best head with a sign and offsets, for which it is held out as `head` is."""
    best = evidence.fitted(head)
    fit = evidence.logistic(best.scores[:, None])
    again = fit_logistic(best.held_out[:, None], evidence.label, evidence.group, evidence.by_place)
    return evidence.applied(Rule.stacked([best.rule], fit), again.held_out)


@method(HEADS, "No labels", needs="attention", one_head=True)
def unlabelled_head(evidence: Evidence) -> Fitted:
    """The QK score of the head that attends most to the keys, and not always to one place."""
    weights = by_head(evidence.scores, "attention")
    total = np.mean([np.nansum(weights[row], axis=1) for row in evidence.rows], axis=0)
    picks = np.stack([choose(weights[row]) for row in evidence.rows])
    commonest = np.max([(picks == place).mean(axis=0) for place in range(weights.shape[2])], axis=0)
    return evidence.applied(Rule.single("qk", best_head(total * (1 - commonest))))


@method(HEADS, SIGNALS["qk"].heading, audited=True, stacks=True)
def ensemble(evidence: Evidence) -> Fitted:
    return _probed("qk", evidence)


@method(HEADS, "Best attn.", needs="attention", one_head=True)
def attention_head(evidence: Evidence) -> Fitted:
    return _best_head("attention", evidence)


@method(STACKS, "Combined", audited=True)
def combined(evidence: Evidence) -> Fitted:
    """Every signal stacked, where that clearly beats the best baseline."""
    heads = [entry for entry in map(method_named, available(evidence)) if entry.stacks]
    return _stack_or_baseline(evidence, [evidence.fitted(one.fit) for one in heads], ODDS_FOR_STACK)


@method(STACKS, "No heads")
def without_heads(evidence: Evidence) -> Fitted:
    """`combined` with all that it reads of the heads left out. It stacks if `combined` does."""
    whole = evidence.fitted(combined)
    return _stack_or_baseline(evidence, [], 0) if "qk" in whole.rule.terms else whole


@method(STACKS, "Weighted vote", "solutions")
def weighted_vote(evidence: Evidence) -> Fitted:
    return as_weighted_vote(evidence, evidence.fitted(combined))


def mean_by_place(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Of items × candidates. A place that no item has gets the mean of all."""
    known = np.ma.masked_array(values, ~present)
    return np.asarray(known.mean(axis=0).filled(known.mean()))


def _as_it_is(name: str, sign: int, evidence: Evidence) -> Fitted:
    return evidence.applied(Rule.single(name, sign=sign))


def _probed(signal: str, evidence: Evidence) -> Fitted:
    fit = evidence.logistic(values_of(evidence.scores, signal))
    return evidence.applied(Rule.fitted(signal, fit), fit.held_out)


def _best_head(signal: str, evidence: Evidence) -> Fitted:
    """Each fold chooses anew, since the best of many flatters itself."""
    values, right = by_head(evidence.scores, signal), evidence.right(signal)
    rows, fold = evidence.rows, folds(evidence.group)
    best, held_out = best_head(right[rows].mean(axis=0)), np.empty(evidence.label.shape)
    for number in np.unique(fold):
        inside, outside = rows[fold == number], rows[fold != number]
        other = values[inside, best_head(right[outside].sum(axis=0))]
        # Another head's scores are of another size.
        held_out[fold == number] = other * spread(values[inside, best]) / spread(other)
    return evidence.applied(Rule.single(signal, best), held_out)


def _reward(name: str, evidence: Evidence) -> Fitted:
    return evidence.applied(Rule.reward(name, evidence.scores, evidence.rows))


def _stack_or_baseline(evidence: Evidence, others: list[Fitted], odds_for_stack: float) -> Fitted:
    """A baseline that tells no candidates apart, as a vote without answers, is passed over."""
    names = [name for name in available(evidence) if method_named(name).kind == BASELINES]
    fits = {name: evidence.fitted(method_named(name).fit) for name in names}
    fits = {
        name: fit for name, fit in fits.items() if np.nanstd(fit.held_out, axis=1).any()
    } or fits
    first = FIRST_CHOICE[evidence.scores.task]
    priced = [(fit, ODDS_FOR_BASELINE * (name != first)) for name, fit in fits.items()]
    priced.append((stacked(evidence, [*fits.values(), *others]), odds_for_stack))
    return priced[np.argmax([merit(evidence, fit) - cost for fit, cost in priced])][0]


def _of_signal(name: str) -> Method:
    """One number for each candidate is used as it is. More get a logistic model."""
    signal = SIGNALS[name]
    if signal.axes == SINGLE:
        fit = partial(_as_it_is, name, signal.sign)
        return Method(fit, BASELINES, signal.heading, signal.tasks, name, labels=False)
    kind = HEADS if signal.axes == BY_HEAD else BASELINES
    return Method(
        partial(_probed, name), kind, signal.heading, signal.tasks, name, stacks=kind == HEADS
    )


METHODS |= {name: _of_signal(name) for name in SIGNALS if name not in (*METHODS, "qk", "rewards")}
# Those that read QK scores alone can be carried to other data and models.
OF_QK_ALONE = [name for name, one in METHODS.items() if one.kind == HEADS and one.needs == "qk"]
