"""Accuracy against the number of solutions, from subsamples of those that each problem has."""

from collections.abc import Iterator, Mapping
from itertools import combinations, pairwise
from math import ceil, comb

import numpy as np
import pandas as pd

from qkscore.analysis.cuts import Row, accuracy
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.methods import BASELINES, available, method_named
from qkscore.analysis.metrics import paired_gain
from qkscore.analysis.outcomes import outcome_rows
from qkscore.analysis.resampling import generator
from qkscore.analysis.rules import BLOCK, Rule
from qkscore.analysis.stacking import as_weighted_vote

TRIAL, VOTE, WEIGHTED = "best_of_n", "majority_vote", "vote by "
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
SUBSAMPLES = 70  # of a problem at each size, which up to 8 solutions is all that there are


def best_of_n_outcomes(evidence: Evidence, seed: int) -> Iterator[pd.DataFrame]:
    """How often each method is right on a problem's subsamples. A short problem gives all it has.

    Sizes go up to the largest that half the problems have. Methods are fitted once, on whole
    calibration problems.
    """
    scores, rules = evidence.scores, _rules(evidence)
    (rows,) = np.nonzero(scores.split == "evaluation")
    alone = {name: rule.alone(scores) for name, rule in rules.items()}
    counts = scores.present.sum(axis=1)
    most = np.quantile(counts[rows], 0.5, method="higher") if len(rows) else 1
    for size in [*(size for size in SIZES if size < most), most]:
        right = {name: np.zeros(len(scores)) for name in ("random", *rules, "ceiling")}
        rng = generator(TRIAL, seed, int(size))
        for count in np.unique(counts[rows]):
            alike = rows[counts[rows] == count]
            for block in np.split(alike, range(BLOCK, len(alike), BLOCK)):
                kept = _subsamples(len(block), count, min(size, count), rng)
                places = block.repeat(len(kept) // len(block))[:, None], kept
                found = _picks(rules, alone, scores.vote[places], scores.label[places], places)
                for name, hits in found:
                    right[name][block] = hits.reshape(len(block), -1).mean(axis=1)
        for name, shares in right.items():
            frame = outcome_rows(scores, rows, shares[rows], method=name, samples=size)
            yield frame.assign(trial=TRIAL, repeat=0)


def _rules(evidence: Evidence) -> dict[str, Rule]:
    """Each method, and each baseline's confidence as the weight of a vote."""
    rules = {}
    for name in available(evidence):
        entry = method_named(name)
        rules[name] = evidence.fitted(entry.fit).rule
        if entry.kind == BASELINES and name != VOTE and len(evidence.rows):
            rules[WEIGHTED + name] = as_weighted_vote(evidence, evidence.fitted(entry.fit)).rule
    return rules


def _subsamples(items: int, count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """(Items · subsamples) × size. Solutions keep their order, since ties go to the first."""
    if comb(count, size) <= SUBSAMPLES:
        return np.tile(list(combinations(range(count), size)), (items, 1))
    return np.sort(rng.random((items * SUBSAMPLES, count)).argpartition(size)[:, :size])


def _picks(
    rules: Mapping[str, Rule],
    alone: Mapping[str, np.ndarray],
    vote: np.ndarray,
    label: np.ndarray,
    places: tuple[np.ndarray, np.ndarray],
) -> Iterator[tuple[str, np.ndarray]]:
    yield "random", label.mean(axis=1)
    yield "ceiling", label.max(axis=1)
    for name, rule in rules.items():
        yield (
            name,
            label[np.arange(len(label)), rule.among(alone[name][places], vote).argmax(axis=1)],
        )


def curves(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Each method at each size, on all problems and on those with right and wrong solutions."""
    own = outcomes[outcomes.trial == TRIAL]
    subsets = {"all": own, "mixed": own[own.mixed]}
    return pd.DataFrame(
        {"problems": name} | row
        for name, rows in subsets.items()
        for row in _against_the_vote(rows)
    )


def _against_the_vote(outcomes: pd.DataFrame) -> Iterator[Row]:
    votes = dict(list(outcomes[outcomes.method == VOTE].groupby("samples").right))
    curve = {size: right.mean() for size, right in votes.items()}
    for (name, size), rows in outcomes.groupby(["method", "samples"], sort=False):
        row = {"method": name, "samples": int(size)} | accuracy(rows)
        if name != VOTE:
            rivals, group = [votes[size].to_numpy()], pd.factorize(rows.group)[0]
            gain = paired_gain(rows.right.to_numpy(), rivals, group)
            row |= {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}
            if size == 1:  # there is nothing to pick, so no method can differ
                row |= {"gain_low": 0.0, "gain_high": 0.0}
            row["vote_needs"] = _size_for(row["value"], curve)
        yield row


def _size_for(value: float, curve: Mapping[int, float]) -> int | None:
    """The smallest at which the curve reaches `value`, taking it as straight between its sizes."""
    for (small, low), (large, high) in pairwise([(0, -1.0), *curve.items()]):
        if high >= value - 1e-9:
            return ceil(np.interp(value - 1e-9, [low, high], [small, large]))
    return None
