"""Timing rivals against each other on a noisy machine."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import torch


def race(rivals: Mapping[str, Callable[[], Any]], rounds: int) -> dict[str, tuple[float, Any]]:
    """Each rival's best time and its result. They take turns, so that noise falls on all alike."""
    best: dict[str, tuple[float, Any]] = {}
    for _ in range(rounds):
        for name, run in rivals.items():
            start = time.perf_counter()
            result = run()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            seconds = time.perf_counter() - start
            if name not in best or seconds < best[name][0]:
                best[name] = seconds, result
    return best


def matmul_rate(dtype: str, device: str, seconds: float = 0) -> float:
    """Operations a second of `torch.nn.functional.linear`, at the best of a few large shapes.

    A GPU is slower once it is at its power limit, so `seconds` of work may come first.
    """
    rates = []
    times, rounds = (40, 1) if seconds else (4, 5)
    for size in (1024, 2048) if device == "cpu" else (4096, 8192):
        matrix = torch.randn(size, size, dtype=getattr(torch, dtype), device=device)

        def multiply(matrix: torch.Tensor = matrix) -> None:
            for _ in range(times):
                torch.nn.functional.linear(matrix, matrix)

        warm = time.perf_counter() + seconds / 2
        while time.perf_counter() < warm:
            race({"": multiply}, 1)
        rates.append(2 * times * size**3 / race({"": multiply}, rounds)[""][0])
    return max(rates)


def copy_rate(device: str) -> float:
    """Bytes a second, read and written, of a large copy."""
    source = torch.rand(1 << 26 if device == "cpu" else 1 << 28, device=device)
    target = torch.empty_like(source)
    return 2 * source.nbytes / race({"": lambda: target.copy_(source)}, 8)[""][0]
