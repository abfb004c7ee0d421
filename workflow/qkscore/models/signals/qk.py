"""The QK score: each head's q·k, before the rotary embedding."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor

from qkscore.models.heads import dot_products
from qkscore.models.signals.base import AtNodes, OwnMeans, Pass, Shapes


class DotProducts:
    def __init__(self, run: Pass, queries: Callable[[Shapes], AtNodes | OwnMeans]) -> None:
        self._network, heads = run.network, run.network.heads
        self._layers = layers = heads.layers[: run.wanted.layers]
        self._queries = queries({x.number: (heads.count, x.width) for x in layers})
        key_shapes = {x.number: (x.key_heads, x.width) for x in layers if x.key}
        self._keys = AtNodes(run.network, run.nodes("key"), key_shapes)

    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        self._queries.begin_row(start, stop)
        self._keys.begin_row(start, stop)
        for index, block in enumerate(self._network.blocks[: len(self._layers)]):
            hooks.enter_context(block.register_forward_hook(partial(self._keep, index)))

    def values(self) -> Tensor:
        by_layer = [
            dot_products(self._queries[layer.number], self._keys[layer.keys_of])
            for layer in self._layers
        ]
        return torch.stack(by_layer, 1)

    def _keep(self, index: int, *_: Any) -> None:
        layer, taps = self._layers[index], self._network.taps
        self._queries.keep(layer.number, partial(taps.at, layer.query))
        if layer.key:
            self._keys.keep(layer.number, partial(taps.at, layer.key))


def at_the_query(run: Pass) -> DotProducts:
    return DotProducts(run, partial(AtNodes, run.network, run.nodes("query")))


def over_own_tokens(run: Pass) -> DotProducts:
    """The mean of q·k is the mean q times k."""
    return DotProducts(run, partial(OwnMeans, run))
