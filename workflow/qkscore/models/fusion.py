"""Compiling a model's own layers, which fuses their norms, rotations and activations."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from qkscore.errors import first_line
from qkscore.models.loading import Model

# Tokens · layers · hidden size from which fusing saves more time than compiling takes.
REPAYING_WORK = {"cpu": 3e9, "cuda": 1e11}
SMALLEST_ROW = 16  # tokens; a shorter one gains nothing, and may need kernels of its own


def repays(model: Model, tokens: int) -> bool:
    least = REPAYING_WORK.get(model.device.partition(":")[0], math.inf)
    return not model.spread and tokens * model.heads.layers * model.config.hidden_size >= least


@contextmanager
def fused(model: Model) -> Iterator[None]:
    modules = [*model.blocks[:-1], model.output]  # the last layer is left to the reader's hooks
    for module in modules:
        module.forward = partial(_compiled(type(module).forward), module)
    try:
        yield
    finally:
        for module in modules:
            del module.forward


class _Compiled:
    """A forward for any number of tokens, on the second axis. Left plain if compiling fails."""

    def __init__(self, forward: Any) -> None:
        self._plain = forward
        # Kernels chosen by timing would round differently from run to run.
        options: Any = {"deterministic": True, "compile_threads": 1}
        self._fused = torch.compile(forward, fullgraph=True, dynamic=False, options=options)

    def __call__(self, module: nn.Module, hidden: Tensor, *args: Any, **kwargs: Any) -> Any:
        if self._fused is not self._plain and hidden.shape[1] >= SMALLEST_ROW:
            for given in (hidden, *args, *(kwargs.get("position_embeddings") or ())):
                if isinstance(given, Tensor):
                    torch._dynamo.maybe_mark_dynamic(given, 1)
            try:
                return self._fused(module, hidden, *args, **kwargs)
            except (
                torch._dynamo.exc.TorchDynamoException,
                torch._dynamo.exc.FailOnRecompileLimitHit,
            ) as error:
                warnings.warn(f"going on without compiling: {first_line(error)}", stacklevel=1)
                self._fused = self._plain
        return self._plain(module, hidden, *args, **kwargs)


_compiled = cache(_Compiled)
