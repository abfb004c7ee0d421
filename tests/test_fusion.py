"""Long jobs compile the model's layers, and must give what a plain pass does."""

import numpy as np
import pytest
import torch

import tiny
from qkscore import extract, read_items
from qkscore.models import fusion
from qkscore.models.ablation import ablate
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.extraction import Extractor, ItemSet
from qkscore.models.forward import ForwardPass
from qkscore.models.loading import Model
from qkscore.prompts import Prompt
from tiny import ITEMS, Plain, assert_matches

pytestmark = pytest.mark.filterwarnings("error:going on without compiling")
SETS = [ItemSet(read_items(rows, task), Prompt.load(task)) for task, rows in ITEMS.items()]


@pytest.fixture
def graphs(monkeypatch):
    """Makes every job a long one, and counts the graphs that are compiled."""
    monkeypatch.setattr(fusion, "REPAYING_WORK", {"cpu": 0, "cuda": 0})
    fusion._compiled.cache_clear()
    torch.compiler.reset()
    counts = torch._dynamo.utils.counters
    counts.clear()
    return lambda: counts["stats"]["unique_graphs"]


def check(folder, tap, device, store):
    model = Model(Checkpoint.resolve(folder), tap=tap, device=device)
    for budget in (150, 4096):
        results = Extractor(ForwardPass(model, budget), store / str(budget))(SETS)
        for scores, (task, rows) in zip(results, ITEMS.items(), strict=True):
            assert_matches(scores, Plain(folder, tap), task, rows)
    return model


@pytest.mark.parametrize("name", tiny.CONFIGS)
def test_each_architecture_is_traced_once_for_each_kind_of_layer(
    checkpoint, tmp_path, monkeypatch, graphs, name
):
    """Without generating code, which is slow and is the next test's concern."""
    real = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda f, options, **given: real(f, backend="aot_eager", **given)
    )
    tap = "normed" if name in ("qwen3", "gemma3") else "projection"
    check(checkpoint(name), tap, "cpu", tmp_path)
    kinds = 2 if name in ("qwen2", "gemma2", "gemma3", "phi3_long") else 1  # windows or rotations
    assert graphs() == kinds + 1  # and the output


def test_compiled_layers_equal_a_plain_pass(checkpoint, tmp_path, monkeypatch, graphs, device):
    model = check(checkpoint(), "projection", device, tmp_path)
    (compiled,) = ablate(model, SETS[0], [[(0, 1), (1, 3)]], store=tmp_path / "a")
    monkeypatch.setattr(fusion, "REPAYING_WORK", {})
    (eager,) = ablate(model, SETS[0], [[(0, 1), (1, 3)]], store=tmp_path / "b")
    np.testing.assert_allclose(compiled.logprob, eager.logprob, atol=1e-3)
    assert graphs() == 2


def test_without_a_compiler_a_long_job_goes_on(checkpoint, tmp_path, graphs):
    missing = {"cpp.cxx": (str(tmp_path / "g++"),), "force_disable_caches": True}
    with torch._inductor.config.patch(missing), pytest.warns(match="without compiling") as warned:
        check(checkpoint("llama2"), "projection", "cpu", tmp_path)
    assert (
        sum("without compiling" in str(warning.message) for warning in warned) == 2
    )  # not retried


def test_a_resumed_job_decides_as_the_whole_one_did(checkpoint, monkeypatch):
    asked = []
    monkeypatch.setattr("qkscore.models.extraction.repays", lambda _, tokens: asked.append(tokens))
    for _ in range(2):
        extract(checkpoint(), "logic", ITEMS["logic"])
    assert asked[0] == asked[1] > 0
