"""Probes and scores files, from Python and from the command."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import studies
import tiny
from planted import planted
from qkscore import Probe, QKScoreError, Scores, cli, extract

ROWS = [
    {
        "id": f"i{n}",
        "context": f"Polly has {n}.",
        "statement": "Yes." if n % 2 else "No!",
        "answer": n % 2 == 1,
    }
    for n in range(40)
]


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process. Returns its output, or its error message."""

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["qkscore", *map(str, words)])
        with pytest.raises(SystemExit) as caught:
            cli.main()
        return caught.value.code or capsys.readouterr().out

    return command


@pytest.mark.parametrize("method", ["head", "ensemble"])
@pytest.mark.parametrize(
    ("task", "strength"), [("logic", 0), ("logic", 1.2), ("choice", 1.5), ("solutions", 1.5)]
)
def test_confidence_matches_accuracy_on_new_items(task, strength, method):
    scores = planted(task, 1600, strength, shape=(6, 8))
    new = scores.evaluation
    predictions = Probe.calibrate(scores, method).apply(new)
    index = {"logic": [True, False].index, "choice": "ABCD".index, "solutions": int}[task]
    right = [new.label[row, index(p.prediction)] for row, p in enumerate(predictions)]
    assert np.mean([p.confidence for p in predictions]) == pytest.approx(np.mean(right), abs=0.05)


def test_a_single_solution_gets_a_verdict_and_a_margin():
    single = planted("solutions", 60, strength=-12, options=1, seed=1)
    for calibration in (planted("solutions", strength=-12), single):
        predictions = Probe.calibrate(calibration).apply(single)
        assert (
            [p.correct for p in predictions]
            == [p.margin > 0 for p in predictions]
            == single.label[:, 0].tolist()
        )


@pytest.mark.parametrize("method", ["head", "ensemble"])
def test_extract_calibrate_predict(run, checkpoint, tmp_path, method):
    items, scores, probe = (tmp_path / name for name in ("a b;c.json", "scores.npz", "probe.json"))
    items.write_text(json.dumps(ROWS))
    assert (
        run(
            "extract", "--model", checkpoint(), "--task", "logic", "--items", items, "--out", scores
        )
        == ""
    )
    assert run("calibrate", "--scores", scores, "--out", probe, "--method", method) == ""
    with np.load(scores, allow_pickle=False) as arrays:
        assert arrays["qk"].shape == (40, 3, 4, 2)
        assert arrays["id"].tolist() == [row["id"] for row in ROWS]
    items.write_text(json.dumps([row | {"answer": None} for row in ROWS]))
    printed = [
        json.loads(line) for line in run("predict", "--probe", probe, "--items", items).splitlines()
    ]
    expected = Probe.load(probe).apply(Scores.load(scores))
    assert [(row["id"], row["prediction"]) for row in printed] == [p[:2] for p in expected]
    assert [row["margin"] for row in printed] == pytest.approx(
        [p.margin for p in expected], abs=1e-3
    )
    assert "the probe is for" in run(
        "predict", "--probe", probe, "--items", items, "--model", checkpoint(seed=1)
    )


def test_a_single_head_probe_loads_no_layer_above_its_own(checkpoint):
    scores = extract(checkpoint(), "logic", ROWS)
    scores.qk[:, 0] = 0
    scores.qk[:, 1, 3] = scores.label
    probe = Probe.calibrate(scores)
    probe.predict(ROWS[:2])
    assert [wanted.layers for wanted in probe._scorers[False]._extractors] == [2]
    with pytest.raises(QKScoreError, match="another prompt"):
        probe.apply(extract(checkpoint(), "logic", ROWS, prompt="yes_no"))


def test_a_probe_gives_its_accuracy_on_new_labelled_items(run, checkpoint, tmp_path, capsys):
    probe = Probe.calibrate(extract(checkpoint(), "logic", ROWS[:24]))
    right = [
        p.prediction == row["answer"] for p, row in zip(probe.predict(ROWS), ROWS, strict=True)
    ]
    found = probe.evaluate(ROWS)
    interval = binomtest(sum(right[24:]), 16).proportion_ci(method="wilson")
    assert found[:6] == pytest.approx((np.mean(right[24:]), *interval, 16, 0.5, 24), abs=1e-6)
    assert "says nothing of new items" in repr(probe.evaluate(ROWS[:24]))
    probe.save(path := tmp_path / "probe.json")
    pd.DataFrame(ROWS).assign(margin="wide").rename(columns={"answer": "gold"}).to_csv(
        items := tmp_path / "new.csv", index=False
    )
    studies.qkscore("predict", "--probe", path, "--items", items, "--columns", "answer=gold")
    printed = capsys.readouterr()
    assert repr(found) in printed.err
    assert json.loads(printed.out.splitlines()[0])["original_margin"] == "wide"


