"""Reading candidates by the fastest pass that has agreed with the model's own."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
import torch

from qkscore.errors import OUT_OF_MEMORY, QKScoreError
from qkscore.models.heads import Head
from qkscore.models.loading import Model
from qkscore.models.packed import read_packed
from qkscore.models.plain import gathered, read_plain
from qkscore.models.reading import Reading
from qkscore.models.recording import Pending, Wanted
from qkscore.models.selfcheck import gap

SMALLEST_BUDGET = 16
Read = Callable[[Wanted, Sequence[Reading], int], Pending]


class ForwardPass:
    """Reads every head's score and every answer's log-probability.

    With `layers`, the pass ends after that many attention layers, and gives no log-probabilities.
    With `silenced`, even if empty, it gives only those, with these heads' outputs zeroed.
    """

    def __init__(
        self,
        model: Model,
        budget: int | None = None,
        *,
        layers: int | None = None,
        silenced: Sequence[Head] | None = None,
    ) -> None:
        self.model, self.budget = model, budget or model.default_budget
        self._layers, self._silenced = layers, silenced

    @cached_property
    def wanted(self) -> Wanted:
        if self._silenced is not None:
            return Wanted(0, silenced=tuple(sorted(self._silenced)))
        return Wanted(self._layers or len(self.model.heads.layers), logprob=self._layers is None)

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
        if not check.passes("the packed pass", partial(self._gap, packed), network.heads.obstacle):
            return self.plain()
        if self._silenced and not check.passes("packed ablation", partial(self._gap, packed, True)):
            return self.plain()
        if fuse and check.passes("the compiled pass", partial(self._gap, compiled)):
            return compiled
        return packed

    def plain(self) -> Read:
        batched = partial(read_plain, self.model.network)
        if self.model.self_check.passes("padded batches", partial(self._gap, batched, room=2)):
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

    def _gap(self, read: Read, ablate: bool = False, room: float = 0.75) -> float:
        """How far `read` is from one plain pass for each branch of a small tree.

        The budget is `room` times the tree. The default has keys carried from one row to the next.
        """
        heads, readings = self.model.heads, _small_tree(self.model.sample)
        firsts = tuple((layer, 0) for layer in range(len(heads.layers)))
        wanted = Wanted(len(heads.layers), silenced=firsts if ablate else ())
        ours = read(wanted, readings, int(room * len(self.model.sample)))()
        theirs = read_plain(self.model.network, wanted, readings, 1)()

        def by_layer(values: np.ndarray) -> np.ndarray:
            scores = values[:, :-1].reshape(len(values), len(heads.layers), -1)
            return scores.swapaxes(0, 1).reshape(len(heads.layers), -1)

        gaps = gap(by_layer(ours), by_layer(theirs)), gap(ours[:, -1], theirs[:, -1])
        return float(np.max(gaps))


def _small_tree(tokens: np.ndarray) -> list[Reading]:
    """A stem with two branches, of which one forks again. Each is read at many places."""
    stem, long, fork, left, right = np.split(tokens, len(tokens) * np.array([2, 7, 9, 11]) // 12)
    branches = [stem, long], [stem, fork, left], [stem, fork, right]
    return [
        Reading(branch, key=query // 2, query=query, answer=query)
        for branch in map(np.concatenate, branches)
        for query in range(len(branch) - 2, len(stem), -len(stem) // 4)
    ]
