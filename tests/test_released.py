"""What release 0.1.0 stored still opens."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from qkscore import Probe, Scores, grade, read_items
from qkscore.files import read_json
from qkscore.scaffold import init
from studies import commands, run_here, snakemake

RELEASED = Path(__file__).parent / "released"
# What CHANGELOG.md says has changed since. Every other number must be as it was.
REFITTED = ["combined", "weighted_vote"]
REJUDGED = [
    *("verdict", "guess", "options_only"),
    *("baseline", "baseline_name", "gain", "gain_low", "gain_high"),
]
TOO_FEW = "too few items with both right and wrong candidates"
REWORDED = {TOO_FEW: f"where it is empty, a set has {TOO_FEW}"}


@pytest.fixture
def results(tmp_path):
    with tarfile.open(RELEASED / "archive.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "results/released"


def _stage(command):
    return "qkscore summary" in command, "qkscore table" in command


def test_an_archive_rebuilds_its_tables(results, tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.chdir(tmp_path)
    study = "--configfile", "results/released/archived.yaml"
    snakemake(tmp_path, "results/released/config.yaml", *study)
    for command in sorted(commands(tmp_path, *study), key=_stage):
        run_here(command)
    made = sorted(Path("paper_tables/released").glob("*.csv"))
    for newer in ("accuracies", "best_of_n"):
        made.remove(Path(f"paper_tables/released/{newer}.csv"))
    caption = Path("paper_tables/released/methods.tex").read_text()
    assert r"lack the signals attention, cloze\_normalised, hidden, pmi, pride, and so" in caption
    assert "too little data" in Path("paper_tables/released/summary.html").read_text()
    assert [path.name for path in made] == sorted(path.name for path in RELEASED.glob("tables/*"))
    for path in made:
        expected = pd.read_csv(RELEASED / "tables" / path.name).replace(REWORDED)
        found = pd.read_csv(path)
        if path.stem == "head_map":  # which has gained the other tasks
            found = found[found.dataset == "prontoqa"].reset_index(drop=True)
        if path.stem == "audit":
            assert set(found.verdict) == {"too little data"}
            expected = expected.drop(columns=REJUDGED)
        if path.stem in ("methods", "audit"):
            found, expected = (rows[~rows.method.isin(REFITTED)] for rows in (found, expected))
            found = found.merge(expected[["dataset", "setup", "variant", "method"]], how="right")
        if "ci_low" in expected:  # so few groups now give a wider interval, or none
            assert not (found.ci_low.to_numpy() > expected.ci_low.to_numpy() + 1e-4).any()
            assert not (found.ci_high.to_numpy() < expected.ci_high.to_numpy() - 1e-4).any()
            expected = expected.drop(columns=["ci_low", "ci_high"])
        pd.testing.assert_frame_equal(
            found[expected.columns], expected.reset_index(drop=True), atol=1e-4, obj=path.name
        )


def test_a_probe_predicts_as_it_did_from_scores(results):
    scores = Scores.load(results / "scores/tiny/prontoqa/modus_ponens-1.paper.npz")
    predictions = Probe.load(RELEASED / "probe.json").apply(scores)
    ids, answers, confidence = zip(*read_json(RELEASED / "predictions.json"), strict=True)
    assert [(p.id, p.prediction) for p in predictions] == list(zip(ids, answers, strict=True))
    assert [p.confidence for p in predictions] == pytest.approx(confidence)


def test_generations_open_whole_and_can_be_graded(results):
    reasoned = read_items(results / "generations/tiny/categories/all.paper.jsonl", "choice")
    scores = Scores.load(results / "scores/tiny/categories/all.paper_reasoned.npz")
    assert [item.id for item in reasoned] == scores.id.tolist()
    assert [item.status for item in reasoned] == scores.status[:, 0].tolist()
    problems = grade(results / "generations/tiny/sums/all.paper.jsonl")
    assert [problem.labels for problem in problems] == [[False, False]] * 6