def test_accuracy_on_single_solutions_is_that_of_the_verdicts():
    single = planted("solutions", 60, strength=-12, options=1, seed=1)
    single = replace(single, premise=single.id)
    assert Probe.calibrate(planted("solutions", strength=-12)).evaluate(single).accuracy == 1


def test_small_calls_write_nothing(checkpoint, tmp_path, monkeypatch):
    probe = Probe.calibrate(extract(checkpoint(), "logic", ROWS))
    monkeypatch.setenv("QKSCORE_STORE", "/dev/null/store")
    assert len(probe.predict(ROWS[:3])) == 3
    assert len(repr(extract(checkpoint(), "logic", ROWS, store=tmp_path))) < 250


def test_calibration_needs_labels(checkpoint):
    with pytest.raises(QKScoreError, match="item 'x' has no label"):
        Probe.calibrate(
            extract(checkpoint(), "logic", [*ROWS, {"id": "x", "context": "c", "statement": "s"}])
        )


def test_truncated_foreign_and_newer_files_are_named_and_refused(tmp_path):
    scores, path = planted(count=4), tmp_path / "scores.npz"
    scores.save(path)
    np.testing.assert_array_equal(Scores.load(path).qk, scores.qk)
    spoilers = {
        "cut short": lambda: path.write_bytes(path.read_bytes()[:-100]),
        "not a qkscore scores file": lambda: np.savez(path, qk=scores.qk),
        "not a readable": lambda: np.savez(path, meta=np.array([{}], object)),
        "version 99 is newer": lambda: replace(
            scores, meta=scores.meta | {"format_version": 99}
        ).save(path),
    }
    for message, spoil in spoilers.items():
        spoil()
        with pytest.raises(QKScoreError, match=f"scores.npz: .*{message}"):
            Scores.load(path)


def test_a_failed_command_leaves_no_output_and_spares_its_input(run, checkpoint, tmp_path):
    items, out = tmp_path / "items.jsonl", tmp_path / "out" / "x.npz"
    for text, message in (
        ("", "no items"),
        (json.dumps(ROWS[0] | {"context": "x y " * 2000}), "model's context is 2,048"),
    ):
        items.write_text(text)
        assert message in run(
            "extract", "--model", checkpoint(), "--task", "logic", "--items", items, "--out", out
        )
        assert not out.parent.exists()
    assert "overwrite the input" in run("grade", "--items", items, "--out", items)


def test_grade_fills_in_correct(run, tmp_path):
    problem = tiny.ITEMS["solutions"][0]
    row = problem | {
        "answer": "7",
        "solutions": [{"text": s["text"]} for s in problem["solutions"]],
    }
    (tmp_path / "in.jsonl").write_text(json.dumps(row))
    run("grade", "--items", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl")
    assert [
        s["correct"] for s in json.loads((tmp_path / "out.jsonl").read_text())["solutions"]
    ] == [True, True, False]


def test_help_and_planning_import_nothing_heavy():
    modules = "qkscore.cli, qkscore.study.checks, qkscore.study.catalogue"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "torch", "pandas"} & set(loaded)


def test_a_probe_is_refused_on_too_little_and_modest_on_noise():
    with pytest.raises(QKScoreError, match="at least 20 groups of items, and there are 10"):
        Probe.calibrate(planted(count=20))
    all_true = replace(planted(count=40), label=np.tile(np.int8([1, 0]), (40, 1)))
    with pytest.raises(QKScoreError, match="another answer than the commonest, and there are 0"):
        Probe.calibrate(all_true)
    noise = [planted(count=60, seed=seed) for seed in range(5)]
    predictions = [p for scores in noise for p in Probe.calibrate(scores).apply(scores.evaluation)]
    assert np.mean([p.confidence for p in predictions]) < 0.55


def test_a_verifier_is_shown_beside_the_majority_and_a_missing_selector_is_named():
    scores = planted("solutions", 200, options=1)
    summary = Probe.calibrate(scores).summary()
    assert f"guessing gets {1 - scores.calibration.label.mean():.1%}" in summary
    assert "no selector" in summary


@pytest.mark.parametrize(
    "damage", [{"weights": [None]}, {"heads": [[0, 5]]}, {"heads": [[4, 0]]}, {"scale": -1}, None]
)
def test_a_damaged_probe_is_refused(damage, tmp_path):
    Probe.calibrate(planted(count=60)).save(path := tmp_path / "probe.json")
    record = json.loads(path.read_text())
    rules = {"selector": record["rules"]["selector"] | damage} if damage else {}
    path.write_text(json.dumps(record | {"rules": rules}))
    with pytest.raises(QKScoreError, match=r"probe\.json: the probe is damaged"):
        Probe.load(path)
