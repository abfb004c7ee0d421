"""Generation with vLLM, against a mock of it, and the studies that use it."""

import json
import os
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
import transformers

import tiny
from qkscore import QKScoreError
from qkscore.files import PROJECT, read_yaml, write_json
from qkscore.generation import Request, Sampling
from qkscore.generation.backends import open_generator
from qkscore.generation.vllm import tensor_parallel_size
from qkscore.study.checks import checked_study

REQUESTS = [Request(f"Polly is {n}", chat=n % 2 == 0) for n in range(4)]


@pytest.fixture
def vllm(tmp_path, monkeypatch):
    """Puts the mock on the path. `script` sets its replies, and `log` reads what it was given."""
    home, mock = tmp_path / "vllm", Path(__file__).with_name("mock_vllm.py")
    home.mkdir()
    (home / "vllm").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(mock)])} "$@"\n')
    (home / "vllm").chmod(0o755)
    (home / "log.jsonl").touch()
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MOCK_VLLM", str(home))
    return SimpleNamespace(
        script=lambda *pairs: write_json(home / "script.json", pairs),
        log=lambda: [json.loads(line) for line in (home / "log.jsonl").read_text().splitlines()],
    )


def generator(folder, store=None, **entry):
    model = {"name": "m", "checkpoint": folder, "dtype": "float32", "engine": "vllm"}
    return open_generator(model | entry, store)


def test_vllm_gives_the_text_that_the_model_writes_in_process(vllm, tmp_path):
    folder = tiny.save_model(tmp_path / "m")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    script = []
    for prompt in map(generator(folder).backend.prompt, REQUESTS):
        tokens = list(prompt)
        for _ in range(8):
            tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
        script.append((prompt, tokens[len(prompt) :]))
    vllm.script(*script)
    # Its end tokens are an ordinary one, and one that the model does not have.
    ends = [script[0][1][3], 10**6]
    write_json(folder / "generation_config.json", {"eos_token_id": ends, "repetition_penalty": 2})

    write, local = generator(folder), generator(folder, tmp_path / "other", engine="builtin")
    served = write(REQUESTS, Sampling(6))
    assert served == local(REQUESTS, Sampling(6))
    assert {generation.truncated for generation in served} == {True, False}
    start, first, *_ = vllm.log()
    assert set(first["body"]["stop_token_ids"]) == local.backend.model.stop_tokens
    assert (start["generation_config"], start["dtype"]) == ("vllm", "float32")
    assert (start["VLLM_NO_USAGE_STATS"], len(start["VLLM_API_KEY"])) == ("1", 32)
    assert not psutil.pid_exists(start["pid"])
    assert "network" not in vars(write.backend.model)
    assert write.record(Sampling(6))["engine"] == "vllm"

    # What either has stored serves the other, and vLLM is not even started.
    assert generator(folder, tmp_path / "other")(REQUESTS, Sampling(6)) == served
    assert len(vllm.log()) == 1 + len(REQUESTS)


def test_samples_have_their_own_seeds_and_end_within_the_context(vllm, checkpoint, monkeypatch):
    monkeypatch.setattr("qkscore.generation.vllm.visible_gpus", lambda: ["0", "1", "2"])
    vllm.script((None, [50] * 3000))
    write, samples = generator(checkpoint()), [Request("Polly", True, n) for n in range(3)]
    generations = write(samples, Sampling(32768, 0.7, 0.9))
    room = 2048 - 64 - len(write.backend.prompt(samples[0]))
    assert {generation[1:] for generation in generations} == {(True, room)}
    start, *asked = vllm.log()
    assert (start["max_model_len"], start["tensor_parallel_size"]) == (2048, 2)
    assert len({entry["body"]["seed"] for entry in asked}) == 3
    assert {(e["body"]["temperature"], e["body"]["top_p"]) for e in asked} == {(0.7, 0.9)}


