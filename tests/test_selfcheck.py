"""A fault is planted in each fast path. It must be caught, and the results must stay right."""

import numpy as np
import pytest
import torch
from torch import nn

from parity import assert_parity
from qkscore import QKScoreError, extract
from qkscore.generation import Generator, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.generation.pages import Pages
from qkscore.models import fusion, kernels, packed, tree_attention
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.loading import Model
from qkscore.models.network import Network
from qkscore.models.packing import Tree
from tiny import ITEMS, Plain, assert_matches

pytestmark = pytest.mark.slow_paths


def crash(*_, **__):
    raise RuntimeError("planted")


def wrap(patch, owner, name, change):
    """Have `change` alter what the function returns."""
    real = getattr(owner, name)
    patch.setattr(owner, name, lambda *given, **named: change(real(*given, **named)))


def siblings_see_each_other(patch):
    def leaky(tree):
        return Tree(tree.tokens, tree.positions, np.full(len(tree), len(tree)), tree.paths)

    patch.setattr(packed, "TreeAttender", lambda tree: tree_attention.TreeAttender(leaky(tree)))


def positions_are_places_in_the_row(patch):
    real = Network.hidden_states
    patch.setattr(
        Network,
        "hidden_states",
        lambda self, tokens, _, attender: real(self, tokens, torch.arange(len(tokens)), attender),
    )


def logits_are_scaled(patch):
    real = packed.Recording
    patch.setattr(packed, "Recording", lambda *given: scaled(real(*given)))

    def scaled(recording):
        wrap(patch, recording.logits, "_reduce", lambda found: [0.75 * one for one in found])
        return recording


def heads_are_not_silenced(patch):
    real = packed.read_packed
    patch.setattr(
        "qkscore.models.forward.read_packed",
        lambda network, wanted, *rest: real(network, wanted._replace(silenced=()), *rest),
    )


def compiled_layers_are_off(patch):
    patch.setattr(fusion, "REPAYING_WORK", {"cpu": 0})
    patch.setattr(
        fusion, "compiled", lambda run: lambda *given, **named: 1.2 * run(*given, **named)
    )


def values_are_not_cached(patch):
    real = Pages.write
    patch.setattr(Pages, "write", lambda *given: real(*given[:-1], 0 * given[-1]))


FAULTS = [
    ("the packed pass", siblings_see_each_other),
    ("the packed pass", positions_are_places_in_the_row),
    ("the packed pass", logits_are_scaled),
    ("the packed pass", lambda patch: patch.setattr(tree_attention, "attend", crash)),
    ("packed ablation", heads_are_not_silenced),
    ("the compiled pass", compiled_layers_are_off),
    ("paged generation", values_are_not_cached),
]


@pytest.mark.parametrize(("path", "plant"), FAULTS)
def test_a_planted_fault_is_caught(checkpoint, tmp_path, monkeypatch, caplog, path, plant):
    plant(monkeypatch)
    assert assert_parity(checkpoint(), tmp_path).self_check.faults[path]
    assert f"going on without {path}" in caplog.text


@pytest.mark.parametrize("plant", [siblings_see_each_other, logits_are_scaled])
def test_half_precision_has_room_for_rounding_and_not_for_faults(
    checkpoint, monkeypatch, caplog, plant
):
    extract(checkpoint(), "logic", ITEMS["logic"][:1], dtype="bfloat16", device="cpu")
    assert not caplog.text
    plant(monkeypatch)
    extract(checkpoint(), "logic", ITEMS["logic"][1:], dtype="bfloat16", device="cpu")
    assert "without the packed pass" in caplog.text


def test_padding_that_shows_leaves_one_prompt_at_a_time(checkpoint, monkeypatch, caplog):
    monkeypatch.setattr(tree_attention, "attend", crash)
    real = Network.plain_hidden_states
    monkeypatch.setattr(
        Network,
        "plain_hidden_states",
        lambda self, tokens, eager: len(tokens) * real(self, tokens, eager),
    )
    scores = extract(checkpoint(), "logic", ITEMS["logic"], device="cpu")
    assert_matches(scores, Plain(checkpoint()), "logic", ITEMS["logic"])
    assert "without padded batches" in caplog.text


def test_weights_stay_as_they_are_if_packing_them_changes_a_product(monkeypatch):
    wrap(monkeypatch, kernels.PackedLinear, "forward", lambda product: product + 1)
    model = nn.Sequential(nn.Linear(8, 8))
    kernels.pack_weights(model, ["0"], torch.float32)
    assert type(model[0]) is nn.Linear


def test_a_model_whose_generate_disagrees_with_its_forward_pass_does_not_generate(checkpoint):
    """RoBERTa numbers its positions from two, and `generate` from zero."""
    backend = LocalBackend(Model(Checkpoint.resolve(checkpoint("roberta")), device="cpu"))
    with pytest.raises(QKScoreError, match="its own generate cannot be used"):
        Generator("", backend)([Request("Polly is", False)], Sampling(4))
