"""The attention score: the weight that a head gives the key from the query, after the softmax."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qkscore.models.attention import Softmax, additive, masked_logits, weights
from qkscore.models.packing import row_bounds
from qkscore.models.signals.base import Pass
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender

CPU_QUERIES, GPU_QUERIES = 32, 256  # weighed at once, against all that any of them sees


class _Block(NamedTuple):
    queries: Tensor  # places in the row
    seen: Tensor  # places among the attender's keys
    mask: Tensor
    read: Tensor  # for each candidate: its number, and its query and key among the above


class AttentionWeights:
    def __init__(self, run: Pass) -> None:
        self._run, self._queries, self._keys = run, run.nodes("query"), run.nodes("key")
        shape = len(run.paths), run.wanted.layers, run.network.heads.count
        self._values = torch.empty(shape, dtype=torch.float32, device=run.network.device)

    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        network, attender = self._run.network, self._run.attender
        if attender:
            self._plan = cache(lambda *kind: list(self._blocks(attender, start, stop, *kind)))
            hooks.enter_context(attender.watched_by(self._weigh))
            return
        for index, layer in enumerate(network.heads.layers[: self._run.wanted.layers]):
            module = network.module.get_submodule(str(layer.attention))
            hooks.enter_context(module.register_forward_hook(partial(self._look_up, index)))

    def values(self) -> Tensor:
        return self._values

    def _look_up(self, layer: int, _module: Any, _args: Any, output: tuple[Tensor, ...]) -> None:
        """In the weights that eager attention gives, of rows × heads × queries × keys."""
        length = output[1].shape[-1]
        places = np.stack([self._queries // length, self._queries % length, self._keys % length])
        row, query, key = upload(places, output[1].device)
        self._values[:, layer] = output[1][row, :, query, key]

    def _weigh(self, softmax: Softmax, query: Tensor, key: Tensor) -> None:
        """Fused attention gives no weights, so those of the few queries are computed again."""
        if softmax.layer >= self._run.wanted.layers:
            return
        key_heads = key.shape[1]
        sinks = None if softmax.sinks is None else softmax.sinks.view(key_heads, -1, 1, 1)
        for block in self._plan(softmax.window, key.device):
            asking = query[block.queries].float().transpose(0, 1).unflatten(0, (key_heads, -1))
            products = asking.flatten(1, 2) @ key[block.seen].float().permute(1, 2, 0)
            logits = masked_logits(softmax, products.unflatten(1, asking.shape[1:3]), block.mask)
            candidates, rows, columns = block.read
            found = weights(logits, sinks).flatten(0, 1)[:, rows, columns].T
            device = self._values.device
            self._values[candidates.to(device), softmax.layer] = found.to(device)

    def _blocks(
        self,
        attender: TreeAttender,
        start: int,
        stop: int,
        window: int | None,
        device: torch.device,
    ) -> Iterator[_Block]:
        tree, nodes = attender.tree, attender.nodes
        asking = np.unique(self._queries[(start <= self._queries) & (self._queries < stop)])
        for first, last in row_bounds(
            len(asking), CPU_QUERIES if device.type == "cpu" else GPU_QUERIES
        ):
            queries = asking[first:last]
            visible = (nodes <= queries[:, None]) & (queries[:, None] < tree.ends[nodes])
            (seen,) = np.nonzero(visible.any(axis=0))
            visible = visible[:, seen]
            if window is not None:
                visible &= tree.positions[queries, None] - tree.positions[nodes[seen]] < window
            (candidates,) = np.nonzero(np.isin(self._queries, queries))
            rows = np.searchsorted(queries, self._queries[candidates])
            columns = np.searchsorted(nodes[seen], self._keys[candidates])
            yield _Block(
                upload(queries - start, device),
                upload(seen, device),
                additive(upload(visible, device), torch.float32),
                upload(np.stack([candidates, rows, columns]), device),
            )
