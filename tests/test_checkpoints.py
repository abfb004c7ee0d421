"""Checkpoints as they are published, and as they go wrong."""

import copy
import json
import shutil
from types import SimpleNamespace

import numpy as np
import peft
import pytest
import torch
import transformers
from huggingface_hub.errors import EntryNotFoundError
from safetensors.torch import load_file, save_file
from tokenizers import AddedToken, processors
from typer.testing import CliRunner

import tiny
from qkscore import QKScoreError, extract
from qkscore.cli import app
from qkscore.generation import Generator, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.models.checkpoints import Checkpoint, folder_stamp
from qkscore.models.loading import Model
from tiny import ITEMS, Plain, assert_matches

LOGIC = ITEMS["logic"][:2]


@pytest.fixture
def folder(checkpoint, tmp_path):
    return shutil.copytree(checkpoint(), tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def model_in(folder):
    return Model(Checkpoint.resolve(folder))


def with_tokenizer(folder, change):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    change(tokenizer)
    tokenizer.save_pretrained(folder)


def test_a_bos_that_only_the_tokenizers_config_asks_for_is_there_once(folder):
    expected = extract(folder, "logic", LOGIC)
    edit(folder / "tokenizer.json", post_processor=None)
    assert model_in(folder).encoder.bos is None
    edit(folder / "tokenizer_config.json", add_bos_token=True)
    np.testing.assert_array_equal(extract(folder, "logic", LOGIC).qk, expected.qk)
    assert model_in(folder).encoder.prompt("Hi.", chat=True).tolist().count(0) == 1

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, use_kernels=False)
    loaded = extract(
        model, "logic", LOGIC, tokenizer=transformers.AutoTokenizer.from_pretrained(folder)
    )
    np.testing.assert_allclose(loaded.qk, expected.qk, atol=1e-3)


def test_a_byte_level_tokenizer_declared_as_llamas_gives_the_text(folder):
    expected = model_in(folder).encoder.prompt("Who are you?", chat=False)
    edit(folder / "tokenizer_config.json", tokenizer_class="LlamaTokenizerFast")
    assert model_in(folder).encoder.prompt("Who are you?", chat=False).tolist() == expected.tolist()


def test_a_tokenizer_that_cannot_round_trip_is_refused(folder):
    drop_spaces = {"type": "Replace", "pattern": {"String": " "}, "content": ""}
    edit(folder / "tokenizer.json", normalizer=drop_spaces)
    with pytest.raises(QKScoreError, match="Whoareyou"):
        extract(folder, "logic", LOGIC)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        (["<think>"], ["</think>"]),
        (["[THINK]"], ["[/THINK]"]),
        (["<|channel>", "thought"], ["<channel|>"]),
    ],
)
def test_thinking_tags_are_kept_though_they_are_special_tokens(tmp_path, opening, closing):
    folder = tiny.save_model(tmp_path / "m", vocab_size=410)
    tags = [AddedToken(tag, special=True) for tag in (opening[0], closing[0])]
    with_tokenizer(folder, lambda tokenizer: tokenizer.add_tokens(tags, special_tokens=True))
    encoder = model_in(folder).encoder
    text = "".join([*opening, "Is it A?", *closing, "B<|im_start|>"])
    tokens = Plain(folder).tokenizer(text, add_special_tokens=False)["input_ids"]
    assert encoder.text(tokens) == "<think>Is it A?</think>B"
    if closing == ["</think>"]:  # reasoning is scored with the tokens that the model wrote
        assert encoder.plain(["<think>Is it A?</think>"])[0].tokens[[1, -1]].tolist() == [400, 401]


def test_an_appended_end_token_is_not_in_a_prompt(folder):
    expected = model_in(folder).encoder.prompt("Think.\n", chat=False).tolist()

    def append(tokenizer):
        tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
            single="<s> $A <|im_end|>", special_tokens=[("<s>", 0), ("<|im_end|>", 1)]
        )

    with_tokenizer(folder, append)
    assert Plain(folder).tokenizer("Think.\n")["input_ids"] == [*expected, 1]
    assert LocalBackend(model_in(folder)).prompt(Request("Think.\n", False)) == expected


