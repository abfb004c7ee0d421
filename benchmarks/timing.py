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


def matmul_rate(dtype: str, device: str) -> float:
    """Operations a second of `torch.nn.functional.linear`, at the best of a few large shapes."""
    rates = []
    for size in (1024, 2048) if device == "cpu" else (4096, 8192):
        matrix = torch.randn(size, size, dtype=getattr(torch, dtype), device=device)

        def multiply(matrix: torch.Tensor = matrix) -> None:
            for _ in range(4):
                torch.nn.functional.linear(matrix, matrix)

        rates.append(8 * size**3 / race({"": multiply}, 5)[""][0])
    return max(rates)
