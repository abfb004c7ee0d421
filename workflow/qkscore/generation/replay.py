"""Replaying a step as a CUDA graph: launching its kernels takes longer than running them."""

from collections.abc import Callable, Hashable
from functools import cache

import torch
from torch import Tensor


class Replay:
    def __init__(self) -> None:
        self._key: Hashable = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._outputs: tuple[Tensor, ...] = ()

    def __call__(
        self, run: Callable[[Tensor], tuple[Tensor, ...]], given: Tensor, key: Hashable
    ) -> tuple[Tensor, ...]:
        """`run(given)`, good until the next call. Under one `key`, only `given` may change.

        The first call under a key runs plainly, so that all is allocated when the second records.
        """
        if key != self._key:
            self._key, self._graph, self._outputs = key, None, ()
            return run(given)
        with torch.cuda.device(given.device):
            if self._graph is None:
                self._graph, self._given = torch.cuda.CUDAGraph(), given.clone()
                with torch.cuda.graph(self._graph, stream=_stream(given.device)):
                    self._outputs = run(self._given)
            self._given.copy_(given)
            self._graph.replay()
        return self._outputs


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """One for all recordings, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)
