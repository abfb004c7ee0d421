"""Where a model keeps its queries, keys and head outputs."""

from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, NamedTuple

import torch
from torch import Tensor

TAPS = ("projection", "normed")
Head = tuple[int, int]  # the layer, counting only those with attention, and the head


class Tap(NamedTuple):
    """For each token, a module gives `groups` runs of `size` numbers, with heads inside each."""

    module: str
    groups: int
    size: int
    start: int  # the heads' place in a run
    stop: int
    width: int
    heads_first: bool = False  # the output is batch × heads × tokens × width

    def view(self, output: Tensor) -> Tensor:
        """Tokens × groups × heads of a group × width."""
        by_token = output.transpose(1, 2) if self.heads_first else output
        runs = by_token.reshape(-1, self.groups, self.size)
        return runs[:, :, self.start : self.stop].unflatten(2, (-1, self.width))


class Layer(NamedTuple):
    """One attention layer. Modules and weights are named from the top of the model."""

    number: int  # the model's own
    block: str
    attention: str | None  # the module that returns the weights of eager attention
    query: tuple[Tap, ...]  # parts of the width
    key: tuple[Tap, ...]  # none where the keys are another layer's
    keys_of: int  # the number of the layer that computes its keys
    output: str | None  # the projection that takes the heads' outputs
    key_heads: int
    width: int
    value_width: int
    scale: float
    window: int | None
    softcap: float | None
    sinks: str | None


@dataclass(frozen=True)
class Heads:
    """What the survey of a model found."""

    layers: tuple[Layer, ...]
    count: int
    vocabulary: int
    state_width: int  # of the one residual stream; zero if layers pass on anything else
    decoder: str  # the module that gives the last hidden states
    needs_eager: bool  # its attention takes something that PyTorch's fused kernels would drop
    obstacle: str | None  # why the model cannot read a prefix tree
    packed_up_to: int | None  # the longest sequence that it can read so
    rope_switch: int | None  # the length past which LongRoPE changes a whole batch's frequencies

    @property
    def gives_weights(self) -> bool:
        return all(layer.attention for layer in self.layers)

    def row_length(self, budget: int) -> int:
        return min(budget, self.packed_up_to or budget)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Heads:
        """From the JSON of `asdict`."""
        layers = [
            layer._replace(
                query=tuple(starmap(Tap, layer.query)), key=tuple(starmap(Tap, layer.key))
            )
            for layer in starmap(Layer, record["layers"])
        ]
        return replace(cls(**record), layers=tuple(layers))


def vectors(parts: list[Tensor]) -> Tensor:
    """Tokens × heads × width, from the taps' views. A part with one head serves all heads."""
    parts = [part.flatten(1, 2) for part in parts]
    if len(parts) == 1:
        return parts[0]
    return torch.cat([part.expand(-1, parts[0].shape[1], -1) for part in parts], 2)


def dot_products(queries: Tensor, keys: Tensor) -> Tensor:
    """Pairs × heads, in float32, from pairs × heads × width and pairs × key heads × width."""
    grouped = queries.float().unflatten(1, (keys.shape[1], -1))
    return (grouped * keys.float().unsqueeze(2)).sum(-1).flatten(1)