def test_a_chat_template_gets_a_fixed_date(folder):
    (folder / "chat_template.jinja").write_text("{{ strftime_now('%d %B %Y') }}" + tiny.CHAT)
    encoder = model_in(folder).encoder
    assert encoder.text(encoder.prompt("Hi.", chat=True).tolist()).startswith("26 July 2024")


def test_a_template_that_trims_is_followed_also_from_the_processors_file(folder):
    (folder / "chat_template.jinja").unlink()
    template = tiny.CHAT.replace("m.content", "m.content | trim")
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    turn = [{"role": "user", "content": "  Solve it.\n"}]
    expected = tiny.make_tokenizer().apply_chat_template(
        turn, chat_template=template, add_generation_prompt=True
    )
    tokens = model_in(folder).encoder.prompt(turn[0]["content"], chat=True)
    assert tokens.tolist() == expected["input_ids"]


def test_the_revision_follows_weights_of_any_name(folder):
    names = dict.fromkeys(load_file(folder / "model.safetensors"), "part-1.safetensors")
    index = {"metadata": {}, "weight_map": names}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    for seed in range(2):
        tiny.save_model(folder.with_name("next"), seed=seed)
        (folder / "model.safetensors").unlink(missing_ok=True)
        shutil.copy(folder.with_name("next") / "model.safetensors", folder / "part-1.safetensors")
        assert_matches(extract(folder, "logic", LOGIC), Plain(folder), "logic", LOGIC)


def test_an_adapters_relative_base_is_never_guessed(folder, tmp_path, monkeypatch):
    adapter = folder.with_name("adapter")
    tuned(folder)[0].save_pretrained(adapter)
    edit(adapter / "adapter_config.json", base_model_name_or_path="model")
    assert Checkpoint.resolve(adapter).folder == folder
    shutil.copytree(folder, tmp_path / "elsewhere" / "model")
    monkeypatch.chdir(tmp_path / "elsewhere")
    with pytest.raises(QKScoreError, match="its base 'model' could be"):
        Checkpoint.resolve(adapter)


@pytest.mark.slow_paths
def test_an_adapter_for_the_text_model_of_a_multimodal_checkpoint(checkpoint, tmp_path):
    model, plain = tuned(checkpoint("qwen3_5"))
    model.save_pretrained(tmp_path / "adapter")
    assert_matches(extract(tmp_path / "adapter", "logic", LOGIC), plain, "logic", LOGIC)


def test_base_weights_beside_an_adapter_are_found_whatever_their_name(folder):
    tuned(folder)[0].save_pretrained(folder)
    (folder / "model.safetensors").rename(folder / "base.safetensors")
    edit(folder / "config.json", transformers_weights="base.safetensors")
    edit(folder / "adapter_config.json", base_model_name_or_path="another/model")
    assert Checkpoint.resolve(folder).folder == folder


def tuned(folder, **options):
    """A LoRA model on these weights, and a plain pass through it merged."""
    base = transformers.AutoModelForCausalLM.from_pretrained(folder, use_kernels=False)
    config = peft.LoraConfig(
        r=2, target_modules=["q_proj", "up_proj"], init_lora_weights=False, **options
    )
    model, plain = peft.get_peft_model(base, config), Plain(folder)
    plain.network = copy.deepcopy(model).merge_and_unload().eval()
    plain.network.set_attn_implementation("eager")
    return model, plain


