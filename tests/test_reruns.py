"""A small study's life: it is moved, broken, mended and edited, and loses nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qkscore import Scores
from qkscore.files import as_yaml, write_jsonl
from qkscore.scaffold import init
from studies import commands, edited, environment, planned, snakemake

CONFIG = {
    "study": "s",
    "models": [{"id": "m", "gpus": 0}],
    "datasets": {
        "own": {"path": "own.jsonl", "task": "logic"},
        "sums": {"calibration": 2, "evaluation": 2, "samples": 2, "max_tokens": 4},
    },
}
SCORES, GENERATIONS = "results/s/scores/m/own", "results/s/generations/m/sums"


def write_own(study, count):
    rows = [{"context": f"It is {n}.", "statement": "Odd.", "answer": n % 2} for n in range(count)]
    write_jsonl(study / "own.jsonl", rows)


@pytest.fixture
def study(tmp_path, checkpoint):
    folder = tmp_path / "before"
    init(folder)
    shutil.copytree(checkpoint(), folder / "m")
    write_own(folder, 10)
    (folder / "config/config.yaml").write_text(as_yaml(CONFIG))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_study_carries_on_and_a_pasted_command_uses_its_store(study, tmp_path):
    snakemake(study, "results/s/models/m.json", "results/s/items/own")
    study = study.rename(tmp_path / "after")
    write_own(study, 12)
    assert planned(study, SCORES) == {"items own", "extract m own"}

    variables = environment(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        XDG_CACHE_HOME=str(tmp_path / "cache"),
    )
    (study / "results/s/logs/extract/m").mkdir(parents=True)
    pasted = "\n".join(sorted(commands(study, SCORES), key=lambda text: "extract" in text))
    subprocess.run(["bash", "-eo", "pipefail", "-c", pasted], cwd=study, env=variables, check=True)
    assert len(Scores.load(study / SCORES / "all.paper.npz")) == 12
    assert contents(study / ".store/scores")
    assert not (tmp_path / "cache/qkscore").exists()


def test_a_failed_rerun_loses_no_generations(study):
    snakemake(study, GENERATIONS)
    written, stored = contents(study / GENERATIONS), contents(study / ".store/generations")
    with edited(study / "m/config.json", '"model_type": "llama"', '"model_type": "broken"'):
        snakemake(study, GENERATIONS, check=False)
    snakemake(study, GENERATIONS)
    assert contents(study / GENERATIONS) == written
    assert contents(study / ".store/generations") == stored != {}


def test_a_job_writes_where_its_rule_says(study):
    rules = study / "workflow/rules/data.smk"
    with (
        edited(
            rules, 'directory("results/{study}/items/{dataset}")', 'directory("{study}/{dataset}")'
        ),
        edited(rules, '"results/{study}/splits/{dataset}.json"', '"{study}/{dataset}.ids"'),
    ):
        snakemake(study, "s/own.ids")
    assert (study / "s/own/all.paper.jsonl").is_file()
    assert not (study / "results/s/items").exists()


def test_sizes_need_no_model_and_a_removed_dataset_leaves_no_table(study):
    tables = study / "paper_tables/s"
    shutil.rmtree(study / "m")
    for path in (tables / "choice_gone.tex", study / "results/s/report/choice_gone.html"):
        path.parent.mkdir(parents=True)
        path.write_text("of a dataset that the config had")
    (tables / "choice_notes.tex").write_text("the user's own")
    snakemake(study, "dataset_sizes")
    assert "own,all,paper,10,4,6," in (tables / "dataset_sizes.csv").read_text()
    assert {path.stem for path in tables.iterdir()} == {"dataset_sizes", "choice_notes"}
    assert (study / "results/s/outdated/choice_gone.tex").is_file()
