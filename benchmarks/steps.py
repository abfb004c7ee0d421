"""Each model-bound step beside its peers. A step yields one row of results for each workload."""

import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import ContinuousBatchingConfig, GenerationConfig

import peers
from qkscore.generation import Request, Sampling, Writer
from qkscore.generation.local import LocalBackend
from qkscore.generation.server import Server, ServerBackend
from qkscore.models.ablation import ablate
from qkscore.models.extraction import Extractor, ItemSet
from qkscore.models.forward import Reader, default_budget
from qkscore.models.loading import Model
from qkscore.models.packing import Tree
from qkscore.prompts import request_text
from timing import matmul_rate, race
from workloads import WORKLOADS, workload

Row = dict[str, Any]


@dataclass
class Bench:
    model: Model
    scratch: Path
    scale: float
    rounds: int
    seed: int
    data_dir: Path | None
    rivals: Sequence[str]
    singly: bool
    gguf: Path | None

    @cached_property
    def plain(self) -> Any:
        return peers.load(self.model.folder, self.model.dtype, self.model.device)

    def sets(self, name: str, share: float = 1) -> list[ItemSet]:
        return workload(name, self.scale * share, self.seed, self.data_dir)

    def empty_store(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def extract(self, sets: Sequence[ItemSet], model: Model | None = None) -> np.ndarray:
        results = Extractor(Reader(model or self.model), self.empty_store())(sets)
        return np.concatenate(
            [np.moveaxis(s.qk, 3, 1)[s.present].reshape(s.present.sum(), -1) for s in results]
        )

    def peer(
        self,
        forward: peers.Forward,
        sets: Sequence[ItemSet],
        budget: int | None = None,
        qk: bool = True,
    ) -> np.ndarray:
        budget = budget or default_budget(self.model)
        return peers.score(forward, self.plain, self.model.encoder, sets, budget, qk)[:, :-1]


def _row(work: str, rates: dict[str, float], unit: str, shown_only: str = "") -> Row:
    rivals = {name: rate for name, rate in rates.items() if name not in ("qkscore", shown_only)}
    return {"work": work, "unit": unit, **rates, "ratio": rates["qkscore"] / max(rivals.values())}


def extraction(bench: Bench) -> Iterator[Row]:
    forwards = {name: peers.PEERS[name](bench.plain) for name in bench.rivals}
    peak = matmul_rate(bench.model.dtype, bench.model.device)

    def rivals(sets: list[ItemSet]) -> dict[str, Callable[[], Any]]:
        return {"qkscore": partial(bench.extract, sets)} | {
            name: partial(bench.peer, forward, sets) for name, forward in forwards.items()
        }

    race(rivals(bench.sets("ProntoQA, 1 hop", 0.1)), 1)  # loads weights and warms caches
    for name in WORKLOADS:
        sets = bench.sets(name)
        count = len(sets[0].items)
        times = race(rivals(sets), bench.rounds)
        if bench.singly:
            one_at_a_time = partial(bench.peer, peers.with_hooks(bench.plain), sets, 1)
            times |= race({"one at a time": one_at_a_time}, 1)
        rates = {rival: count / seconds for rival, (seconds, _) in times.items()}
        seconds, ours = times.pop("qkscore")
        gap = (
            max(np.abs(ours - theirs).mean() for _, theirs in times.values()) / np.abs(ours).mean()
        )
        share = _operations(bench, sets) / seconds / peak
        yield _row(name, rates, "items/s") | {
            "share of matmul rate": share,
            "mean gap, %": 100 * gap,
        }


def _operations(bench: Bench, sets: Sequence[ItemSet]) -> float:
    """Two for each weight and distinct token; the output layer and last feed-forward where read."""
    passages = [p for items, prompt in sets for item in items for p in prompt.passages(item)]
    encoded = bench.model.encoder.plain([passage.text for passage in passages])
    readings = [e.reading(p.key, p.query, p.answer) for e, p in zip(encoded, passages, strict=True)]
    tree = Tree.of([Reader(bench.model).inputs(reading) for reading in readings])
    read = {
        n
        for r, path in zip(readings, tree.paths, strict=True)
        for n in path[r.answer - 1 : len(r.tokens) - 1]
    }
    layers = bench.plain.model.layers
    body, last, head = (
        sum(p.numel() for p in part.parameters())
        for part in (layers, layers[-1].mlp, bench.plain.lm_head)
    )
    return 2.0 * (len(tree) * (body - last) + len(read) * (last + head))


def ablation(bench: Bench) -> Iterator[Row]:
    heads = bench.model.heads
    every = [(layer, head) for layer in range(heads.layers) for head in range(heads.count)]
    rng = random.Random(bench.seed)
    conditions = [
        [],
        *(rng.sample(every, min(size, len(every))) for size in (10, 20) for _ in range(8)),
    ]
    sets = bench.sets("ProntoQA, 3 hops", 0.3)

    def once_for_each() -> None:
        for condition in conditions:
            with ExitStack() as hooks:
                for layer, head in condition:

                    def zero(_: Any, args: Any, head: int = head) -> None:
                        args[0][..., head * heads.width : (head + 1) * heads.width] = 0

                    projection = bench.plain.model.layers[layer].self_attn.o_proj
                    hooks.enter_context(projection.register_forward_pre_hook(zero))
                bench.peer(peers.with_hooks(bench.plain), sets, qk=False)

    rivals = {
        "qkscore": lambda: ablate(bench.model, sets[0], conditions, store=bench.empty_store()),
        "sorted batches": once_for_each,
    }
    times = race(rivals, 1)
    yield _row(
        "Ablation, 17 conditions",
        {k: len(sets[0].items) / s for k, (s, _) in times.items()},
        "items/s",
    )


def probe(bench: Bench) -> Iterator[Row]:
    sets, model = bench.sets("ProntoQA, 3 hops"), bench.model
    half = Model(model.checkpoint, dtype=model.dtype, layers=model.heads.layers // 2)
    rivals = {
        "qkscore": partial(bench.extract, sets, half),
        "all layers": partial(bench.extract, sets),
    }
    times = race(rivals, bench.rounds + 1)
    yield _row(
        "Probe at the middle layer",
        {k: len(sets[0].items) / s for k, (s, _) in times.items()},
        "items/s",
    )


def sampling(bench: Bench) -> Iterator[Row]:
    (items, _), *_ = workload(
        "Solutions, GSM8K", max(0.2, bench.scale * 0.2), bench.seed, bench.data_dir
    )
    prompts = [request_text("solve_step_by_step", problem=item.premise) for item in items]
    requests = [Request(prompt, True, sample) for prompt in prompts for sample in range(8)]
    settings = Sampling(round(256 * min(1, max(bench.scale, 0.25))), 0.7, 0.9, bench.seed)
    ids = [bench.model.encoder.chat(request.prompt).tokens.tolist() for request in requests]
    stop = bench.model.encoder.tokenizer.eos_token_id
    config = GenerationConfig(
        do_sample=True,
        temperature=0.7,
        top_p=0.9,
        top_k=0,
        max_new_tokens=settings.max_tokens,
        eos_token_id=stop,
        pad_token_id=stop,
    )

    def through(backend: Any) -> int:
        return sum(g.tokens for g in Writer("", backend, bench.empty_store())(requests, settings))

    def generate() -> int:
        width = max(map(len, ids))
        padded = torch.tensor(
            [[stop] * (width - len(row)) + row for row in ids], device=bench.plain.device
        )
        mask = torch.arange(width) >= torch.tensor([width - len(row) for row in ids])[:, None]
        written = bench.plain.generate(
            padded, attention_mask=mask.to(padded), generation_config=config
        )
        return sum(
            row.index(stop) + 1 if stop in row else len(row) for row in written[:, width:].tolist()
        )

    def generate_batch() -> int:
        cache = ContinuousBatchingConfig(
            block_size=32, num_blocks=20 * len(ids), max_batch_tokens=512
        )
        results = bench.plain.generate_batch(
            ids, config, continuous_batching_config=cache, progress_bar=False
        )
        return sum(len(result.generated_tokens) for result in results.values())

    rivals: dict[str, Callable[[], int]] = {
        "qkscore": partial(through, LocalBackend(bench.model)),
        "generate": generate,
        "generate_batch": generate_batch,
    }
    if bench.gguf:
        slots = len(requests)
        command = [
            "llama-server",
            "-m",
            str(bench.gguf),
            "--port",
            "{port}",
            "-np",
            str(slots),
            "-c",
            str(512 * slots),
        ]
        server = Server(command=command, concurrency=slots, extra={"top_k": 0, "min_p": 0})
        rivals["llama.cpp"] = partial(through, ServerBackend(server, "benchmark"))  # with start-up
    rates = {name: tokens / seconds for name, (seconds, tokens) in race(rivals, 1).items()}
    yield _row("Sampling 8 solutions", rates, "useful tokens/s", shown_only="llama.cpp")


STEPS = {"extraction": extraction, "ablation": ablation, "probe": probe, "sampling": sampling}
