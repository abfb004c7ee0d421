"""Generation with vLLM, which is started for the job, given token ids and asked for token ids.

Every flag and field here is as in the version that envs/vllm.yaml pins.
"""

import json
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from qkscore.errors import QKScoreError
from qkscore.files import read_json
from qkscore.generation import Generation, Request, Sampling, seed_of
from qkscore.generation.client import Client
from qkscore.generation.local import LocalBackend
from qkscore.generation.process import LOOPBACK, free_port, serving
from qkscore.models.devices import visible_gpus
from qkscore.models.survey import rope_settings

CONCURRENCY = 256
RETRIES = 3
START_SECONDS = 3600  # to read a large checkpoint from a shared disk, and compile it
LENGTH_STEP = 4096  # vLLM compiles anew for each longest length, so jobs share a few
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
BASE, TUNED = "base", "tuned"  # the model's names on the server
VARIABLES = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_USE_RUST_FRONTEND": "0",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",  # it needs a CUDA compiler, and takes no seeds
    "VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1",  # our own limit holds, which counts YaRN's factor
}


class VllmBackend(LocalBackend):
    """Prompts, limits and stored generations are the in-process ones. No weights load here."""

    @property
    def further_settings(self) -> dict[str, object]:
        return super().further_settings | {"engine": "vllm"}

    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        if not shutil.which("vllm"):
            raise QKScoreError(
                "vLLM is not installed: run the workflow with --use-conda, "
                "or take `engine: vllm` out of the model's entry"
            )
        # The tokenizer is not for threads, so all prompts are made first.
        bodies = {request: self._body(request, sampling) for request in requests}
        longest = max(len(body["prompt"]) + body["max_tokens"] for body in bodies.values())
        # Other users of the node can reach the port, and other jobs may have taken it.
        port, key = free_port(), secrets.token_hex(16)
        url, variables = f"http://{LOOPBACK}:{port}/v1", VARIABLES | {"VLLM_API_KEY": key}
        # A reply may wait its turn for hours, so only the job's own time limit ends the wait.
        client = Client(url, key, RETRIES, timeout=None, own=True)
        with closing(client), self.model.checkpoint.base_weights() as folder:
            command = self._command(folder, port, longest)
            with serving(command, variables, url, client.answers, START_SECONDS):
                yield from client.each(partial(self._ask, client, bodies), requests, CONCURRENCY)

    def _ask(self, client: Client, bodies: dict[Request, Any], request: Request) -> Generation:
        choice, truncated, _ = client.complete("/completions", bodies[request])
        if choice["prompt_token_ids"] != bodies[request]["prompt"]:
            raise QKScoreError("vLLM read other tokens than it was given")
        tokens, stops = choice["token_ids"], bodies[request]["stop_token_ids"]
        ends = [place + 1 for place, token in enumerate(tokens) if token in stops]
        if ends != ([] if truncated else [len(tokens)]):
            raise QKScoreError("vLLM did not stop at the model's first end token")
        text = self.model.encoder.text(tokens if truncated else tokens[:-1], request.chat)
        return Generation(text, truncated, len(tokens))

    def _body(self, request: Request, sampling: Sampling) -> dict[str, Any]:
        return {
            "model": self._served,
            "prompt": self.prompt(request),
            "max_tokens": self._limit(request, sampling),
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": seed_of(request, sampling) if sampling.temperature else None,
            "stop_token_ids": sorted(self.model.stop_tokens),
            "ignore_eos": True,  # those of its own tokenizer; ours still stop it
            "return_token_ids": True,
        }

    @cached_property
    def _served(self) -> str:
        return TUNED if self.model.checkpoint.adapter else BASE

    def _command(self, folder: Path, port: int, longest: int) -> list[str]:
        model, adapter = self.model, self.model.checkpoint.adapter
        options = {
            "--host": LOOPBACK,
            "--port": port,
            "--served-model-name": BASE,
            "--config-format": "hf",
            "--load-format": "safetensors",
            "--dtype": model.dtype,
            "--generation-config": "vllm",  # none of the checkpoint's sampling settings
            "--max-model-len": self._length_for(longest),
            "--tensor-parallel-size": tensor_parallel_size(
                model.config.get_text_config(), len(visible_gpus())
            ),
        }
        words = [str(word) for pair in options.items() for word in pair]
        tuning = _adapter_options(adapter) if adapter else []
        return ["vllm", "serve", str(folder), *words, "--disable-uvicorn-access-log", *tuning]

    def _length_for(self, longest: int) -> int:
        limit = self.model.context_length
        for rope in rope_settings(self.model.config.get_text_config(), "longrope"):
            limit = min(limit, rope["original_max_position_embeddings"])
            if longest > limit:
                raise QKScoreError(
                    f"a prompt and its reply may pass {limit:,} tokens, and vLLM would then use "
                    "LongRoPE's long rotation for short texts too; lower `max_tokens`, "
                    "or take `engine: vllm` out of the model's entry"
                )
        return min(longest + -longest % LENGTH_STEP, limit)


def tensor_parallel_size(config: Any, gpus: int) -> int:
    """The most of these GPUs among which the heads can be shared out evenly."""
    heads = config.num_attention_heads
    keys = getattr(config, "num_key_value_heads", None) or heads
    even = (n for n in range(1, gpus + 1) if heads % n == 0 and max(keys, n) % min(keys, n) == 0)
    return max(even, default=1)


def _adapter_options(folder: Path) -> list[str]:
    config = read_json(folder / "adapter_config.json")
    # vLLM itself refuses DoRA, biases and whole modules, but would pass over these.
    passed_over = ("alora_invocation_tokens", "layer_replication", "trainable_token_indices")
    rank = max([config.get("r", 0), *(config.get("rank_pattern") or {}).values()])
    if config["peft_type"] != "LORA" or any(map(config.get, passed_over)) or rank > LORA_RANKS[-1]:
        raise QKScoreError(
            f"{folder}: vLLM takes only plain LoRA adapters of rank {LORA_RANKS[-1]} or less; "
            "merge this one into its weights, or take `engine: vllm` out of the model's entry"
        )
    room = next(size for size in LORA_RANKS if size >= rank)
    module = json.dumps({"name": TUNED, "path": str(folder)})
    return ["--enable-lora", "--max-lora-rank", str(room), "--lora-modules", module]