@pytest.mark.parametrize("place", ["model", "alone"])
def test_an_adapter_gives_the_tuned_models_scores(folder, place):
    untuned = extract(folder, "logic", LOGIC)
    model, plain = tuned(folder, use_dora=place == "alone")
    model.save_pretrained(folder.with_name(place))
    scores = extract(folder.with_name(place), "logic", LOGIC)
    assert_matches(scores, plain, "logic", LOGIC)
    assert np.abs(scores.qk - untuned.qk).max() > 0.1
    assert_matches(extract(model, "logic", LOGIC, tokenizer=plain.tokenizer), plain, "logic", LOGIC)


def test_an_adapters_revision_follows_its_base(folder):
    adapter = folder.with_name("adapter")
    tuned(folder)[0].save_pretrained(adapter)
    before = Checkpoint.resolve(adapter), folder_stamp(adapter)
    tiny.save_model(folder, seed=1)
    assert Checkpoint.resolve(adapter) != before[0]
    assert folder_stamp(adapter) != before[1]
    with pytest.raises(QKScoreError, match="changed since it was pinned"):
        Checkpoint.pinned(before[0].model, before[0].revision)


def test_an_adapter_on_the_hub_is_pinned_with_its_base(folder, tmp_path, monkeypatch):
    model, plain = tuned(folder)
    model.peft_config["default"].base_model_name_or_path = "org/base"
    hub = {"org/base": folder.rename(tmp_path / "b1"), "org/adapter": tmp_path / "a1"}
    model.save_pretrained(hub["org/adapter"], save_embedding_layers=False)

    def download(name, file, revision):
        assert revision in (None, hub[name].name)
        if not (hub[name] / file).is_file():
            raise EntryNotFoundError(file)
        return hub[name] / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: None)
    scores = extract("org/adapter", "logic", LOGIC)
    assert_matches(scores, plain, "logic", LOGIC)
    assert Checkpoint.pinned("org/adapter", "a1+b1").revision == scores.meta["revision"]


@pytest.mark.parametrize(
    ("targets", "message"),
    [(["q_proj"], "would not use.*up_proj"), (["q_proj", "up_proj", "k_proj"], "lack.*k_proj")],
)
def test_an_adapter_that_does_not_fit_its_config_is_refused(folder, targets, message):
    tuned(folder)[0].save_pretrained(folder)
    edit(folder / "adapter_config.json", target_modules=targets)
    with pytest.raises(QKScoreError, match=message):
        extract(folder, "logic", LOGIC)


def test_check_shows_what_was_found(checkpoint):
    shown = CliRunner().invoke(app, ["check", "--model", str(checkpoint("lfm2"))]).stdout
    lines = dict(map(str.strip, line.split(":", 1)) for line in shown.splitlines())
    assert lines["Layers"] == "2 of 4 have attention: 1, 3"
    assert lines["Heads"] == "4 of width 8, with 2 key heads"
    assert (lines["BOS"], lines["Context length"]) == ("<s>", "2,048 tokens")
    assert "recurrent or convolutional" in lines["The packed pass"]
    assert lines["Padded batches"] == "passed"


def test_weights_that_would_go_unused_are_refused(folder):
    """As in an FP8 checkpoint whose config does not say that it is one."""
    weights, name = load_file(folder / "model.safetensors"), "model.layers.0.self_attn.q_proj"
    weights[f"{name}.weight"] = (100 * weights[f"{name}.weight"]).to(torch.float8_e4m3fn)
    save_file(weights | {f"{name}.weight_scale": torch.tensor(0.01)}, folder / "model.safetensors")
    with pytest.raises(QKScoreError, match=r"would not use, such as .*q_proj.weight_scale"):
        extract(folder, "logic", LOGIC)


