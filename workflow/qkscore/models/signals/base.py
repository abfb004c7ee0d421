"""What recorders are given, and the two ways in which they keep vectors.

A pass runs numbered nodes a row at a time. Each reading comes with its path, the nodes of its
tokens, so the same code serves a prefix tree and a padded batch.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from qkscore.models.network import Network
from qkscore.models.reading import Reading, Wanted
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender

Shapes = Mapping[int, tuple[int, ...]]  # of a token's vectors, for each layer that is kept
AtRows = Callable[[Tensor], Tensor]  # a layer's vectors at some places in the row


class Pass(NamedTuple):
    network: Network
    wanted: Wanted
    paths: Sequence[tuple[Reading, np.ndarray]]
    attender: TreeAttender | None = None  # none in a plain pass

    def nodes(self, position: str) -> np.ndarray:
        """Each candidate's node at its "key" or its "query"."""
        return np.array([path[getattr(reading, position)] for reading, path in self.paths])


class Recorder(Protocol):
    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        """Watch the row of these nodes."""

    def values(self) -> Tensor:
        """After the last row; candidates first."""


class AtNodes:
    """Vectors at one node for each candidate."""

    def __init__(self, network: Network, nodes: np.ndarray, shapes: Shapes) -> None:
        self._device = network.device
        self._nodes, inverse = np.unique(nodes, return_inverse=True)
        self._inverse = upload(inverse, self._device)
        # Allocated before the pass: small tensors that outlive a row would fragment the heap.
        self._kept = {
            layer: torch.empty(len(self._nodes), *shape, dtype=network.dtype, device=self._device)
            for layer, shape in shapes.items()
        }

    def begin_row(self, start: int, stop: int) -> None:
        self._inside = slice(*np.searchsorted(self._nodes, [start, stop]))
        self._rows = upload(self._nodes[self._inside] - start, self._device)

    def keep(self, layer: int, at: AtRows) -> None:
        self._kept[layer][self._inside] = at(self._rows)

    def __getitem__(self, layer: int) -> Tensor:
        return self._kept[layer][self._inverse]


class OwnMeans:
    """The mean of the vectors at each candidate's own tokens, in float32."""

    def __init__(self, run: Pass, shapes: Shapes) -> None:
        self._device = run.network.device
        self._nodes, self._owners = owned(
            [path[reading.first : reading.last + 1] for reading, path in run.paths]
        )
        self._sizes = np.bincount(self._owners)
        self._kept = {
            layer: torch.zeros(len(run.paths), *shape, dtype=torch.float32, device=self._device)
            for layer, shape in shapes.items()
        }

    def begin_row(self, start: int, stop: int) -> None:
        inside = (start <= self._nodes) & (self._nodes < stop)
        rows, row_of = np.unique(self._nodes[inside] - start, return_inverse=True)
        owners, owner_of = np.unique(self._owners[inside], return_inverse=True)
        shares = np.zeros((len(owners), len(rows)), np.float32)
        shares[owner_of, row_of] = 1 / self._sizes[self._owners[inside]]
        self._row = [upload(array, self._device) for array in (rows, owners, shares)]

    def keep(self, layer: int, at: AtRows) -> None:
        rows, owners, shares = self._row
        # A product adds in one order every time, which a GPU's scattered sums do not.
        vectors = at(rows).to(self._device, torch.float32)
        self._kept[layer][owners] += torch.tensordot(shares, vectors, 1)

    def __getitem__(self, layer: int) -> Tensor:
        return self._kept[layer]


def owned(spans: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of all spans end to end, and the candidate that each belongs to."""
    return np.concatenate(spans), np.repeat(np.arange(len(spans)), list(map(len, spans)))
