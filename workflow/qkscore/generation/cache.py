"""Rows of keys and values, in tensors that stay about as large as what they hold."""

import numpy as np
import torch
from torch import Tensor

from qkscore.models.transfer import upload


class Cache:
    """At most `capacity` rows, whose reach changes by multiples of `growth` tokens."""

    def __init__(self, capacity: int, growth: int) -> None:
        self._capacity, self._growth = capacity, growth
        self.rows = self.reach = 0
        self.version = 0  # changes when the tensors are replaced
        self._layers: dict[int, Tensor] = {}  # 2 × rows × key heads × tokens × width

    def fit(self, rows: int, tokens: int) -> None:
        """All of the reach is attended, since a product would copy a slice of it."""
        new_rows, reach = self.rows, self.reach
        if not rows <= self.rows < 3 * rows:
            new_rows = min(self._capacity, 1 << (rows - 1).bit_length())
        if not tokens <= reach < tokens + 2 * self._growth:
            reach = int(-(-tokens // self._growth) * self._growth)
        if (new_rows, reach) != (self.rows, self.reach):
            padding = 0, 0, 0, reach - self.reach, 0, 0, 0, new_rows - self.rows
            for layer, tensor in self._layers.items():
                self._layers[layer] = torch.nn.functional.pad(tensor, padding)
            self.rows, self.reach, self.version = new_rows, reach, self.version + 1

    def write(
        self, layer: int, rows: Tensor, positions: Tensor, key: Tensor, value: Tensor
    ) -> None:
        if layer not in self._layers:
            _, heads, width = key.shape
            self._layers[layer] = key.new_zeros(2, self.rows, heads, self.reach, width)
        keys, values = self._layers[layer]
        keys[rows, :, positions], values[rows, :, positions] = key, value

    def read(self, layer: int, count: int) -> Tensor:
        """2 × the first `count` of (rows · key heads) × tokens × width."""
        return self._layers[layer].flatten(1, 2)[:, :count]

    def compact(self, kept: np.ndarray) -> np.ndarray:
        """Move the last kept rows into the gaps, and return where each row has come from."""
        order = np.arange(np.count_nonzero(kept))
        gaps = np.flatnonzero(~kept[: len(order)])
        order[gaps] = len(order) + np.flatnonzero(kept[len(order) :])
        if len(gaps):
            devices = {tensor.device for tensor in self._layers.values()}
            moves = {device: upload(np.stack([gaps, order[gaps]]), device) for device in devices}
            for tensor in self._layers.values():
                target, source = moves[tensor.device]
                tensor.index_copy_(1, target, tensor.index_select(1, source))
        return order
