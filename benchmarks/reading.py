"""Extraction, ablation and probes beside their peers."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import peers
from bench import Bench, Row, ratios
from qkscore.items.examples import draw_examples
from qkscore.models.ablation import ablate
from qkscore.models.choosing import wanted_for
from qkscore.models.extraction import ItemSet
from qkscore.models.forward import ForwardPass
from qkscore.models.packing import Tree
from qkscore.models.scoring import Scorer
from qkscore.probe import Probe
from qkscore.scores import Scores
from qkscore.signals import AUTO
from timing import matmul_rate, race

ALONE = "QK scores alone"


def extraction(bench: Bench) -> Iterator[Row]:
    model = bench.model
    forwards = {name: peers.PEERS[name][1](bench.plain) for name in bench.rivals}

    def peer(name: str, sets: list[ItemSet]) -> np.ndarray:
        budget = 1 if name == peers.SINGLY else model.default_budget
        readings = peers.encode(model.encoder, sets)
        return peers.score(forwards[name], bench.plain, readings, budget)[:, :-1]

    def rivals(sets: list[ItemSet]) -> dict[str, Callable[[], Any]]:
        ours = bench.short_and_long(partial(bench.extract, sets))
        ours[ALONE] = bench.short_and_long(partial(bench.extract, sets, ()))["qkscore"]
        return ours | {name: partial(peer, name, sets) for name in forwards}

    first = race(rivals(bench.sets("ProntoQA, 1 hop", 0.2)), 1)  # loads weights, warms caches
    yield {"work": "Compiling", "seconds": first["qkscore, compiled"][0]}
    peak = matmul_rate(model.dtype, model.device)
    sustained = matmul_rate(model.dtype, model.device, seconds=2)
    yield {"work": "Matrix products", "TFLOP/s": peak / 1e12, "sustained": sustained / 1e12}
    for name in bench.works:
        sets = bench.sets(name)
        times = race(rivals(sets), bench.rounds)
        seconds, ours = times["qkscore, compiled"]
        gap = max(np.abs(ours - theirs).mean() for _, theirs in times.values())
        sharing, operations = _arithmetic(bench, sets)
        alone, _ = times.pop(ALONE)
        yield _items_a_second(name, sets, times) | {
            "cost of signals, %": 100 * (times["qkscore"][0] / alone - 1),
            "sharing": sharing,
            "share of matmul rate, %": 100 * operations / seconds / peak,
            "mean gap, %": 100 * gap / np.abs(ours).mean(),
        }


def ablation(bench: Bench) -> Iterator[Row]:
    model, heads = bench.model, bench.model.heads
    every = [(layer, head) for layer in range(len(heads.layers)) for head in range(heads.count)]
    rng = random.Random(bench.seed)
    conditions = [
        [],
        *(rng.sample(every, min(size, len(every))) for size in (10, 20) for _ in range(8)),
    ]
    sets = bench.sets("ProntoQA, 3 hops", 0.3)

    def once_for_each() -> None:
        readings, forward = peers.encode(model.encoder, sets), peers.with_hooks(bench.plain)
        for condition in conditions:
            with ExitStack() as hooks:
                for layer, head in condition:

                    def zero(_: Any, args: Any, head: int = head) -> None:
                        args[0].unflatten(-1, (heads.count, -1))[..., head, :] = 0

                    projection = bench.plain.model.layers[layer].self_attn.o_proj
                    hooks.enter_context(projection.register_forward_pre_hook(zero))
                peers.score(forward, bench.plain, readings, model.default_budget, qk=False)

    race(bench.short_and_long(partial(bench.extract, sets)), 1)
    ours = bench.short_and_long(
        lambda: ablate(model, sets[0], conditions, None, bench.empty_store())
    )
    times = race(ours | {"sorted batches": once_for_each}, 1)
    yield _items_a_second("Ablation, 17 conditions", sets, times)


def probe(bench: Bench) -> Iterator[Row]:
    sets, model = bench.sets("ProntoQA, 3 hops"), bench.model

    def halfway() -> None:
        scorer = Scorer(model, store=bench.empty_store())
        scorer.exactly(*sets[0][:2], ["qk"], len(model.heads.layers) // 2, ())

    rivals: dict[str, Callable[[], Any]] = {
        "qkscore": halfway,
        "all layers": partial(bench.extract, sets, ()),
    }
    yield _items_a_second("Probe at the middle layer", sets, race(rivals, bench.rounds + 1))


def shots(bench: Bench) -> Iterator[Row]:
    """The examples are a prefix that all items share."""
    for name in (name for name in bench.works if not name.startswith("Solutions")):
        items, prompt, _ = bench.sets(name)[0]
        examples, rest = draw_examples([replace(x, split=None) for x in items], 5, bench.seed)
        bench.extract([ItemSet(rest[:1], prompt)])  # loads and checks the model
        posed = {count: [ItemSet(rest, prompt.given(examples[:count], False))] for count in (0, 5)}
        times = race(
            {str(n): partial(bench.extract, sets) for n, sets in posed.items()}, bench.rounds
        )
        ratio = times["5"][0] / times["0"][0]
        yield {"work": f"Five shots on {name}", "items": len(rest), "time over none": ratio}


def serving(bench: Bench) -> Iterator[Row]:
    """A loaded probe on one problem at a time, beside the forward pass that it needs."""
    sets, scorer = bench.sets("Solutions, 8 each", 0.5), Scorer(bench.model, storing=False)
    problems, prompt, _ = sets[0]
    (scores,) = scorer([ItemSet(problems[:1], prompt, (AUTO,))])
    probe = Probe.calibrate(_noise_like(scores), "combined")
    probe.predict(problems[:1])  # loads its model
    forward = ForwardPass(bench.model, wanted_for([AUTO], "solutions", bench.model.heads))
    readings = [peers.encode(bench.model.encoder, [ItemSet([one], prompt)]) for one in problems]
    rivals: dict[str, Callable[[], Any]] = {
        "probe": lambda: [probe.predict([one.record()]) for one in problems],
        "pass": lambda: [forward.start(own)() for own in readings],
    }
    times = race(rivals, bench.rounds)
    yield {"work": "A probe's call", "time over its pass": times["probe"][0] / times["pass"][0]}


def _noise_like(scores: Scores, count: int = 40) -> Scores:
    """Enough to calibrate on. What a probe's weights are does not change its speed."""
    rng, many = np.random.default_rng(0), scores[np.zeros(count, int)]
    label = rng.integers(2, size=many.label.shape, dtype=np.int8)
    return replace(many, label=label, group=np.arange(count).astype(str))


def _items_a_second(work: str, sets: list[ItemSet], times: dict[str, tuple[float, Any]]) -> Row:
    count = len(sets[0].items)
    return ratios(work, "items/s", {name: count / seconds for name, (seconds, _) in times.items()})


def _arithmetic(bench: Bench, sets: Sequence[ItemSet]) -> tuple[float, float]:
    """A peer's tokens for each of ours, and our operations.

    Those are two for each weight and token; the output layer and last feed-forward where read.
    """
    readings = peers.encode(bench.model.encoder, sets)
    inputs = [reading.inputs() for reading in readings]
    tree = Tree.of(inputs)
    sharing = sum({tokens.tobytes(): len(tokens) for tokens in inputs}.values()) / len(tree)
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
    return sharing, 2.0 * (len(tree) * (body - last) + len(read) * (last + head))
