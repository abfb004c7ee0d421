"""Replaying a step as a CUDA graph: launching its kernels takes longer than running them."""

import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor


class Replay:
    def __init__(self) -> None:
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor] | None] = {}

    def __call__(self, run: Callable[[Tensor], None], given: Tensor, key: Hashable) -> None:
        """`run(given)`. Under one `key`, only the values in `given` may change.

        The first call under a key runs plainly, so that all is compiled when the second records.
        """
        if key not in self._graphs:
            self._graphs[key] = None
            run(given)
            return
        with torch.cuda.device(given.device):
            graph, recorded = self._graphs[key] = self._graphs[key] or self._record(run, given)
            recorded.copy_(given)
            graph.replay()

    def _record(
        self, run: Callable[[Tensor], None], given: Tensor
    ) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph, given = torch.cuda.CUDAGraph(), given.clone()
        with torch.cuda.graph(graph, self._pool, _stream(given.device)), _without_waiting():
            run(given)
        return graph, given


@contextmanager
def _without_waiting() -> Iterator[None]:
    """Refuse a model that asks for a value, before CUDA would spoil the whole recording."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that this mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """One for all recordings, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)
