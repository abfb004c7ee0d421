"""Attention over a prefix tree, plugged into unmodified Hugging Face models.

A row is a run of consecutive tree nodes. Its queries are cut into small blocks, and each block
attends only to itself and to the ancestors of its first node, so the work follows the depth of
the tree and not the length of the row. Keys and values of the ancestors that the next row needs
are carried over to it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from qkscore.models.packing import Tree

IMPLEMENTATION = "qkscore"
# Queries to a block; padded keys that cost less than another call; mask entries to a call.
CPU_BLOCKS = 32, 512, 1 << 17
GPU_BLOCKS = 128, 1 << 16, 1 << 22


class Layer(NamedTuple):
    """What a model tells the attention function about the layer that calls it."""

    number: int
    scale: float | None
    window: int | None
    softcap: float | None


class Attender(Protocol):
    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Takes and returns tokens × heads × width."""


def _dispatch(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    layer = Layer(
        getattr(module, "layer_idx"),  # noqa: B009
        given.get("scaling"),
        given.get("sliding_window"),
        given.get("softcap"),
    )
    tensors = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return given["attender"](layer, *tensors)[None], None


AttentionInterface.register(IMPLEMENTATION, _dispatch)


def attend(layer: Layer, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Softmax attention for a batch of blocks, with an additive mask of blocks × queries × keys.

    `query` and the result are blocks × queries × heads × width, and `key` and `value` are
    blocks × key heads × keys × width. Heads that share a key head become further queries to it.
    """
    blocks, queries, heads, width = query.shape
    sharing = heads // key.shape[1]
    folded = query.transpose(1, 2).reshape(blocks, -1, sharing * queries, width)
    scale = layer.scale or width**-0.5
    # On a processor, two plain products beat the fused kernel; float16 would overflow in them.
    if layer.softcap or (query.is_cpu and query.dtype != torch.float16):
        logits = (folded @ key.mT).unflatten(2, (sharing, queries))
        if layer.softcap:
            logits, scale = logits.mul_(scale / layer.softcap).tanh_(), layer.softcap
        torch.add(mask[:, None, None], logits, alpha=scale, out=logits)
        mixed = logits.softmax(-1).flatten(2, 3) @ value
    else:
        mask = mask[:, None].repeat(1, 1, sharing, 1)
        mixed = nn.functional.scaled_dot_product_attention(folded, key, value, mask, scale=scale)
    return mixed.reshape(blocks, heads, queries, width).transpose(1, 2)


def additive(visible: Tensor, like: Tensor) -> Tensor:
    mask = torch.zeros(visible.shape, dtype=like.dtype, device=like.device)
    return mask.masked_fill_(~visible.to(like.device), -torch.inf)


@dataclass(frozen=True)
class _Blocks:
    """Consecutive blocks of equal size, with the nodes that each may see padded to one length."""

    queries: slice  # of the row
    keys: Tensor  # block by block and head by head: indices into (carried and row nodes · heads)
    mask: Tensor


class TreeAttender:
    """Serves the rows of one tree, in order."""

    def __init__(self, tree: Tree, keep_last_path: bool = False) -> None:
        self.tree = tree
        self.carried: dict[int, tuple[Tensor, Tensor]] = {}  # keys and values, by layer
        self._keep_last_path = keep_last_path

    def begin_row(self, start: int, stop: int) -> None:
        self._start, self._stop = start, stop
        self._nodes = np.concatenate([self.tree.ancestors(start), np.arange(start, stop)])
        self._plans: dict[tuple[int | None, torch.device], list[_Blocks]] = {}
        reach = stop - 1 if self._keep_last_path and stop == len(self.tree) else stop
        self._kept = torch.from_numpy(np.flatnonzero(self.tree.ends[self._nodes] > reach))

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if earlier := self.carried.pop(layer.number, None):
            key, value = torch.cat([earlier[0], key]), torch.cat([earlier[1], value])
        key, value = key.contiguous(), value.contiguous()
        if len(self._kept):
            kept = self._kept.to(key.device)
            self.carried[layer.number] = key[kept], value[kept]
        if (kind := (layer.window, query.device)) not in self._plans:
            self._plans[kind] = list(self._plan(layer.window, key))
        output = query.new_empty(query.shape)
        _, heads, width = key.shape
        for blocks in self._plans[kind]:
            count = len(blocks.mask)
            keys, values = (
                tensor.flatten(0, 1).index_select(0, blocks.keys).view(count, heads, -1, width)
                for tensor in (key, value)
            )
            asked = query[blocks.queries].unflatten(0, (count, -1))
            mixed = attend(layer, asked, keys, values, blocks.mask)
            output[blocks.queries].unflatten(0, (count, -1)).copy_(mixed)
        return output

    def _plan(self, window: int | None, like: Tensor) -> Iterator[_Blocks]:
        ends, positions = self.tree.ends[self._nodes], self.tree.positions[self._nodes]
        carried = len(self._nodes) - (self._stop - self._start)
        size, slack, most = CPU_BLOCKS if like.is_cpu else GPU_BLOCKS
        size = max(size, 128) if positions.mean() > 320 else size
        run: list[tuple[np.ndarray, np.ndarray]] = []

        def close() -> _Blocks:
            queries = np.stack([block for block, _ in run])
            keys = np.zeros((len(run), -(-max(len(seen) for _, seen in run) // 16) * 16), np.int64)
            real = np.zeros(keys.shape, bool)
            for row, (_, seen) in enumerate(run):
                keys[row, : len(seen)], real[row, : len(seen)] = seen, True
            asking, asked = queries[:, :, None], keys[:, None, :]
            visible = real[:, None] & (asked <= asking) & (self._nodes[asking] < ends[asked])
            if window is not None:
                visible &= positions[asking] - positions[asked] < window
            heads = like.shape[1]
            by_head = asked * heads + np.arange(heads)[:, None]
            return _Blocks(
                slice(queries[0, 0] - carried, queries[-1, -1] + 1 - carried),
                torch.from_numpy(by_head.ravel()).to(like.device),
                additive(torch.from_numpy(visible), like),
            )

        for first in range(carried, len(self._nodes), size):
            block = np.arange(first, min(first + size, len(self._nodes)))
            above = ends[:first] > self._nodes[first]
            if window is not None:
                above &= positions[block].min() - positions[:first] < window
            seen = np.concatenate([np.flatnonzero(above), block])
            lengths = [len(keys) for _, keys in run] + [len(seen)]
            padded = max(lengths) * len(lengths)
            too_large = padded > sum(lengths) + slack or padded * size > most
            if run and (too_large or len(block) < size):
                yield close()
                run = []
            run.append((block, seen))
        yield close()
