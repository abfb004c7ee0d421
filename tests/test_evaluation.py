"""Splits, subsets, transfer, differences and confidence; and `evaluate`, which needs no config."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qkscore
import studies
from planted import planted
from qkscore.analysis.confidence import confidence_measures
from qkscore.analysis.cues import cues_of
from qkscore.analysis.cuts import differences, method_accuracies
from qkscore.analysis.evidence import Evidence
from qkscore.analysis.metrics import brier
from qkscore.analysis.outcomes import main_outcomes
from qkscore.analysis.pipeline import Comparison, SavedSet, placed
from qkscore.analysis.resampling import another_split
from qkscore.analysis.transfer import rules_for
from qkscore.files import write_json
from qkscore.tasks import WHOLE


def outcomes(scores):
    return placed(main_outcomes(Evidence.of(scores), {}, ["head"]), WHOLE)


def test_another_split_keeps_groups_whole_and_each_answers_share():
    scores = planted("choice", 120)
    doubled = scores[np.arange(120).repeat(2)]
    first, second = (another_split(doubled, 0, number) for number in (1, 2))
    assert (first[::2] == first[1::2]).all()
    assert 0.3 < (first != second).mean() < 0.7
    assert (
        doubled.label[first].sum(axis=0).tolist() == doubled.calibration.label.sum(axis=0).tolist()
    )


def test_splits_and_subsets_equal_counts_made_from_the_scores(tmp_path):
    scores = planted(count=120, strength=2, shape=(2, 3))
    scores.save(WHOLE.scores_in(tmp_path))
    rare = np.arange(120) % 4 == 0
    cues = {"all.paper": {"subset": np.where(rare, "rare", "usual").tolist()}}
    rows = method_accuracies(Comparison(tmp_path, [WHOLE], cues, splits=3).outcomes())
    whole, *subsets, average = rows[rows.method == "head"].itertuples()
    right = scores.qk[:, 1, 2].argmax(axis=1) == scores.label.argmax(axis=1)
    evaluated = [scores.split == "evaluation", *(~another_split(scores, 0, n) for n in (1, 2))]
    values = [right[side].mean() for side in evaluated]
    assert (whole.value, whole.mean, whole.sd) == pytest.approx(
        (values[0], np.mean(values), np.std(values, ddof=1))
    )
    assert (whole.commonest_head, whole.commonest_head_splits) == ("(1, 2)", 3)
    expected = [right[evaluated[0] & side].mean() for side in (rare, ~rare)]
    assert [row.value for row in subsets] == pytest.approx(expected)
    assert average.value == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("options", [2, 7])
def test_heads_transfer_to_another_number_of_options_and_not_to_another_shape(options):
    source = planted("choice", 120, strength=6)
    target = planted("choice", 120, strength=6, options=options, seed=1)
    target.qk[..., -1] += 8  # a liking for the last place, which no label is needed to remove
    rules = rules_for(target.evaluation.group, source)
    found = pd.concat(rules.outcomes(target, "source")).groupby("method").right.mean()
    assert found["ensemble"] > 0.9 > found["head"]
    with pytest.raises(qkscore.QKScoreError, match=r"source has 4 layers of 5 heads and .* 2 lay"):
        list(rules.outcomes(planted("choice", 8, shape=(2, 5)), "source"))


def test_a_source_gives_up_shared_items_however_the_two_files_group_them(tmp_path):
    def saved(name, numbers, split, size):
        rows = [
            {"context": f"c{n}", "statement": "s", "answer": n % 3 == 0, "group": n // size}
            for n in numbers
        ]
        items = [replace(item, split=split) for item in qkscore.read_items(rows, "logic")]
        scores = qkscore.Scores.blank(items, (1, 1), {"task": "logic"})
        scores.qk[:] = scores.label[:, None, None]
        scores.save(WHOLE.scores_in(tmp_path / name))
        write_json(tmp_path / f"{name}.json", {str(WHOLE): cues_of(items)})
        return SavedSet(tmp_path / name, tmp_path / f"{name}.json", WHOLE)

    source = saved("source", range(40), "calibration", size=2)
    target = saved("target", range(21, 60), "evaluation", size=10)
    assert source.rules_for(target).seen.tolist() == source.scores().group[:20].tolist()


def test_models_are_compared_on_the_same_items_in_any_order():
    first = planted(count=200, strength=50)
    second = replace(first, qk=first.qk.copy())
    second.qk[-20:] *= -1
    row = differences(outcomes(first), outcomes(second[np.arange(200)[::-1]])).iloc[0]
    assert (row.n, row.value) == pytest.approx((100, -0.2))
    assert -0.3 < row.ci_low < row.ci_high < -0.1


def test_confidence_measures_as_done_on_paper():
    picks = {"right": [1.0] * 30 + [0.0] * 20, "confidence": [0.9] * 25 + [0.5] * 25}
    frame = placed(
        pd.DataFrame(picks).assign(method="head", trial="main", mixed=True, brier=0.3), WHOLE
    )
    found = dict(list(confidence_measures(frame).groupby("measure")))
    assert found["brier"].value.item() == pytest.approx(0.3)
    shares, label = np.array([[0.5, 0.3, 0.2]] * 2), np.array([[0, 1, 0], [1, 1, 0]])
    assert brier(shares, label) == pytest.approx([0.25 + 0.49 + 0.04, 0.04 + 0.04])
    assert found["reliability"].value.tolist() == [0.2, 1]
    assert found["coverage"].value.iloc[[4, 5, 9]].tolist() == pytest.approx([1, 26 / 30, 0.6])


def test_the_command_writes_tables_and_figures_for_a_csv(checkpoint, tmp_path, capsys):
    rows = [f"Is {n} odd?,yes,no,{'BA'[n % 2]},{['=1+1', 'a_b'][n % 3 > 0]}" for n in range(60)]
    (items := tmp_path / "quiz.csv").write_text("\n".join(["Q,A,B,answer,Subject", *rows]))
    command = "evaluate", "--model", checkpoint(), "--task", "choice", "--items", items
    command += "--columns", "question=Q", "--out", (out := tmp_path / "out")
    with pytest.raises(qkscore.QKScoreError, match=r"quiz.csv, .*did you mean 'subject'"):
        studies.qkscore(*command, "--by", "subjekt")
    studies.qkscore(*command, "--by", "Subject", "--splits", 2)
    assert "ensemble: " in capsys.readouterr().out
    methods = pd.read_csv(out / "methods.csv").query("method == 'cloze'")
    assert methods.subset.dropna().tolist() == ["'=1+1", "a_b"]
    assert methods.n.iloc[0] == methods.n.iloc[1:3].sum() == 36
    assert pd.read_csv(out / "audit.csv").options_only.notna().all()
    assert r"a\_b" in (out / "methods.tex").read_text()
    assert {path.stem for path in out.glob("*.png")} == {
        "head_map",
        "calibration_size",
        "confidence",
    }


def test_solutions_that_are_all_wrong_give_too_little_data(checkpoint):
    rows = [
        {"problem": f"{n} + 1?", "solutions": [{"text": "No.", "correct": False}] * 2}
        for n in range(6)
    ]
    result = qkscore.evaluate(checkpoint(), "solutions", rows)
    assert result.audit.verdict.tolist() == ["too little data"]
    assert "too few items" in result.methods.note.item()
    assert len(result.heads) == 12
