"""One model of each layout against a plain pass. `sweep.py` tries all the others."""

import json

import numpy as np
import pytest
import torch
import transformers
from transformers.models.llama import modeling_llama

import tiny
from parity import assert_parity
from qkscore import QKScoreError, extract
from qkscore.analysis.calibration import head_name
from qkscore.models.layouts import NAMES
from tiny import ITEMS, Plain, assert_matches

PACKED = {
    "smollm3": "layers without rotation",
    "qwen3_moe": "experts",
    "cohere2": "scaled logits",
    "opt": "learned positions, and no feed-forward module",
    "gpt_oss": "attention sinks",
    "llama4": "chunks, and a multimodal wrapper",
    "gemma4": "shared keys, two head widths, and a multimodal wrapper",
    "deepseek_v3": "latent attention",
    "falcon": "one key head in a fused projection",
}
PLAIN_ROPE = {"rope_type": "default", "rope_theta": 10000.0}
WIDE_LONG_ROPE = tiny.LONG_ROPE | {"short_factor": [1.0] * 8, "long_factor": [3.0] * 8}
PLAIN = {"lfm2": "convolutions", "qwen3_5": "gated queries, and recurrent layers"}


@pytest.mark.parametrize("kind", PACKED)
def test_models_that_can_read_a_tree(checkpoint, tmp_path, kind):
    faults = assert_parity(checkpoint(kind), tmp_path).self_check.faults
    assert faults["the packed pass"] is faults["paged generation"] is None


@pytest.mark.gpu
@pytest.mark.slow_paths
@pytest.mark.parametrize("kind", [*PACKED, *PLAIN])
def test_every_layout_on_a_gpu(checkpoint, tmp_path, kind):
    faults = assert_parity(checkpoint(kind), tmp_path, "cuda").self_check.faults
    assert (faults["the packed pass"] is faults["paged generation"] is None) == (kind in PACKED)


@pytest.mark.slow_paths
@pytest.mark.parametrize("kind", PLAIN)
def test_models_that_cannot_take_the_plain_pass_and_say_so(checkpoint, tmp_path, caplog, kind):
    assert_parity(checkpoint(kind), tmp_path)
    assert "without the packed pass, as some of its layers are recurrent" in caplog.text
    scores = extract(checkpoint(kind), "logic", ITEMS["logic"][:1])
    assert (scores.meta["layers"], scores.qk.shape[1]) == ([1, 3], 2)
    assert head_name(6, scores) == "(3, 2)"


@pytest.mark.slow_paths
def test_an_unknown_attention_argument_is_never_dropped(checkpoint, monkeypatch, caplog):
    """It matters only beyond the self-check's few tokens."""
    forward, eager = modeling_llama.LlamaAttention.forward, modeling_llama.eager_attention_forward

    def with_reach(module, query, key, value, mask, reach, **options):
        places = torch.arange(key.shape[2])
        mask = mask.masked_fill(places[:, None] - places > reach, -torch.inf)
        return eager(module, query, key, value, mask, **options)

    monkeypatch.setattr(modeling_llama, "eager_attention_forward", with_reach)
    monkeypatch.setattr(
        modeling_llama.LlamaAttention, "forward", lambda *a, **k: forward(*a, **k, reach=60)
    )
    scores = extract(checkpoint(), "logic", ITEMS["logic"], device="cpu")
    assert_matches(scores, Plain(checkpoint()), "logic", ITEMS["logic"])
    assert "its attention takes reach" in caplog.text


@pytest.mark.parametrize("names", [{"key": ["v_proj"]}, {"query": ["k_proj"], "key": ["q_proj"]}])
def test_a_module_that_only_has_the_right_name_and_size_is_not_read(checkpoint, monkeypatch, names):
    for role, modules in names.items():
        monkeypatch.setitem(NAMES, role, modules)
    with pytest.raises(QKScoreError, match="not in a layout that is known"):
        extract(checkpoint("llama2"), "logic", ITEMS["logic"])


@pytest.mark.parametrize("kind", ["llama", "hunyuan_v1_dense"])
def test_the_normed_tap_needs_a_norm_before_the_rotation(tmp_path, kind):
    with pytest.raises(QKScoreError, match="no 'normed' tap"):
        extract(tiny.save_model(tmp_path / "m", kind), "logic", ITEMS["logic"], tap="normed")


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("mamba", {}, "'mamba' architecture cannot be read: no layer of it uses"),
        ("gemma3", {"use_bidirectional_attention": True}, "not causal"),
        ("diffllama", {}, "attends more than once"),
    ],
)
def test_what_cannot_be_read_is_refused(tmp_path, kind, changes, message):
    with pytest.raises(QKScoreError, match=message):
        extract(tiny.save_model(tmp_path / "m", kind, **changes), "logic", ITEMS["logic"])


@pytest.mark.slow_paths
@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("gemma3", {"rope_parameters": {tiny.FULL: WIDE_LONG_ROPE, tiny.SLIDING: PLAIN_ROPE}}),
        ("llama4_text", {"attention_chunk_size": 32, "floor_scale": 32, "attn_scale": 1.0}),
    ],
)
def test_lengths_at_which_a_model_changes_are_respected(tmp_path, kind, changes):
    assert_parity(tiny.save_model(tmp_path / "m", kind, **changes), tmp_path)


@pytest.mark.slow_paths
def test_positions_that_are_ignored_are_found_where_rounding_would_hide_them(tmp_path, caplog):
    folder = tiny.save_model(tmp_path / "m", "plbart", init_std=0.02)
    extract(folder, "logic", ITEMS["logic"][:1], dtype="bfloat16")
    assert "it ignores the positions" in caplog.text


@pytest.mark.slow_paths
def test_a_callers_hooks_see_each_prompt_whole(checkpoint):
    plain = Plain(checkpoint())

    def steer(_module, _inputs, output):
        return output + (torch.arange(output.shape[1]) >= 50)[:, None]

    plain.network.model.layers[0].register_forward_hook(steer)
    scores = extract(plain.network, "logic", ITEMS["logic"], tokenizer=plain.tokenizer)
    assert_matches(scores, plain, "logic", ITEMS["logic"])


def test_remote_code_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "homemade"}))
    with pytest.raises(QKScoreError, match="remote code"):
        extract(tmp_path, "logic", ITEMS["logic"])


def test_a_loaded_model_gives_the_same_scores_and_is_left_as_it_was(checkpoint):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        checkpoint("qwen3"), use_kernels=False
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint("qwen3"))

    def state():
        modules = [(name, type(m), m.training, set(vars(m))) for name, m in model.named_modules()]
        weights = [(w.requires_grad, w.sum().item()) for w in model.parameters()]
        settings = model.config._attn_implementation, model.generation_config.to_dict()
        return modules, weights, settings, tokenizer("<|im_end|>")["input_ids"]

    model.train()
    before = state()
    scores = extract(model, "choice", ITEMS["choice"], tokenizer=tokenizer)
    assert state() == before
    assert_matches(scores, Plain(checkpoint("qwen3")), "choice", ITEMS["choice"])

    model.model.layers[0].self_attn.q_proj.weight.data *= 2
    changed = extract(model, "choice", ITEMS["choice"], tokenizer=tokenizer)
    np.testing.assert_allclose(changed.qk[:, 0], 2 * scores.qk[:, 0], rtol=1e-5)
    assert changed.meta["revision"] != scores.meta["revision"]
    with pytest.raises(QKScoreError, match="needs its tokenizer"):
        extract(model, "choice", ITEMS["choice"])
