"""Neither a solution's place in its file, nor how many there are, may pass for a signal."""

from dataclasses import replace

import numpy as np
import pandas as pd

import qkscore
from planted import planted
from qkscore import Probe
from qkscore.analysis.best_of_n import best_of_n_outcomes
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.logistic import fit_logistic


def pairs(count):
    """The right solution comes first, and all end alike, so that the lowest layer's heads tie."""
    return [
        {
            "problem": f"What is {n} + 1?",
            "level": "easy" if n % 10 == 0 else "hard",
            "solutions": [f"It is {n + 1}.", f"It is {n + 1 + n % 10}."],
            "answer": n + 1,
        }
        for n in range(count)
    ]


def test_a_comparison_is_the_same_in_any_order_and_its_scores_are_in_the_given_one(checkpoint):
    rows = pairs(60)
    turned = [row | {"solutions": row["solutions"][::-1]} for row in rows]
    first, last = (
        qkscore.evaluate(checkpoint(), "solutions", given, by="level", signals=["hidden"])
        for given in (rows, turned)
    )
    pd.testing.assert_frame_equal(first.methods, last.methods)
    assert first.methods.query("method == 'head' and subset == 'easy'").n.item() == 0

    plain = qkscore.extract(checkpoint(), "solutions", qkscore.grade(turned), signals=["hidden"])
    places = [plain.id.tolist().index(name) for name in last.scores.id]
    for name in ("label", "vote", "status"):
        np.testing.assert_array_equal(getattr(last.scores, name), getattr(plain, name)[places])
    for name in plain.signal_names:
        np.testing.assert_allclose(last.scores.signal(name), plain.signal(name)[places], atol=2e-3)


def test_a_probe_gets_no_credit_for_ties():
    scores = planted("solutions", 600)
    scores = scores.sorted_by(-scores.label)
    scores.qk[:] = 1
    probe = Probe.calibrate(scores)
    assert probe.rules["selector"].held_out_accuracy < probe.rules["selector"].guess + 0.08
    found = probe.evaluate(scores.evaluation)
    assert found.ci_low < found.guess < found.ci_high


def test_a_constant_gets_no_weight_however_many_solutions_there_are():
    rng = np.random.default_rng(0)
    label = np.eye(2, dtype=np.int8)[rng.integers(2, size=6000)]
    values = np.zeros((6000, 3, 2), np.float32)
    values[..., 0] = [0.1, 2.944, -71.3]
    assert not fit_logistic(values, label, np.arange(6000), by_place=True).weights.any()


def test_confidence_is_that_of_a_pick_and_not_of_any_solution():
    """Each problem has one right solution of eight, so the best is likelier than it looks."""
    scores = planted("solutions", 1200, options=8)
    label = np.random.default_rng(1).permuted(np.eye(8, dtype=np.int8)[[0] * 1200], axis=1)
    vote = np.tile(np.arange(8, dtype=np.int16), (1200, 1))
    scores = replace(scores, label=label, vote=vote, logprob=scores.logprob + 2 * label)
    picks = Probe.calibrate(scores, "combined").apply(new := scores.evaluation)
    right = new.label[np.arange(len(new)), [pick.prediction for pick in picks]]
    assert abs(np.mean([pick.confidence for pick in picks]) - right.mean()) < 0.05


def test_best_of_n_stops_where_most_problems_do():
    scores = planted("solutions", 60, options=12)
    scores.qk[:-2, ..., 3:], scores.logprob[:-2, 3:], scores.label[:-2, 3:] = np.nan, np.nan, -1
    outcomes = pd.concat(best_of_n_outcomes(Evidence.of(scores), 0))
    assert set(outcomes.samples) == {1, 2, 3}
