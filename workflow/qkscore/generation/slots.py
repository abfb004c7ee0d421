"""The key-value cache of the sequences being written, one slot each, with no gaps."""

import numpy as np
import psutil
import torch
from torch import Tensor

from qkscore.models.attention import Layer, additive, attend
from qkscore.models.loading import Model

MAX_SLOTS = {"cpu": 64, "mps": 64, "cuda": 256}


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

    def __init__(self, capacity: int, length: int) -> None:
        self.capacity, self._length = capacity, length
        self.lengths: list[int] = []
        self._cache: dict[int, Tensor] = {}  # by layer: 2 × slots × key heads × tokens × width

    def add(self, prompt: dict[int, tuple[Tensor, Tensor]]) -> None:
        """Start a sequence from a prompt's keys and values."""
        for layer, (key, value) in prompt.items():
            if layer not in self._cache:
                shape = 2, self.capacity, key.shape[1], self._length, key.shape[2]
                self._cache[layer] = key.new_zeros(shape)
            pair = torch.stack([key, value]).transpose(1, 2)
            self._cache[layer][:, len(self.lengths), :, : len(key)] = pair
        self.lengths.append(len(key))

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
        self._positions = torch.from_numpy(positions)
        self._steps: dict[tuple[int | None, torch.device], tuple[Tensor, Tensor, Tensor]] = {}
        return positions

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if (kind := (layer.window, query.device)) not in self._steps:
            reach = min(self._length, -(-max(self.lengths) // 16) * 16)
            distance = self._positions[:, None, None] - torch.arange(reach)
            visible = (distance >= 0) & (distance < (layer.window or self._length))
            slots = torch.arange(len(query), device=query.device)
            self._steps[kind] = slots, self._positions.to(query.device), additive(visible, query)
        slots, positions, mask = self._steps[kind]
        keys, values = self._cache[layer.number]
        keys[slots, :, positions], values[slots, :, positions] = key, value
        used = np.s_[: len(query), :, : mask.shape[-1]]
        return attend(layer, query[:, None], keys[used], values[used], mask)[:, 0]