@pytest.mark.parametrize(
    ("heads", "keys", "gpus", "size"),
    [(64, 8, 2, 2), (64, 8, 3, 2), (28, 4, 8, 4), (12, 2, 4, 4), (12, 2, 3, 2), (9, 3, 0, 1)],
)
def test_the_heads_are_shared_evenly_among_the_jobs_gpus(heads, keys, gpus, size):
    config = SimpleNamespace(num_attention_heads=heads, num_key_value_heads=keys)
    assert tensor_parallel_size(config, gpus) == size


@pytest.mark.parametrize("place", ["m", "alone"])
def test_an_adapter_is_served_or_refused(vllm, tmp_path, place):
    folder, adapter = tiny.save_model(tmp_path / "m"), tmp_path / place
    config = {"peft_type": "LORA", "r": 24, "base_model_name_or_path": str(folder)}
    write_json(adapter / "adapter_config.json", config)
    (adapter / "adapter_model.safetensors").touch()
    vllm.script((None, [50, 51]))
    generator(adapter)(REQUESTS[:1], Sampling(2))
    start, asked = vllm.log()
    assert start["lora_modules"] == [{"name": asked["body"]["model"], "path": str(adapter)}]
    assert asked["body"]["model"] not in start["served_model_name"]

    write_json(adapter / "adapter_config.json", config | {"layer_replication": [[0, 2]]})
    with pytest.raises(QKScoreError, match="only plain LoRA"):
        generator(adapter)(REQUESTS[:1], Sampling(2))
    server = {"command": ["serve", "{folder}", "{port}"]}
    entry = {"name": "m", "checkpoint": adapter, "server": server}
    with pytest.raises(QKScoreError, match="has an adapter"):
        open_generator(entry)


def test_longrope_is_served_only_below_its_switch(vllm, checkpoint):
    vllm.script((None, [50, 51]))
    write = generator(checkpoint("phi3_long"))
    write(REQUESTS[1:2], Sampling(2))
    rope = write.backend.model.config.rope_parameters
    assert vllm.log()[0]["max_model_len"] == rope["original_max_position_embeddings"]
    with pytest.raises(QKScoreError, match="LongRoPE"):
        write(REQUESTS[1:2], Sampling(1000))


@pytest.mark.parametrize(("tokens", "truncated"), [([50, 51], False), ([7, 50], True), ([], False)])
def test_a_reply_that_ends_elsewhere_than_at_an_end_token_is_refused(checkpoint, tokens, truncated):
    choice = {"prompt_token_ids": [1], "token_ids": tokens}
    client = SimpleNamespace(complete=lambda *_: (choice, truncated, 0))
    bodies = {REQUESTS[0]: {"prompt": [1], "stop_token_ids": [7]}}
    with pytest.raises(QKScoreError, match="first end token"):
        generator(checkpoint()).backend._ask(client, bodies, REQUESTS[0])


def test_a_job_without_vllm_says_where_to_get_it(checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(QKScoreError, match="--use-conda"):
        generator(checkpoint())(REQUESTS, Sampling(2))


@pytest.mark.parametrize(
    ("entry", "message"),
    [({"gpus": 0}, "needs a GPU"), ({"server": {"command": ["serve"]}}, "not both")],
)
def test_an_engine_that_cannot_be_used_is_refused(entry, message):
    models = [{"id": "m", "engine": "vllm"} | entry]
    with pytest.raises(QKScoreError, match=message):
        checked_study({"study": "s", "models": models, "datasets": {"gsm8k": {}}})


@pytest.mark.parametrize("name", ["paper", "rehearsal"])
def test_the_cluster_studies_generate_with_vllm_on_one_node(name):
    study = checked_study(read_yaml(PROJECT / f"config/{name}.yaml"))
    assert all(model.generator["engine"] == "vllm" for model in study.models.values())
    assert any("judge" in dataset.entry for dataset in study.datasets.values())
    assert "nodes=1" in read_yaml(PROJECT / "profiles/slurm/config.yaml")["default-resources"]