def test_fp8_weights_are_read_with_their_scales(folder):
    weights, stored = load_file(folder / "model.safetensors"), {}
    for name, weight in weights.items():
        stored[name] = weight
        if name.endswith("_proj.weight"):
            stored[name] = (64 * weight).to(torch.float8_e4m3fn)
            stored[f"{name}_scale_inv"] = torch.full([n // 16 for n in weight.shape], 1 / 64)
            weights[name] = stored[name].float() / 64
    save_file(weights, folder / "model.safetensors")
    plain = Plain(folder)
    save_file(stored, folder / "model.safetensors")
    scheme = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [16, 16]}
    edit(folder / "config.json", quantization_config=scheme | {"dequantize": True})
    assert_matches(extract(folder, "logic", LOGIC, device="cpu"), plain, "logic", LOGIC)


@pytest.mark.parametrize(
    ("scheme", "package"),
    [
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "bitsandbytes"),
        ({"quant_method": "gptq", "bits": 4}, "optimum|gptqmodel"),
        ({"quant_method": "compressed-tensors"}, "compressed.tensors"),
    ],
)
def test_a_quantised_checkpoint_says_what_to_install(folder, scheme, package):
    edit(folder / "config.json", quantization_config=scheme)
    with pytest.raises(QKScoreError, match=rf"install.*({package})"):
        extract(folder, "logic", LOGIC)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda f: with_tokenizer(f, lambda t: t.add_tokens(["Polly"])),
            "'Polly'.*without resizing",
        ),
        (
            lambda f: edit(f / "config.json", vocab_size=500),
            r"\[400, 32\] in its files.*\[500, 32\]",
        ),
        (lambda f: edit(f / "config.json", num_hidden_layers=2), r"would not use.*layers\.2"),
        (lambda f: edit(f / "config.json", num_hidden_layers=4), r"lack weights.*layers\.3"),
        (lambda f: (f / "tokenizer.json").write_text("{}"), "its tokenizer cannot be loaded"),
    ],
)
def test_a_damaged_checkpoint_is_refused_with_the_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(QKScoreError, match=message):
        extract(folder, "logic", LOGIC)


def test_pickled_weights_are_never_loaded(folder):
    torch.save(Plain(folder).network.state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    with pytest.raises(QKScoreError, match="safetensors"):
        extract(folder, "logic", LOGIC)


def test_yarn_extends_the_context(tmp_path):
    rope = {"rope_type": "yarn", "rope_theta": 10000.0, "factor": 4.0}
    folder = tiny.save_model(tmp_path / "m", max_position_embeddings=128, rope_parameters=rope)
    assert model_in(folder).context_length == 512
    scores = extract(folder, "logic", ITEMS["logic"][3:])
    assert_matches(scores, Plain(folder), "logic", ITEMS["logic"][3:])


def test_a_model_that_would_be_offloaded_from_its_gpus_is_refused(folder, monkeypatch):
    def load(_, **options):
        assert options["device_map"] == "auto"
        assert options["use_kernels"] is False  # no code from the Hub
        report = dict.fromkeys(["missing_keys", "unexpected_keys", "mismatched_keys"], ())
        return SimpleNamespace(hf_device_map={"model.layers.0": 0, "lm_head": "cpu"}), report

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", load)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(QKScoreError, match="do not fit; give it more GPUs"):
        extract(folder, "logic", LOGIC, device="cuda", dtype="float32")


def test_generations_follow_the_prompts_tokens_and_the_seed_and_no_library(folder, monkeypatch):
    requests = [Request("Polly is", True, sample) for sample in range(2)]

    def generated(temperature=1.0):
        model = model_in(folder)
        model.checkpoint = Checkpoint(model.checkpoint.model, "local-the-same-weights")
        Generator("", LocalBackend(model))(requests, Sampling(4, temperature))
        return "network" in vars(model)

    assert [generated(), generated(temperature=0), generated()] == [True, True, False]
    monkeypatch.setattr(transformers, "__version__", "5.99.0")
    monkeypatch.setattr(torch, "__version__", "2.99.0")
    assert not generated()
    monkeypatch.setattr("qkscore.generation.seed_of", lambda request, _: request.sample)
    assert [generated(), generated(temperature=0)] == [True, False]
    (folder / "chat_template.jinja").write_text(f"Be brief. {tiny.CHAT}")
    assert generated()
