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


@pytest.fixture
def results(tmp_path):
    with tarfile.open(RELEASED / "archive.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "results/released"


def test_an_archive_rebuilds_its_tables(results, tmp_path, monkeypatch):
    init(tmp_path)
    monkeypatch.chdir(tmp_path)
    study = "--configfile", "results/released/archived.yaml"
    snakemake(tmp_path, "results/released/config.yaml", *study)
    for command in sorted(commands(tmp_path, *study), key=lambda text: "qkscore table" in text):
        run_here(command)
    made = sorted(Path("paper_tables/released").glob("*.csv"))
    assert [path.name for path in made] == sorted(path.name for path in RELEASED.glob("tables/*"))
    for path in made:
        expected = pd.read_csv(RELEASED / "tables" / path.name)
        pd.testing.assert_frame_equal(pd.read_csv(path), expected, atol=1e-4, obj=path.name)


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
