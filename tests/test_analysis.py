"""Metrics and calibration, against sums done on paper and against SciPy and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from planted import planted
from qkscore import QKScoreError
from qkscore.analysis import calibration, metrics
from qkscore.analysis.ablation import conditions
from qkscore.analysis.choice import choice_results
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.methods import METHODS, available
from qkscore.analysis.outcomes import main_outcomes
from qkscore.analysis.rules import votes
from qkscore.analysis.selection import selection_results
from qkscore.analysis.transfer import rules_for
from qkscore.analysis.verification import Singles, verification_results

MANY = [(layer, head) for layer in range(4) for head in range(4)]


def test_padding_never_wins_ties_go_first_and_chance_is_for_each_question():
    values = np.array([[-5, -2, -9] + [np.nan] * 7, [1] * 10])
    assert metrics.choose(values).tolist() == [1, 0]
    assert metrics.chance(np.array([[0, 1, 0, -1], [1, 0, 0, 0]])).tolist() == [1 / 3, 1 / 4]


def test_the_interval_is_wilsons_and_copies_of_an_item_do_not_narrow_it():
    outcomes, group = np.arange(40) < 31, np.arange(40)
    expected = binomtest(31, 40).proportion_ci(method="wilson")
    for copies in (1, 5):
        found = metrics.estimate(outcomes.repeat(copies), group.repeat(copies))
        assert (found["ci_low"], found["ci_high"]) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_paired_interval_is_a_t_test_over_groups_with_one_more_disagreement_each_way():
    first, second, group = np.arange(100) < 60, np.arange(100) < 40, np.arange(100)
    half = 1.9842 * np.sqrt(0.16 / 99 + 2 / 100**2)
    for copies in (1, 4):
        gain = metrics.paired_gain(
            first.repeat(copies), [second.repeat(copies)], group.repeat(copies)
        )
        assert gain[:3] == pytest.approx((0.2, 0.2 - half, 0.2 + half), abs=2e-4)


def test_a_handful_of_disagreements_is_not_significant():
    """Four heads in a row come up one time in sixteen."""
    assert metrics.paired_gain(np.arange(400) < 4, [np.zeros(400)], np.arange(400)).p > 0.05


def test_auroc_with_ties_equals_scikit_learns():
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(5, size=(60, 3)), rng.random(60) < 0.3
    assert metrics.auroc(scores, positive) == pytest.approx(
        [roc_auc_score(positive, c) for c in scores.T]
    )


def test_ties_between_heads():
    assert calibration.ranking(np.array([0.5, 0.1 + 0.2 + 0.4, 0.7])).tolist() == [1, 2, 0]
    accuracy = np.array([[0.9, 0.6, 0.5, 0.7], [0.1, 0.6, 0.7, 0.65]])
    assert calibration.most_often_on_top(accuracy, top=2, count=3).tolist() == [3, 2, 0]


def test_threshold_and_sign_as_done_on_paper():
    values, positive = np.array([1.0, 2, 4, 8, 9]), np.array([0, 0, 1, 1, 1], bool)
    assert calibration.best_threshold(values, positive) == 3
    assert calibration.best_separator(np.column_stack([[1, 3, 2, 2, 5], -values]), positive) == (
        1,
        -1,
    )
    with pytest.raises(QKScoreError, match="are all wrong"):
        calibration.best_threshold(values, positive & False)


def test_ablation_has_seventeen_conditions():
    found = conditions(np.arange(50) / 50, [10, 20], 7, seed=0)
    assert len({tuple(heads) for _, heads in found}) == 17
    assert dict(found)["10 best"] == list(range(49, 39, -1))


def test_permutation_accuracy_needs_both_orders_right_each_with_its_own_head():
    given = planted("choice", 40, strength=50, heads=[(0, 1)])
    shuffled = planted("choice", 40, strength=50, heads=[(3, 3)], seed=1)
    shuffled.qk[-5:] *= -1
    orders = (main_outcomes(Evidence.of(scores), {}, ["head"]) for scores in (given, shuffled))
    rows = {(row["method"], row["metric"]): row for row in choice_results(*orders)}
    assert (rows["qk", "accuracy"]["value"], rows["qk", "permutation"]["value"]) == (1, 0.75)
    assert (rows["qk", "accuracy"]["head"], rows["qk", "accuracy"]["shuffled_head"]) == (
        "(0, 1)",
        "(3, 3)",
    )


def test_missing_answers_never_vote_together():
    scores = replace(planted("solutions", 1, options=5), vote=np.array([[-1, -1, -1, 3, 3]]))
    assert votes(scores.vote, scores.present).tolist() == [[0, 0, 0, 2, 2]]


def test_selection_does_not_calibrate_on_problems_that_it_evaluates():
    scores = planted("solutions", 100, strength=50)
    swapped = replace(scores, split=scores.split[::-1])
    heads = {
        name: next(rules_for(scores.evaluation.group, source, ["head"]).outcomes(scores, ""), None)
        for name, source in {"own": scores, "same problems": swapped}.items()
    }
    outcomes = main_outcomes(Evidence.of(scores), {}, ["majority_vote"])
    rows = [row for row in selection_results(outcomes, heads) if row["subset"] == "mixed"]
    found = {row.get("calibrated_on", row["method"]): row for row in rows}
    assert (found["own"]["value"], found["own"]["n"]) == (1, scores.evaluation.mixed.sum())
    assert "value" not in found["same problems"]


def verified(scores):
    singles = Singles.of(scores)
    label = np.column_stack([singles.positive, ~singles.positive]).astype(np.int8)
    split = scores.split.repeat(scores.label.shape[1])
    posed = replace(planted("logic", len(label)), id=singles.id, label=label, split=split)
    return {row["method"]: row for row in verification_results(scores, posed.evaluation, posed, 20)}


def test_verification_finds_an_inverted_head():
    rows = verified(planted("solutions", 200, strength=-12))
    assert (rows["qk"]["head"], rows["qk"]["sign"], rows["qk"]["value"], rows["qk"]["auroc"]) == (
        "(1, 2)",
        -1,
        1,
        1,
    )
    assert (rows["majority"]["balanced"], rows["majority"]["says"]) == (0.5, "wrong")


def test_verification_with_one_class_says_so_and_keeps_the_baselines():
    scores = planted("solutions", 100)
    scores.label[scores.split == "calibration"] = 0
    rows = verified(scores)
    assert "all wrong" in rows["qk"]["note"]
    assert rows["self_check"]["n"] == 200


def accuracies(scores):
    outcomes = main_outcomes(Evidence.of(scores), {})
    return outcomes[outcomes.mixed].groupby("method").right.mean()


@pytest.mark.parametrize("task", ["logic", "choice", "solutions"])
def test_an_ensemble_adds_up_weak_heads_and_combined_keeps_a_strong_baseline(task):
    scores = planted(task, 800, strength=0.5, heads=MANY, baseline=2.5)
    accuracy = accuracies(scores)
    assert accuracy["ensemble"] > accuracy["head"] + 0.15
    assert accuracy["combined"] >= max(accuracy["logprob"], accuracy["ensemble"])


def test_sign_offset_and_label_bias_are_fitted():
    scores = planted(strength=4, shape=(1, 1), heads=[(0, 0)], baseline=4)
    scores.logprob[:, 0] += 30
    scores.qk[..., 1] += 30
    accuracy = accuracies(replace(scores, qk=-scores.qk))
    assert max(accuracy["head"], accuracy["logprob"]) < 0.6
    assert min(accuracy["signed_head"], accuracy["debiased"]) > 0.95


def test_evaluation_labels_change_no_choice():
    scores = planted(strength=1, heads=MANY[:3])
    flipped = replace(
        scores,
        label=np.where((scores.split == "evaluation")[:, None], 1 - scores.label, scores.label),
    )
    first, second = Evidence.of(scores), Evidence.of(flipped)
    for name in available(first):
        fit = METHODS[name].fit
        np.testing.assert_array_equal(first.fitted(fit).scores, second.fitted(fit).scores)
