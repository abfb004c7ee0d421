"""Reading candidates by the fastest pass that has agreed with the model's own."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from qkscore.errors import OUT_OF_MEMORY, QKScoreError
from qkscore.models.choosing import everything
from qkscore.models.loading import Model
from qkscore.models.packed import read_packed
from qkscore.models.plain import gathered, read_plain
from qkscore.models.reading import Reading, Wanted
from qkscore.models.recording import Pending
from qkscore.models.selfcheck import gap
from qkscore.models.signals import STATISTICS
from qkscore.signals import ALWAYS

SMALLEST_BUDGET = 16
Read = Callable[[Wanted, Sequence[Reading], int], Pending]


class ForwardPass:
    """Unless a signal needs the logits, the pass ends after the last layer that is read."""

    def __init__(self, model: Model, wanted: Wanted, budget: int | None = None) -> None:
        self.model, self.wanted, self.budget = model, wanted, budget or model.default_budget

    def start(self, readings: Sequence[Reading], fuse: bool = False) -> Pending:
        """Give the device its work. A GPU does it while the caller prepares the next."""
        heads = self.model.heads
        # A batch holds only sequences on one side of each length at which the model changes.
        sides: dict[tuple[bool, bool], list[int]] = {}
        for index, reading in enumerate(readings):
            length = len(reading.inputs())
            too_long, switched = (
                length > (limit or length) for limit in (heads.packed_up_to, heads.rope_switch)
            )
            sides.setdefault((too_long, switched), []).append(index)
        parts = []
        for (too_long, _), indices in sides.items():
            read = self.plain() if too_long else self.fastest(fuse)
            parts.append((indices, self._within_memory(read, [readings[i] for i in indices])))
        return gathered(parts)

    def fastest(self, fuse: bool) -> Read:
        network, check = self.model.network, self.model.self_check
        packed = partial(read_packed, network)
        compiled = partial(read_packed, network, fuse=True)
        every = everything(network.heads)
        trial = partial(self._gap, packed, every)
        if not check.passes("the packed pass", trial, network.heads.obstacle):
            return self.plain()
        firsts = tuple((layer, 0) for layer in range(every.layers))
        trial = partial(self._gap, packed, Wanted(ALWAYS, every.layers, silenced=firsts))
        if self.wanted.silenced and not check.passes("packed ablation", trial):
            return self.plain()
        # Statistics of the logits are compiled too, which only a job that has them should pay for.
        if STATISTICS.keys() & self.wanted.signals:
            path, signals = "the compiled pass with token statistics", every.signals
        else:
            path, signals = (
                "the compiled pass",
                tuple(s for s in every.signals if s not in STATISTICS),
            )
        if fuse and check.passes(path, partial(self._gap, compiled, every, signals)):
            return compiled
        return packed

    def plain(self) -> Read:
        batched = partial(read_plain, self.model.network)
        trial = partial(self._gap, batched, Wanted(ALWAYS, len(self.model.heads.layers)), room=2)
        if self.model.self_check.passes("padded batches", trial):
            return batched
        return lambda wanted, readings, _: batched(wanted, readings, 1)

    def _within_memory(self, read: Read, readings: Sequence[Reading]) -> Pending:
        while True:
            try:
                return read(self.wanted, readings, self.budget)
            except torch.OutOfMemoryError:
                if self.budget <= SMALLEST_BUDGET:
                    raise QKScoreError(OUT_OF_MEMORY) from None
            self.budget //= 2
            torch.cuda.empty_cache()

    def _gap(
        self, read: Read, wanted: Wanted, signals: tuple[str, ...] = (), room: float = 0.75
    ) -> float:
        """How far `read` is from one plain pass for each branch of a small tree.

        It reads `signals`, or all that are wanted. The budget is `room` times the tree, and the
        default has keys carried from one row to the next.
        """
        model, asked = self.model, wanted._replace(signals=signals or wanted.signals)
        readings, references = _small_tree(model.sample), model.self_check.references
        ours = read(asked, readings, int(room * len(model.sample)))()
        if wanted not in references:
            references[wanted] = read_plain(model.network, wanted, readings, 1)()
        pairs = ((ours[name], references[wanted][name]) for name in asked.signals)
        return float(np.max([gap(*map(_by_layer, pair)) for pair in pairs]))


def _by_layer(values: np.ndarray) -> np.ndarray:
    layered = np.atleast_2d(values.T).T.astype(np.float32).swapaxes(0, 1)
    return layered.reshape(len(layered), -1)


def _small_tree(tokens: np.ndarray) -> list[Reading]:
    """A stem with two branches, of which one forks again. Each is read at many places."""
    stem, long, fork, left, right = np.split(tokens, len(tokens) * np.array([2, 7, 9, 11]) // 12)
    branches = [stem, long], [stem, fork, left], [stem, fork, right]
    return [
        Reading(branch, key=query // 2, query=query, answer=query, first=len(stem), last=query)
        for branch in map(np.concatenate, branches)
        for query in range(len(branch) - 2, len(stem), -len(stem) // 4)
    ]
