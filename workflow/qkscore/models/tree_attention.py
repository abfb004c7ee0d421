"""Attention over a prefix tree.

A row is a run of consecutive tree nodes. Its queries are cut into small blocks, and each block
attends only to itself and to the ancestors of its first node, so the work follows the depth of
the tree and not the length of the row. Keys and values of the ancestors that the next row needs
are carried over to it.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qkscore.models.attention import Softmax, additive, attend, blank_output
from qkscore.models.packing import Tree
from qkscore.models.transfer import upload


class _Sizes(NamedTuple):
    shallow: int  # queries to a block
    deep: int  # ... where the mean depth is over DEEP
    slack: int  # padded keys that cost less than another call
    most: int  # mask entries to a call


CPU_SIZES, GPU_SIZES = _Sizes(32, 128, 512, 1 << 17), _Sizes(128, 256, 1 << 13, 1 << 23)
DEEP = 320


class _Blocks(NamedTuple):
    """Consecutive blocks of equal size, with the nodes that each may see padded to one length."""

    queries: slice  # of the row
    keys: Tensor  # block by block and head by head: indices into (carried and row nodes · heads)
    mask: Tensor


Watcher = Callable[[Softmax, Tensor, Tensor], None]


class TreeAttender:
    """Serves the rows of one tree, in order."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._carried: dict[int, tuple[Tensor, Tensor]] = {}  # keys and values, by layer
        self._watchers: list[Watcher] = []

    def begin_row(self, start: int, stop: int) -> None:
        nodes = np.concatenate([self.tree.ancestors(start), np.arange(start, stop)])
        self._ends, self._positions = self.tree.ends[nodes], self.tree.positions[nodes]
        self.nodes, self._first = nodes, len(nodes) - (stop - start)
        self._kept = np.flatnonzero(self._ends > stop)
        self._kept_on = cache(partial(upload, self._kept))
        self._plans: dict[Hashable, list[_Blocks]] = {}

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        """Show it each layer's rotated queries of the row, and its keys of all `nodes`."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def __call__(self, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if earlier := self._carried.pop(softmax.layer, None):
            key, value = torch.cat([earlier[0], key]), torch.cat([earlier[1], value])
        for watcher in self._watchers:
            watcher(softmax, query, key)
        if len(self._kept):
            kept = self._kept_on(key.device)
            self._carried[softmax.layer] = key[kept], value[kept]
        heads, window = key.shape[1], softmax.window
        if (kind := (window, heads, key.device)) not in self._plans:
            self._plans[kind] = [self._blocks(run, window, key) for run in self._runs(window, key)]
        flat = key.flatten(0, 1), value.flatten(0, 1)
        output = blank_output(query, key, value)
        for blocks in self._plans[kind]:
            count, size, length = blocks.mask.shape
            keys, values = (
                tensor.index_select(0, blocks.keys).view(count, heads, length, -1)
                for tensor in flat
            )
            asked, answered = (
                tensor[blocks.queries]
                .view(count, size, heads, -1, tensor.shape[2])
                .permute(0, 2, 3, 1, 4)
                for tensor in (query, output)
            )
            answered.copy_(attend(softmax, asked, keys, values, blocks.mask))
        return output

    def _runs(self, window: int | None, like: Tensor) -> Iterator[list[tuple[range, np.ndarray]]]:
        """Blocks to attend in one call, each with the nodes that it may see."""
        sizes = CPU_SIZES if like.is_cpu else GPU_SIZES
        size = sizes.deep if self._positions.mean() > DEEP else sizes.shallow
        run: list[tuple[range, np.ndarray]] = []
        for first in range(self._first, len(self.nodes), size):
            block = range(first, min(first + size, len(self.nodes)))
            above = self._ends[:first] > self.nodes[first]
            if window is not None:
                lowest = self._positions[first : block.stop].min()
                above &= lowest - self._positions[:first] < window
            seen = np.concatenate([np.flatnonzero(above), np.arange(first, block.stop)])
            lengths = [len(keys) for _, keys in run] + [len(seen)]
            padded = max(lengths) * len(lengths)
            too_large = padded > sum(lengths) + sizes.slack or padded * size > sizes.most
            if run and (too_large or len(block) < size):
                yield run
                run = []
            run.append((block, seen))
        yield run

    def _blocks(
        self, run: list[tuple[range, np.ndarray]], window: int | None, like: Tensor
    ) -> _Blocks:
        start, stop = run[0][0].start, run[-1][0].stop
        # Padding is a node that has no descendants, and so is seen by none.
        padded = np.zeros((4, len(run), 1, -(-max(len(s) for _, s in run) // 16) * 16), np.int32)
        for row, (_, seen) in enumerate(run):
            facts = seen, self.nodes[seen], self._ends[seen], self._positions[seen]
            padded[:, row, 0, : len(seen)] = facts
        index, node, end, position = upload(padded, like.device)
        asking = np.array([self.nodes[start:stop], self._positions[start:stop]], np.int32)
        query, query_position = upload(asking, like.device).view(2, len(run), -1, 1)
        visible = (node <= query) & (query < end)
        if window is not None:
            visible &= query_position - position < window
        heads = torch.arange(like.shape[1], device=like.device)
        return _Blocks(
            slice(start - self._first, stop - self._first),
            (index * len(heads) + heads[:, None]).flatten(),
            additive(visible, like.dtype),
        )
