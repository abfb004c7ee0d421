"""Long jobs compile the model's layers, and must give what a plain pass does."""

import numpy as np
import pytest
import torch

from parity import item_set
from qkscore import extract
from qkscore.models import fusion
from qkscore.models.ablation import ablate
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model
from qkscore.models.scoring import Scorer
from tiny import ITEMS, Plain, assert_matches

SETS = [item_set(task) for task in ITEMS]


@pytest.fixture
def graphs(monkeypatch):
    """Makes every job a long one, and counts the graphs that are compiled."""
    monkeypatch.setattr(fusion, "REPAYING_WORK", {"cpu": 0, "cuda": 0})
    fusion.compiled.cache_clear()
    torch.compiler.reset()
    counts = torch._dynamo.utils.counters
    counts.clear()
    return lambda: counts["stats"]["unique_graphs"]


def check(folder, tap, device, store):
    model = Model(Checkpoint.resolve(folder), tap=tap, device=device)
    for budget in (150, 4096):
        results = Scorer(model, budget, store / str(budget))(SETS)
        for scores, (task, rows) in zip(results, ITEMS.items(), strict=True):
            assert_matches(scores, Plain(folder, tap), task, rows)
    return model


@pytest.mark.parametrize("name", ["qwen3", "gemma2", "phi3", "gpt2", "gpt_neox"])
def test_each_architecture_is_traced_once_for_all_its_layers(
    checkpoint, tmp_path, monkeypatch, graphs, name
):
    """Without generating code, which is slow and is the next test's concern."""
    real = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda f, options, **given: real(f, backend="aot_eager", **given)
    )
    check(checkpoint(name), "normed" if name == "qwen3" else "projection", "cpu", tmp_path)
    assert graphs() == 3  # a layer, and the output with token statistics and without


def test_compiled_layers_equal_a_plain_pass(checkpoint, tmp_path, monkeypatch, graphs, device):
    model = check(checkpoint(), "projection", device, tmp_path)
    (compiled,) = ablate(model, SETS[0], [[(0, 1), (1, 3)]], store=tmp_path / "a")
    monkeypatch.setattr(fusion, "REPAYING_WORK", {})
    (eager,) = ablate(model, SETS[0], [[(0, 1), (1, 3)]], store=tmp_path / "b")
    np.testing.assert_allclose(compiled.logprob, eager.logprob, atol=1e-3)
    assert graphs() == 3


@pytest.mark.slow_paths
def test_without_a_compiler_a_long_job_goes_on(checkpoint, tmp_path, graphs, caplog):
    missing = {"cpp.cxx": (str(tmp_path / "g++"),), "force_disable_caches": True}
    with torch._inductor.config.patch(missing):
        check(checkpoint("llama2"), "projection", "cpu", tmp_path)
    assert caplog.text.count("without compiling") == 2  # the layer and the output, not retried


def test_a_resumed_job_decides_as_the_whole_one_did(checkpoint, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(Model, "repays_compiling", lambda _, tokens: asked.append(tokens))
    extract(checkpoint(), "logic", ITEMS["logic"][:3])
    asked.clear()
    extract(checkpoint(), "logic", ITEMS["logic"])
    extract(checkpoint(), "logic", ITEMS["logic"], store=tmp_path / "empty")
    assert asked[0] == asked[1] > 0
