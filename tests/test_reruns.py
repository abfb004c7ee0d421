"""A small study's life: it is moved, broken, mended and edited, and loses nothing."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from qkscore import Scores
from qkscore.files import as_yaml, write_json, write_jsonl
from qkscore.scaffold import init
from qkscore.study.runs import check_recorded, mark_run
from studies import SNAKEMAKE, commands, edited, environment, planned, snakemake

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
    snakemake(study, "results/s/models/m.json", "results/s/items/own", program=SNAKEMAKE)
    study = study.rename(tmp_path / "after")
    write_own(study, 12)
    printed = commands(study, SCORES)
    assert [re.search(r"qkscore (\w+)", command)[1] for command in printed] == ["items", "extract"]

    variables = environment(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        XDG_CACHE_HOME=str(tmp_path / "cache"),
    )
    (study / "results/s/logs/extract/m").mkdir(parents=True)
    pasted = "\n".join(printed)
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


def test_a_job_that_fails_or_misses_an_output_is_still_due(study):
    items, cues = "results/s/items/own", "results/s/cues/m/own.json"
    snakemake(study, items)
    write_json(study / cues, {})  # any later result, made from the earlier items
    for file, old, new in (
        ("own.jsonl", "{", "["),
        ("workflow/rules/data.smk", "{output.splits:q}", "{output.splits:q}.elsewhere"),
    ):
        with edited(study / file, old, new):
            snakemake(study, items, "--latency-wait=0", check=False)
            assert "items own" in planned(study, cues)


def test_results_without_their_record_are_refused_until_they_are_trusted(study):
    splits, mark = "results/s/splits/own.json", "results/s/last_run.txt"
    snakemake(study, splits)
    shutil.rmtree(study / ".snakemake")
    assert f"delete {mark}" in snakemake(study, splits, check=False)
    (study / mark).unlink()
    snakemake(study, splits, "--forceall", "--touch")
    with edited(study / "own.jsonl", "Odd", "Even"):
        assert planned(study, splits) == {"items own"}


def test_results_restored_from_an_earlier_run_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = Path("results/s")
    mark_run(results)
    shutil.copytree(results, "backup")
    mark_run(results)
    check_recorded(results)
    shutil.copytree("backup", results, dirs_exist_ok=True)
    with pytest.raises(SystemExit, match="a copy or a restore"):
        check_recorded(results)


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
    os.utime(study / "own.jsonl", (0, time.time() + 3600))  # as from a zip of another time zone
    for path in (tables / "choice_gone.tex", study / "results/s/report/choice_gone.html"):
        path.parent.mkdir(parents=True)
        path.write_text("of a dataset that the config had")
    (tables / "choice_notes.tex").write_text("the user's own")
    snakemake(study, "dataset_sizes", program=SNAKEMAKE)
    assert "own,all,paper,10,4,6," in (tables / "dataset_sizes.csv").read_text()
    assert {path.stem for path in tables.iterdir()} == {"dataset_sizes", "choice_notes"}
    assert (study / "results/s/outdated/choice_gone.tex").is_file()
