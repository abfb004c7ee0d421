"""What is kept of a forward pass: queries and keys at the read positions, and log-probabilities.

A pass runs numbered nodes a row at a time. Each reading comes with its path, the nodes of its
tokens, so the same code serves a prefix tree and a padded batch.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qkscore.models.fusion import fused_call
from qkscore.models.halves import Finished
from qkscore.models.heads import Head, dot_products
from qkscore.models.network import Network
from qkscore.models.packing import row_bounds
from qkscore.models.reading import Reading
from qkscore.models.transfer import Download, upload

CPU_LOGITS, GPU_LOGITS = 1 << 22, 1 << 27  # held at once

# Waits for the device, and gives candidates × (layers · heads + 1): the scores, then the summed
# log-probability.
Pending = Callable[[], np.ndarray]
Paths = Sequence[tuple[Reading, np.ndarray]]


class Wanted(NamedTuple):
    layers: int  # how many of the lowest layers to score
    logprob: bool = True  # without it, the pass ends after those layers
    silenced: tuple[Head, ...] = ()  # heads whose outputs are zeroed at every position


class Recording:
    def __init__(self, network: Network, wanted: Wanted, paths: Paths, fuse: bool = False) -> None:
        self._vectors = _Vectors(network, wanted, paths)
        self.answers = _Answers(network, wanted, paths, fuse)

    def read_row(self, start: int, stop: int, run: Callable[[], Tensor | None]) -> None:
        with ExitStack() as hooks:
            self._vectors.attach(start, stop, hooks)
            hidden = run()
        if hidden is not None:
            self.answers.read(hidden, start, stop)

    def pending(self) -> Pending:
        scores, values = Download(self._vectors.scores()), Download(self.answers.values)
        totals = self.answers.totals
        return lambda: np.column_stack([scores.wait(), totals(values.wait())])


class _Vectors:
    """Keeps the queries and keys at the read positions, layer by layer and row by row."""

    def __init__(self, network: Network, wanted: Wanted, paths: Paths) -> None:
        self._network, self._logprob, self._count = network, wanted.logprob, len(paths)
        self._layers = network.heads.layers[: wanted.layers]
        if not self._layers:
            return
        read = np.array([(path[reading.query], path[reading.key]) for reading, path in paths])
        self._sides = [np.unique(nodes, return_inverse=True) for nodes in read.T]
        queries, keys = (len(nodes) for nodes, _ in self._sides)
        empty = partial(torch.empty, dtype=network.dtype, device=network.device)
        # Allocated before the pass: small tensors that outlive a row would fragment the heap.
        self._queries = [empty(queries, network.heads.count, x.width) for x in self._layers]
        self._keys = {x.number: empty(keys, x.key_heads, x.width) for x in self._layers if x.key}

    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        if not self._layers:
            return
        network, places = self._network, []
        for nodes, _ in self._sides:
            inside = slice(*np.searchsorted(nodes, [start, stop]))
            places.append((inside, upload(nodes[inside] - start, network.device)))
        (queries, query_rows), (keys, key_rows) = places

        def keep(index: int, *_: Any) -> None:
            layer = self._layers[index]
            self._queries[index][queries] = network.taps.at(layer.query, query_rows)
            if layer.key:
                self._keys[layer.number][keys] = network.taps.at(layer.key, key_rows)
            if layer is self._layers[-1] and not self._logprob:
                raise Finished

        for index, block in enumerate(network.blocks[: len(self._layers)]):
            hooks.enter_context(block.register_forward_hook(partial(keep, index)))

    def scores(self) -> Tensor:
        if not self._layers:
            return torch.empty(self._count, 0)
        queries, keys = (upload(inverse, self._network.device) for _, inverse in self._sides)
        by_layer = [
            dot_products(kept[queries], self._keys[layer.keys_of][keys])
            for layer, kept in zip(self._layers, self._queries, strict=True)
        ]
        return torch.cat(by_layer, 1)


class _Answers:
    """Log-probabilities of answer tokens. The output layer runs only where one is predicted."""

    def __init__(self, network: Network, wanted: Wanted, paths: Paths, fuse: bool) -> None:
        self._network, self._wanted = network, wanted.logprob
        self._pick = partial(fused_call, _log_probabilities) if fuse else _log_probabilities
        before = [path[reading.answer - 1 : len(reading.tokens) - 1] for reading, path in paths]
        self._nodes = np.concatenate(before)
        self._tokens = np.concatenate([reading.tokens[reading.answer :] for reading, _ in paths])
        self._owners = np.repeat(np.arange(len(paths)), [len(nodes) for nodes in before])
        self.values = torch.full(
            [len(self._nodes)], torch.nan, dtype=torch.float32, device=network.device
        )

    def rows_in(self, start: int, stop: int) -> np.ndarray:
        inside = (start <= self._nodes) & (self._nodes < stop) & self._wanted
        return np.unique(self._nodes[inside]) - start

    def read(self, hidden: Tensor, start: int, stop: int) -> None:
        wanted = self.rows_in(start, stop)
        most = (CPU_LOGITS if hidden.is_cpu else GPU_LOGITS) // self._network.heads.vocabulary
        for first, last in row_bounds(len(wanted), max(1, most)):
            rows = wanted[first:last]
            (entries,) = np.nonzero(np.isin(self._nodes, rows + start))
            places = np.searchsorted(rows, self._nodes[entries] - start), self._tokens[entries]
            logits = self._network.logits(hidden[upload(rows, hidden.device)])
            values = self._pick(logits[None], upload(np.stack(places), logits.device))
            device = self.values.device
            self.values.index_copy_(0, upload(entries, device), values.to(device))

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners, values).astype(np.float32)


def _log_probabilities(logits: Tensor, places: Tensor) -> Tensor:
    """Of 1 × positions × vocabulary, at 2 × pairs of a position and a token."""
    return logits[0].float().log_softmax(-1)[places[0], places[1]]
