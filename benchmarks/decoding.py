"""Generation of replies whose lengths are fixed beforehand, against the hardware's limits.

On a GPU the sizes are whole. On a processor, counts and lengths are an eighth of them.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from bench import Bench, Row
from qkscore.generation import Sampling
from qkscore.generation.decoders import fastest_decoder
from qkscore.generation.local import MAX_SLOTS
from qkscore.generation.replies import Reply
from qkscore.generation.sampling import next_tokens
from timing import copy_rate, race

SAMPLES = 8


class Timed(NamedTuple):
    seconds: float
    tokens: int
    steps: int
    keys: int  # read over all steps, a prompt's once for its samples


def even(bench: Bench) -> Iterator[Row]:
    """250 requests of 1,000 tokens in and out, greedily."""
    count, length = _sized(bench, 250), _sized(bench, 1000)
    timed = _decode(bench, length, np.full((count, 1), length), Sampling(length))
    yield _row(bench, f"{count} requests of {length} tokens in and out", timed)


def uneven(bench: Bench) -> Iterator[Row]:
    """Lengths as reasoning models write them, and then even ones that read as many keys."""
    prompts = max(1, round(_sized(bench, 64) * bench.scale))
    prompt, median = _sized(bench, 200), _sized(bench, 700)
    drawn = np.random.default_rng(bench.seed).lognormal(np.log(median), 0.8, (prompts, SAMPLES))
    lengths = drawn.clip(_sized(bench, 50), _sized(bench, 3000)).astype(int)
    sampling = Sampling(int(lengths.max()), 0.7, 0.9)
    timed = _decode(bench, prompt, lengths, sampling)
    # Each of n replies of length L reads L²/2 keys of its own, and its share of the prompt's.
    share = prompt / SAMPLES
    length = round(np.sqrt(share**2 + 2 * timed.keys / lengths.size) - share)
    level = _decode(bench, prompt, np.full_like(lengths, length), sampling)
    yield _row(bench, "Uneven lengths", timed) | {"time over even": timed.seconds / level.seconds}
    yield _row(bench, f"Even lengths of {length}", level)


def _sized(bench: Bench, size: int) -> int:
    return size // 8 if bench.model.device == "cpu" else size


def _decode(bench: Bench, prompt: int, lengths: np.ndarray, sampling: Sampling) -> Timed:
    """`lengths` is prompts × samples. The self-check comes before the clock starts."""
    model, rng = bench.model, np.random.default_rng(bench.seed)
    prompts = rng.integers(1, model.heads.vocabulary, (len(lengths), prompt), np.int32)
    replies = [Reply(p, int(n)) for p, row in zip(prompts, lengths, strict=True) for n in row]
    decode, steps = fastest_decoder(model), 0

    def choose(logits: Tensor, active: Sequence[Reply]) -> list[int]:
        nonlocal steps
        steps += 1
        return next_tokens(logits, sampling, [rng] * len(active))

    slots = min(len(replies), MAX_SLOTS[model.network.device.type])
    seconds, _ = race({"": lambda: list(decode(replies, choose, slots))}, 1)[""]
    keys = prompt * lengths.max(1).sum() + (lengths**2).sum() // 2
    return Timed(seconds, int(lengths.sum()), steps, int(keys))


def _row(bench: Bench, work: str, timed: Timed) -> Row:
    """The limit is the time to read the weights once a step, and each key and value as needed."""
    plain, heads = bench.plain, bench.model.heads
    weights = sum(
        p.numel() for part in (plain.model.layers, plain.lm_head) for p in part.parameters()
    )
    per_key = sum(layer.key_heads * (layer.width + layer.value_width) for layer in heads.layers)
    read = (timed.steps * weights + timed.keys * per_key) * plain.dtype.itemsize
    return {
        "work": work,
        "tokens/s": timed.tokens / timed.seconds,
        "seconds": timed.seconds,
        "share of bandwidth, %": 100 * read / timed.seconds / copy_rate(bench.model.device),
    }
