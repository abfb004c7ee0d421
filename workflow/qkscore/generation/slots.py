"""The key-value cache of the sequences being written, one slot each, with no gaps."""

import numpy as np
import psutil
import torch
from torch import Tensor

from qkscore.models.attention import Layer, additive, attend
from qkscore.models.loading import Model

MAX_SLOTS = {"cpu": 64, "mps": 64, "cuda": 256}
GROWTH = 32  # tokens


def slots_that_fit(model: Model, length: int) -> int:
    """How many sequences of `length` tokens to write at once."""
    device, heads = model.network.device, model.heads
    if device.type == "cuda":
        torch.cuda.empty_cache()
        count = torch.cuda.device_count()
        room = 0.6 * count * min(torch.cuda.mem_get_info(index)[0] for index in range(count))
    else:
        room = 0.4 * psutil.virtual_memory().available
    per_token = 2 * heads.layers * heads.key_count * heads.width * model.network.dtype.itemsize
    return max(1, min(MAX_SLOTS.get(device.type, 64), int(room / (per_token * length))))


class Slots:
    """Attends one new token of each sequence to that sequence's past."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self._reach = capacity, 0
        self.lengths: list[int] = []
        self._cache: dict[int, Tensor] = {}  # by layer: 2 × slots × key heads × tokens × width

    def add(self, prompt: dict[int, tuple[Tensor, Tensor]]) -> None:
        """Start a sequence from a prompt's keys and values."""
        length = len(prompt[0][0])
        self._fit(max([length + 1, *self.lengths]))
        for layer, (key, value) in prompt.items():
            if layer not in self._cache:
                shape = 2, self.capacity, key.shape[1], self._reach, key.shape[2]
                self._cache[layer] = key.new_zeros(shape)
            pair = torch.stack([key, value]).transpose(1, 2)
            self._cache[layer][:, len(self.lengths), :, :length] = pair
        self.lengths.append(length)

    def remove(self, slot: int) -> None:
        """Free `slot` by moving the last sequence into it."""
        length = self.lengths.pop()
        if slot < len(self.lengths):
            self.lengths[slot] = length
            for cache in self._cache.values():
                cache[:, slot, :, :length] = cache[:, len(self.lengths), :, :length]

    def begin_step(self) -> np.ndarray:
        """Make room for one more token in each sequence, and return their positions."""
        positions = np.array(self.lengths)
        self.lengths = [length + 1 for length in self.lengths]
        self._fit(max(self.lengths))
        self._positions = torch.from_numpy(positions)
        self._steps: dict[tuple[int | None, torch.device], tuple[Tensor, Tensor, Tensor]] = {}
        return positions

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if (kind := (layer.window, query.device)) not in self._steps:
            distance = self._positions[:, None, None] - torch.arange(self._reach)
            visible = (distance >= 0) & (distance < (layer.window or self._reach))
            slots = torch.arange(len(query), device=query.device)
            self._steps[kind] = slots, self._positions.to(query.device), additive(visible, query)
        slots, positions, mask = self._steps[kind]
        keys, values = self._cache[layer.number]
        keys[slots, :, positions], values[slots, :, positions] = key, value
        return attend(layer, query[:, None], keys[: len(query)], values[: len(query)], mask)[:, 0]

    def _fit(self, longest: int) -> None:
        """Keep the cache just wider than the longest sequence: a slice of it would be copied."""
        if not longest <= self._reach < longest + 2 * GROWTH:
            reach = -(-longest // GROWTH) * GROWTH
            for layer, cache in self._cache.items():
                self._cache[layer] = torch.nn.functional.pad(cache, (0, 0, 0, reach - self._reach))
            self._reach = reach
