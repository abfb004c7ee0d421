"""Generation beside transformers' `generate` and `generate_batch`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch.nn.attention import sdpa_kernel
from transformers import ContinuousBatchingConfig, GenerationConfig

from bench import Bench, Row, ratios
from qkscore.generation import Backend, Generator, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.models.attention import FUSED_KERNELS
from qkscore.requests import request_text
from timing import race
from workloads import workload


def sampling(bench: Bench) -> Iterator[Row]:
    yield _compare(bench, "Sampling 8 solutions", *job(bench, samples=8))


def greedy(bench: Bench) -> Iterator[Row]:
    """As reasoning and judging are written: no two replies share a prompt."""
    yield _compare(bench, "Greedy, one reply each", *job(bench, samples=1))


def job(bench: Bench, samples: int) -> tuple[list[Request], Sampling]:
    """At scale 1, 32 replies of up to 256 tokens. Above it there are more, and below it shorter."""
    problems = min(256, round(32 * max(1, bench.scale))) // samples
    (items, *_), *_ = workload("Solutions, 4 each", problems / 20, bench.seed, bench.data_dir)
    prompts = [request_text("solve_step_by_step", problem=item.premise) for item in items]
    requests = [Request(prompt, True, sample) for prompt in prompts for sample in range(samples)]
    length = round(256 * min(1, bench.scale))
    return requests, Sampling(length, 0.7, 0.9, bench.seed) if samples > 1 else Sampling(length)


def write(bench: Bench, backend: Backend, requests: Sequence[Request], settings: Sampling) -> int:
    return sum(g.tokens for g in Generator("", backend, bench.empty_store())(requests, settings))


def _compare(bench: Bench, work: str, requests: list[Request], settings: Sampling) -> Row:
    ids = [bench.model.encoder.prompt(request.prompt, chat=True).tolist() for request in requests]
    width, stop = max(map(len, ids)), bench.model.encoder.tokenizer.eos_token_id
    drawn = {"do_sample": True, "temperature": 0.7, "top_p": 0.9, "top_k": 0}
    config = GenerationConfig(
        **drawn if settings.temperature else {},
        max_new_tokens=settings.max_tokens,
        eos_token_id=stop,
        pad_token_id=stop,
    )
    network, _ = bench.plain, bench.model.network  # both are loaded before the clock starts

    def generate() -> int:
        padded = torch.tensor(
            [[stop] * (width - len(row)) + row for row in ids], device=network.device
        )
        mask = torch.arange(width) >= torch.tensor([width - len(row) for row in ids])[:, None]
        with sdpa_kernel(FUSED_KERNELS):  # its default, cuDNN, is several times slower here
            written = network.generate(
                padded, attention_mask=mask.to(padded), generation_config=config
            )
        return sum(
            row.index(stop) + 1 if stop in row else len(row) for row in written[:, width:].tolist()
        )

    def generate_batch() -> int:
        blocks = len(ids) * ((width + settings.max_tokens) // 32 + 4)
        cache = ContinuousBatchingConfig(block_size=32, num_blocks=blocks, max_batch_tokens=512)
        with sdpa_kernel(FUSED_KERNELS):
            results = network.generate_batch(
                ids, config, continuous_batching_config=cache, progress_bar=False
            )
        return sum(len(result.generated_tokens) for result in results.values())

    rivals: dict[str, Callable[[], int]] = {
        "qkscore": partial(write, bench, LocalBackend(bench.model), requests, settings),
        "generate": generate,
        "generate_batch": generate_batch,
    }
    rates = {name: tokens / seconds for name, (seconds, tokens) in race(rivals, 1).items()}
    return ratios(work, "useful tokens/s", rates)
