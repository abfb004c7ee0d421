"""Verdicts, on scores whose truth is known. benchmarks/error_rates.py measures their rates."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from error_rates import NULLS, PLANTED, World, audited, coverage, is_real, sets_of, simulated
from planted import planted
from qkscore import read_items
from qkscore.analysis.audit import audit, with_verdicts
from qkscore.analysis.cues import cues_of
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.metrics import choose, estimate, guess
from qkscore.analysis.outcomes import main_outcomes
from qkscore.analysis.pipeline import Comparison, placed
from qkscore.items import LogicItem, Solution, SolutionsItem
from qkscore.items.splits import groups, split_items
from qkscore.study.resources import analysis_mb
from qkscore.tasks import WHOLE, SetName
from quizzes import QUIZZES


def judged(scores, cues=None, blind=None):
    frames = [placed(main_outcomes(Evidence.of(scores), cues or {}), WHOLE)]
    if blind:
        unasked = main_outcomes(Evidence.of(blind), {}, ["head", "ensemble"])
        frames.append(placed(unasked, SetName(view="options_only")))
    return with_verdicts(audit(pd.concat(frames))).set_index("method")


def verdicts(*arguments, **others):
    return set(judged(*arguments, **others).verdict[["head", "ensemble"]])


def test_verdicts_tell_a_real_head_noise_and_cues_apart():
    real = planted(strength=2)
    truth = real.label.argmax(axis=1)
    assert verdicts(real) == {"real, above the baseline"}
    assert verdicts(planted(strength=1.2, baseline=6)) == {"real, below the baseline"}
    assert verdicts(planted(shape=(30, 9))) == {"no better than guessing"}
    assert verdicts(real, {"word_cue": truth}) == {"no better than a word rule"}
    assert verdicts(real, {"named_cue": truth}) == {"no better than the named cue"}
    choice = planted("choice", strength=2)
    assert verdicts(choice, blind=choice) == {"as good without the question"}


def test_a_good_baseline_does_not_make_combined_real():
    row = judged(planted(baseline=2)).loc["combined"]
    assert (row.verdict, row.value > 0.85) == ("no better than its baselines", True)


def test_above_the_baseline_means_above_the_one_that_is_strongest_when_evaluated():
    scores = planted(strength=3, baseline=3)
    scores.logprob[scores.split == "evaluation", 0] += 6
    scores.logprob[scores.split == "calibration", 0] += 6
    row = judged(scores).loc["head"]
    assert (row.baseline_name, row.verdict) == (
        "fitted_logprob",
        "real, within noise of the baseline",
    )


def test_knowing_how_common_each_answer_is_does_not_put_the_ensemble_above_the_baseline():
    _, scores = simulated(World(400, 1200, true=0.2, baseline=0.8), seed=0)
    scores.qk[:, 0, 0] = scores.logprob
    assert judged(scores).verdict["ensemble"] == "real, within noise of the baseline"


def test_no_null_is_real_and_intervals_cover():
    sets = [
        audited(replace(world, evaluation=200), 100 * number + seed)
        for number, world in enumerate(NULLS.values())
        for seed in range(3)
    ]
    assert not is_real(sets).any()
    assert sum(is_real([rows]).any() for rows in sets) <= 1
    assert (coverage(sets) > 0.92).all()


@pytest.mark.parametrize("name", QUIZZES)
def test_heads_that_know_no_more_than_a_control_are_not_real_in_choice_or_solutions(name):
    assert not is_real(sets_of(replace(QUIZZES[name], heads=(2, 4)), 1)).any()


def test_combined_is_real_where_the_heads_add_to_the_baselines():
    row = judged(planted(count=800, strength=1.2, baseline=1)).loc["combined"]
    assert row.verdict == "real, above the baseline"
    assert row.without_heads == pytest.approx(row.baseline, abs=0.03)


def test_guessing_may_depend_on_the_number_of_options():
    label = np.array([[0, 1, -1], [0, 1, -1], [1, 0, -1], [0, 0, 1]])
    assert guess(label).tolist() == [True, True, False, True]


def test_the_best_of_hundreds_of_candidates_is_found():
    assert choose(np.arange(600.0).reshape(2, 300)).tolist() == [299, 299]


@pytest.mark.parametrize("cue", ["不", "¬"])
def test_the_word_rule_sees_symbols_and_scripts_without_spaces(cue):
    rows = [
        {
            "context": f"c{n}",
            "statement": f"他{cue * (n % 2)}是{chr(0x5000 + n)}",
            "answer": n % 2 > 0,
        }
        for n in range(60)
    ]
    items = split_items(read_items(rows, "logic"), 0.5, None, 0)
    picks = cues_of(items)["word_cue"]
    assert all(item.labels[pick] for item, pick in zip(items, picks, strict=True))


def test_the_word_rule_takes_an_empty_solution_for_a_short_one():
    solutions = Solution(text="", correct=False), Solution(text="Four.", correct=True)
    items = [SolutionsItem(id=str(n), problem=f"p{n}", solutions=solutions) for n in range(9)]
    assert cues_of(split_items(items, 4, None, 0))["word_cue"] == [1] * 9


def test_a_gain_of_twelve_points_is_found():
    assert sum(is_real([rows]).any() for rows in sets_of(PLANTED, 6)) >= 5


def test_a_result_that_stands_alone_can_be_luck_among_sixty():
    rows = pd.DataFrame({"p": [0.004] + [0.5] * 59, "p_above": 0.5, "p_below": 1, "unbeaten": None})
    assert with_verdicts(rows[:3]).verdict[0] == "real, within noise of the baseline"
    assert with_verdicts(rows).verdict[0] == "could be luck among so many rows"


@pytest.mark.parametrize(("true", "calibration"), [(0.25, 100), (0.4, 200)])
def test_on_skewed_noise_guessing_gets_the_majoritys_share(true, calibration):
    world = World(calibration, 500 - calibration, true)
    rows, (items, _) = audited(world, seed=1), simulated(world, seed=1)
    assert rows.guess[0] == pytest.approx(np.mean([not item.answer for item in items]), abs=0.005)
    assert not is_real([rows]).any()


def test_guessing_among_four_options_gets_a_quarter_at_least():
    assert judged(planted("choice", 120, shape=(2, 3))).guess["head"] >= 0.25


@pytest.mark.parametrize("count", [1, 3])
def test_few_groups_get_no_verdict_and_no_narrow_interval(count):
    scores = planted(strength=3)
    group = np.where(scores.split == "evaluation", np.arange(400) % count, scores.group)
    rows = judged(replace(scores, group=group))
    assert set(rows.verdict) == {"too little data"}
    assert rows.reindex(columns=["ci_low", "gain_low"]).isna().all(axis=None)
    assert estimate(np.arange(90) < 80, np.arange(90) % count)["ci_low"] < 0.5


def test_with_four_problems_to_calibrate_on_the_vote_is_still_the_rival_and_the_fallback():
    scores = planted("solutions", 200, baseline=0.3)
    split = np.where(np.cumsum(scores.mixed) <= 4, "calibration", "evaluation")
    together = np.where(scores.label == 1, scores.label.argmax(axis=1)[:, None], np.arange(4))
    rows = judged(replace(scores, split=split, vote=together))
    assert set(rows.verdict) == {"too little data"}
    assert (rows.baseline_name["head"], rows.gain["combined"]) == ("majority_vote", 0)


def test_near_duplicates_are_one_group_and_other_sums_are_not():
    def count(*texts):
        return len(set(groups([LogicItem(context=text, statement="s") for text in texts])))

    assert count("Is café no. 1?", "is  CAFE\u0301 no 1.", "Ｉｓ café\u200b no.1") == 1
    assert count("Al's 5-3", "Al\u00b4s 5\u22123", "Al`s 5\u20133\ufe0f") == 1
    assert count("5-3", "53", "5*3", "5/3", "5+3", "5.3") == 6


def test_a_named_cue_is_learnt_from_calibration_items():
    rows = [
        {"context": f"c{n}", "statement": "s", "answer": n % 3 == 0, "Scheme": n % 3}
        for n in range(30)
    ]
    items = split_items(read_items(rows, "logic", keep=["Scheme"]), 0.4, None, 0)
    picks = cues_of(items, cue="Scheme")["named_cue"]
    assert all(item.labels[pick] for item, pick in zip(items, picks, strict=True))


def test_shuffled_labels_show_how_good_the_best_of_many_heads_looks_by_luck():
    row = judged(planted(shape=(30, 9))).loc["head"]
    # The best of 270 fair coins over 200 tosses passes about 62.5% one time in twenty.
    assert row.shuffled_best == pytest.approx(0.625, abs=0.015)
    assert row.shuffled_p > 0.05
    assert row["drop"] > 0.03


def test_comparing_needs_less_than_twice_the_scores_file_and_its_rule_asks_for_that(tmp_path):
    scores = planted("choice", 600, shape=(16, 32), options=10)
    sets = [SetName(view=view) for view in ("paper", "options_only")]
    for name in sets:
        scores.save(name.scores_in(tmp_path))
    tracemalloc.start()
    Comparison(tmp_path, sets, {"all.paper": {}}).outcomes()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * scores.qk.nbytes
    assert analysis_mb([tmp_path]) == pytest.approx(500 + 2 * scores.qk.nbytes / 1e6, abs=1)
