"""Reading candidates by the fastest pass that has agreed with the model's own."""

from collections.abc import Callable, Sequence
from functools import cache, partial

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
from qkscore.signals import ALWAYS, SIGNALS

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
        every, unwanted = everything(network.heads), set(SIGNALS) - set(self.wanted.signals)
        packed = partial(read_packed, network)
        gaps = cache(partial(self._gaps, packed, every))
        # A few models report other attention weights than they use, which must cost no other job.
        others = [name for name in every.signals if name != "attention"]
        if not check.passes(
            "the packed pass", lambda: _worst(gaps(), others), network.heads.obstacle
        ):
            return self.plain()
        if "attention" not in unwanted and not check.passes(
            "packed attention weights", lambda: gaps()["attention"]
        ):
            return self.plain()
        firsts = tuple((layer, 0) for layer in range(every.layers))
        ablated = partial(self._gaps, packed, Wanted(ALWAYS, every.layers, silenced=firsts))
        if self.wanted.silenced and not check.passes("packed ablation", lambda: _worst(ablated())):
            return self.plain()
        # Statistics of the logits are compiled too, which only a job that has them should pay for.
        path, compiled = "the compiled pass", partial(read_packed, network, fuse=True)
        if STATISTICS.keys() <= unwanted:
            others = [name for name in others if name not in STATISTICS]
        else:
            path += " with token statistics"
        if fuse and check.passes(path, lambda: _worst(self._gaps(compiled, every, others))):
            return compiled
        return packed

    def plain(self) -> Read:
        batched = partial(read_plain, self.model.network)
        gaps = partial(self._gaps, batched, Wanted(ALWAYS, len(self.model.heads.layers)), room=2)
        if self.model.self_check.passes("padded batches", lambda: _worst(gaps())):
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

    def _gaps(
        self, read: Read, wanted: Wanted, signals: Sequence[str] = (), room: float = 0.75
    ) -> dict[str, float]:
        """How far each signal of `read` is from one plain pass for each branch of a small tree.

        It reads `signals`, or all that are wanted. The budget is `room` times the tree, and the
        default has keys carried from one row to the next.
        """
        model, asked = self.model, wanted._replace(signals=tuple(signals) or wanted.signals)
        readings, references = _small_tree(model.sample), model.self_check.references
        ours = read(asked, readings, int(room * len(model.sample)))()
        if wanted not in references:
            references[wanted] = read_plain(model.network, wanted, readings, 1)()
        theirs = references[wanted]
        return {name: gap(_by_layer(ours[name]), _by_layer(theirs[name])) for name in asked.signals}


def _worst(gaps: dict[str, float], names: Sequence[str] = ()) -> float:
    return float(np.max([gaps[name] for name in names or gaps]))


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
