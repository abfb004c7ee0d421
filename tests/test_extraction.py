"""The packed pass against a plain one, for every architecture and task."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import tiny
from parity import item_set
from qkscore import QKScoreError, extract
from qkscore.models.ablation import ablate
from qkscore.models.checkpoints import Checkpoint
from qkscore.models.heads import dot_products
from qkscore.models.loading import Model
from qkscore.models.packing import Tree, batches
from qkscore.models.reading import Wanted
from qkscore.models.scoring import Scorer
from tiny import FROM_A_PASS, ITEMS, Plain, assert_matches

TAPPED = [(name, "projection") for name in tiny.CONFIGS]
TAPPED += [(name, "normed") for name in ("qwen3", "gemma3", "olmo2")]


@pytest.mark.parametrize(("name", "tap"), TAPPED)
def test_equals_a_plain_pass_in_any_order_at_any_budget(checkpoint, tmp_path, name, tap, device):
    plain = Plain(checkpoint(name), tap)
    model = Model(Checkpoint.resolve(checkpoint(name)), tap=tap, device=device)
    for budget in (19, 150, 4096):
        items = {
            task: random.Random(budget).sample(rows, len(rows)) for task, rows in ITEMS.items()
        }
        scorer = Scorer(model, budget, tmp_path / str(budget))
        results = scorer([item_set(task, rows, None, FROM_A_PASS) for task, rows in items.items()])
        for scores, (task, rows) in zip(results, items.items(), strict=True):
            assert_matches(scores, plain, task, rows)


@pytest.mark.parametrize(
    ("name", "tap"),
    [
        (n, "normed" if n in ("qwen3", "gemma3", "olmo2") else "projection")
        for n in tiny.CONFIGS
        if "long" not in n
    ],
)
def test_tapped_vectors_rebuild_the_models_own_attention(checkpoint, name, tap):
    """Rotation cancels between equal positions, so with all at zero, q·k is the logit."""
    network = Plain(checkpoint(name)).network
    layer = Model(Checkpoint.resolve(checkpoint(name)), tap=tap, device="cpu").heads.layers[1]
    vectors = {}
    for side, (point,) in zip("qk", (layer.query, layer.key), strict=True):
        network.get_submodule(point.module).register_forward_hook(
            lambda _, __, out, side=side, point=point: vectors.update(
                {side: point.view(out).flatten(1, 2)}
            )
        )
    with torch.no_grad():
        output = network(
            torch.tensor([[5, 80, 17]]),
            attention_mask=torch.ones(1, 3),
            position_ids=torch.zeros(1, 3, dtype=torch.long),
            output_attentions=True,
        )
    config = network.config
    logits = dot_products(vectors["q"][[2, 2, 2]], vectors["k"]).T
    logits *= getattr(config, "query_pre_attn_scalar", layer.width) ** -0.5
    if cap := getattr(config, "attn_logit_softcapping", None):
        logits = (logits / cap).tanh() * cap
    torch.testing.assert_close(logits.softmax(-1), output.attentions[1][0, :, 2])


def test_a_long_reasoning_chain(checkpoint, device):
    items = [ITEMS["choice"][0] | {"reasoning": "Oak burns; iron rusts. " * 70 + "So."}]
    scores = extract(checkpoint(), "choice", items, prompt="reasoning", budget=500, device=device)
    assert_matches(scores, Plain(checkpoint()), "choice", items)


def test_query_heads_pair_with_their_key_head():
    keys = torch.tensor([[[10.0], [20.0]]])
    assert dot_products(torch.ones(1, 6, 1), keys).tolist() == [[10, 10, 10, 20, 20, 20]]


def test_half_precision_vectors_are_multiplied_in_float32():
    vector = torch.full((1, 1, 128), 30, dtype=torch.float16)
    assert dot_products(vector, vector).item() == 115200


def test_a_pass_cut_short_gives_the_same_lower_layers_and_runs_no_other(checkpoint):
    model = Model(Checkpoint.resolve(checkpoint("gemma2")))
    (whole,) = Scorer(model)([item_set("logic")])
    model.network.blocks[2].register_forward_pre_hook(lambda *_: pytest.fail("it ran"))
    (short,) = Scorer(model).extractor(Wanted(("qk",), 2))([item_set("logic")])
    np.testing.assert_allclose(short.qk, whole.qk[:, :2], atol=1e-4)


@pytest.mark.parametrize("name", ["llama", "gpt2", "gpt_neox"])
def test_ablation_equals_zeroed_weights_and_leaves_the_model_unchanged(checkpoint, name, device):
    model = Model(Checkpoint.resolve(checkpoint(name)), device=device)
    heads = [(0, 1), (2, 3), (2, 0)]
    ablated, after = (s.logprob for s in ablate(model, item_set("logic"), [heads, []]))
    plain = Plain(checkpoint(name))

    def baseline():
        return [plain.score("logic", item)[1] for item in ITEMS["logic"]]

    np.testing.assert_allclose(after, baseline(), atol=1e-3)
    for head in heads:
        plain.silence(*head)
    np.testing.assert_allclose(ablated, baseline(), atol=1e-3)
    assert np.abs(ablated - after).max() > 0.05


def test_options_are_stripped_and_kept_on_one_line(checkpoint):
    items = [
        {"question": "Q", "options": options}
        for options in (["iron", " zinc", "a\nb"], ["iron", "zinc", "a b"])
    ]
    scores = extract(checkpoint(), "choice", items)
    np.testing.assert_array_equal(scores.qk[0], scores.qk[1])


def test_running_out_of_memory_lowers_the_budget_and_goes_on(checkpoint, monkeypatch):
    model = Model(Checkpoint.resolve(checkpoint()))
    run = model.network.hidden_states

    def small_device(tokens, *rest):
        if len(tokens) > 40 and "the packed pass" in model.self_check.faults:
            raise torch.OutOfMemoryError
        return run(tokens, *rest)

    monkeypatch.setattr(model.network, "hidden_states", small_device)
    (scores,) = Scorer(model, 1024)([item_set("logic")])
    assert_matches(scores, Plain(checkpoint()), "logic", ITEMS["logic"])


def test_an_overlong_prompt_is_refused_before_any_weights_are_loaded(checkpoint, monkeypatch):
    monkeypatch.setattr(Model, "_load_weights", lambda _: pytest.fail("it loaded them"))
    items = [*ITEMS["logic"], {"id": "big", "context": "x y " * 2000, "statement": "s"}]
    with pytest.raises(QKScoreError, match=r"item 5: .*'big' has [\d,]+ tokens.*2,048"):
        extract(checkpoint(), "logic", items)


@pytest.mark.slow_paths
def test_a_score_that_is_not_finite_is_an_error(tmp_path):
    folder = tiny.save_model(tmp_path / "m")
    network = Plain(folder).network
    network.model.layers[0].self_attn.q_proj.weight.data *= 1e6
    network.save_pretrained(folder)
    with pytest.raises(QKScoreError, match="not finite in float16"):
        extract(folder, "logic", ITEMS["logic"], dtype="float16")


sequences = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=12)


@given(sequences)
@settings(derandomize=True)
def test_a_tree_holds_each_prefix_once(lists):
    tree = Tree.of([np.array(tokens, np.int32) for tokens in lists])
    assert len(tree) == len({tuple(s[:n]) for s in lists for n in range(1, len(s) + 1)})
    for tokens, path in zip(lists, tree.paths, strict=True):
        assert tree.tokens[path].tolist() == tokens
        assert tree.positions[path].tolist() == list(range(len(tokens)))
        assert tree.ancestors(path[-1]).tolist() == path[:-1].tolist()


@given(sequences, st.integers(1, 20))
@settings(derandomize=True)
def test_batches_cover_all_items_and_are_formed_alike_on_resuming(lists, budget):
    items = [[np.array(tokens, np.int32)] for tokens in lists]
    first, *rest = batches(items, budget)
    assert sorted(sum(rest, first)) == list(range(len(items)))
    left = [index for index in range(len(items)) if index not in first]
    resumed = batches([items[index] for index in left], budget)
    assert [[left[index] for index in batch] for batch in resumed] == rest
