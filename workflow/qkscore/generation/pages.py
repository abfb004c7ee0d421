"""The key-value cache, in pages of a fixed number of tokens.

A reply's own pages are stacked from the bottom of the pool, and pages of prompts that several
replies share from the top. Neither stack has gaps, so attention reads each as one batch, and its
cost follows the tokens that are live.
"""

import math
from collections import Counter

import numpy as np
import psutil
import torch
from torch import Tensor

from qkscore.models.network import Network
from qkscore.models.transfer import upload

GPU_RESERVE = 4e9  # bytes left for activations and logits
HOST_SHARE = 0.4  # of the memory that is available


class Stack:
    """Pages, each with its owner and the position of its first token."""

    def __init__(self, places: np.ndarray) -> None:
        self._places = places  # in the pool, in the order in which the stack takes them
        self.owners, self.starts = np.empty((2, 0), np.int64)

    def __len__(self) -> int:
        return len(self.owners)

    def push(self, owners: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Returns the new pages' places."""
        first = len(self)
        self.owners, self.starts = np.append(self.owners, owners), np.append(self.starts, starts)
        return self._places[first : len(self)]

    def keep(self, owners: np.ndarray) -> np.ndarray:
        """Free the other owners' pages. Returns the places of the gaps, and of their fillings."""
        kept = np.isin(self.owners, owners)
        order = np.arange(np.count_nonzero(kept))
        gaps = np.flatnonzero(~kept[: len(order)])
        order[gaps] = len(order) + np.flatnonzero(kept[len(order) :])
        self.owners, self.starts = self.owners[order], self.starts[order]
        return self._places[np.stack([gaps, order[gaps]])]


class Pages:
    def __init__(self, network: Network, count: int, size: int) -> None:
        self.count, self.size = count, size
        self.own, self.shared = Stack(np.arange(count)), Stack(np.arange(count)[::-1])
        # For each layer its keys and values, as pages × key heads × tokens × width.
        self.layers = [
            [
                _zeros((count, layer.key_heads, size, width), network.dtype, device)
                for width in (layer.width, layer.value_width)
            ]
            for layer, device in zip(network.heads.layers, network.devices, strict=True)
        ]

    @property
    def free(self) -> int:
        return self.count - len(self.own) - len(self.shared)

    def write(self, layer: int, pages: Tensor, offsets: Tensor, key: Tensor, value: Tensor) -> None:
        keys, values = self.layers[layer]
        keys[pages, :, offsets], values[pages, :, offsets] = key, value

    def keep(self, replies: np.ndarray, prompts: np.ndarray) -> None:
        moves = np.concatenate([self.own.keep(replies), self.shared.keep(prompts)], axis=1)
        if moves.size:
            tensors = [tensor for layer in self.layers for tensor in layer]
            uploaded = {device: upload(moves, device) for device in {t.device for t in tensors}}
            for tensor in tensors:
                gaps, fillings = uploaded[tensor.device]
                tensor.index_copy_(0, gaps, tensor.index_select(0, fillings))


def tokens_that_fit(network: Network) -> int:
    per_token: Counter[torch.device] = Counter()
    for layer, device in zip(network.heads.layers, network.devices, strict=True):
        numbers = layer.key_heads * (layer.width + layer.value_width)
        per_token[device] += numbers * network.dtype.itemsize
    return min(int(_room(device) / size) for device, size in per_token.items())


def _room(device: torch.device) -> float:
    if device.type != "cuda":
        return HOST_SHARE * psutil.virtual_memory().available
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info(device)[0]
    return max(free - GPU_RESERVE, free / 2)


def _zeros(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    if device.type != "cpu":
        return torch.zeros(shape, dtype=dtype, device=device)
    # NumPy's zeros take no memory until they are written.
    raw = np.zeros(math.prod(shape) * dtype.itemsize, np.uint8)
    return torch.from_numpy(raw).view(dtype).view(shape)
