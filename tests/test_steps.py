"""Single steps, run in this process."""

import os
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from qkscore import QKScoreError, Scores
from qkscore.files import as_yaml, read_json, write_json, write_jsonl
from qkscore.generation.local import LocalBackend
from qkscore.grading import workers
from qkscore.models import checkpoints, extraction
from qkscore.models.forward import ForwardPass
from qkscore.study.revisions import adopt_pin
from studies import qkscore


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_items(source, task, variants=("paper",), setups=("all",)):
    qkscore(
        *("items", "--dataset", source, "--source", source, "--task", task, "--seed", 0),
        *("--setups", *setups, "--variants", *variants, "--calibration", 4, "--evaluation", 4),
        *("--out", "items", "--splits", "splits.json"),
    )


def work_of_shards(monkeypatch, worker, method, *command):
    """How much each of two shards computes, and then the job that gathers them."""
    counts, original = [], getattr(worker, method)

    def counting(self, work, *others):
        counts[-1] += len(work)
        return original(self, work, *others)

    monkeypatch.setattr(worker, method, counting)
    for shard in (["1/2"], ["2/2"], []):
        assert not Path("gathered").exists()
        counts.append(0)
        qkscore(*command, "--shard", *shard, "--store", "shared", "--out", "gathered")
    return list(counts)


def test_scoring_shards_share_the_work_and_equal_one_job(checkpoint, monkeypatch):
    monkeypatch.setattr(extraction, "WINDOW_CHARACTERS", 1000)
    make_items("prontoqa", "logic", setups=["modus_ponens-1"])
    command = ["extract", "--model", checkpoint(), "--task", "logic", "--items", "items"]
    command += ["--sets", "modus_ponens-1.paper"]
    qkscore(*command, "--store", "other", "--out", "whole")
    first, second, gathering = work_of_shards(monkeypatch, ForwardPass, "start", *command)
    assert (first + second, gathering) == (8 * 2, 0)
    assert min(first, second) > 0
    whole, gathered = (
        Scores.load(f"{out}/modus_ponens-1.paper.npz") for out in ("whole", "gathered")
    )
    np.testing.assert_allclose(gathered.qk, whole.qk, atol=1e-4)


@pytest.mark.parametrize(
    ("source", "task", "step"),
    [
        ("categories", "choice", "reason --prompt reasoning"),
        (
            "sums",
            "solutions",
            "solve --request solve_directly --samples 2 --temperature 1 --top-p 0.9 --seed 0",
        ),
    ],
)
def test_generation_shards_share_the_work_and_equal_one_job(
    checkpoint, monkeypatch, source, task, step
):
    make_items(source, task)
    Path("generator.yaml").write_text(as_yaml({"name": "m", "checkpoint": str(checkpoint())}))
    command = [*step.split(), "--generator", "generator.yaml", "--items", "items"]
    command += ["--max-tokens", 5]
    qkscore(*command, "--store", "other", "--out", "whole")
    assert work_of_shards(monkeypatch, LocalBackend, "write", *command) == [8, 8, 0]
    for path in Path("whole").iterdir():
        assert Path("gathered", path.name).read_text() == path.read_text()


def test_a_third_variant_is_compared_without_a_twin(checkpoint):
    rows = [
        {"context": f"It is {n}.", "statement": "Odd.", "answer": n % 2 == 1, "split": side}
        for n, side in enumerate(["calibration"] * 12 + ["evaluation"] * 12)
    ]
    write_jsonl(Path("items/all.third.jsonl"), rows)
    chosen = "--sets", "all.third"
    posed = "--items", "items", "--task", "logic", *chosen
    qkscore("extract", "--model", checkpoint(), *posed, "--out", "scores")
    qkscore("cues", *posed, "--out", "cues.json")
    qkscore("compare", "--scores", "scores", *chosen, "--cues", "cues.json", "--out", "out")
    heads = pd.read_parquet("out").query("method == 'head'")
    assert heads.value_counts(["variant", "trial"]).to_dict() == {("third", "main"): 12}


class TestPins:
    OLD, NEW = "a" * 40, "b" * 40

    @pytest.fixture(autouse=True)
    def hub(self, monkeypatch):
        self.branches = {None: self.OLD, "v2": "c" * 40}
        monkeypatch.setattr(
            checkpoints, "_download", lambda _, name: Path(self.branches.get(name, name))
        )

    def pin(self, *revision, model="org/m"):
        files = "--revisions", "known.json", "--out", "pin.json"
        qkscore("pin_model", "--model", model, "--revision", *revision, *files)
        return read_json(Path("pin.json"))["revision"]

    def test_a_branch_stays_where_it_was_first_used(self):
        assert self.pin() == self.OLD
        self.branches[None] = self.NEW
        Path("pin.json").unlink()  # as Snakemake does before a job
        assert [self.pin(), self.pin("v2"), self.pin(self.NEW)] == [self.OLD, "c" * 40, self.NEW]
        assert self.pin(model="org/other") == self.NEW

    def test_the_base_of_an_adapter_stays_too(self):
        write_json(Path("m/adapter_config.json"), {"base_model_name_or_path": "org/m"})
        first = self.pin(model="m")
        self.branches[None] = self.NEW
        assert self.pin(model="m") == first
        assert first.endswith(f"+{self.OLD}")

    def test_the_pin_of_an_earlier_release_stays_too(self):
        write_json(Path("pin.json"), {"model": "org/m", "revision": self.OLD})
        self.branches[None] = self.NEW
        adopt_pin(Path("known.json"), Path("pin.json"), None)
        assert self.pin() == self.OLD

    def test_a_folder_that_changed_after_its_pin_is_refused(self):
        write_json(Path("m/config.json"), {})
        self.pin(model="m")
        write_json(Path("m/config.json"), {"changed": True})
        with pytest.raises(QKScoreError, match="m: its files have changed since it was pinned"):
            checkpoints.Checkpoint.resolve("pin.json")


@pytest.mark.parametrize("name", ["model.safetensors", "adapter_model.safetensors"])
def test_planning_reads_no_weights_and_notices_a_swap_with_the_same_size_and_date(tmp_path, name):
    weights, stamps = tmp_path / name, []
    for _ in range(2):
        with weights.open("wb") as file:
            file.truncate(140 * 10**9)  # takes no room, and minutes to hash
        os.utime(weights, (0, 0))
        stamps.append(checkpoints.folder_stamp(tmp_path))
        time.sleep(0.02)
    (tmp_path / "probe.json").write_text("{}")
    assert stamps[0] != stamps[1] == checkpoints.folder_stamp(tmp_path)
    weights.unlink()


def test_a_word_too_many_is_refused_rather_than_replacing_the_first():
    with pytest.raises(Exception, match="unexpected extra argument") as caught:
        qkscore("cues", "--items", "a", "b", "--sets", "a.b", "--task", "logic", "--out", "c")
    assert caught.value.exit_code == 2


def test_grading_keeps_to_the_cores_that_it_is_given(monkeypatch):
    pool = Mock(wraps=workers.ProcessPool)
    monkeypatch.setattr(workers, "ProcessPool", pool)
    monkeypatch.setattr(workers, "_INPUTS_PER_WORKER", 1)
    solutions = [rf"\boxed{{2^{n}}}" for n in range(4)]
    write_jsonl(Path("in.jsonl"), [{"problem": "2 + 2?", "answer": "4", "solutions": solutions}])
    qkscore("grade", "--items", "in.jsonl", "--out", "out.jsonl", "--cores", 3)
    assert pool.call_args.args == (3,)
