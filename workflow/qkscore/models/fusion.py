"""Compiling a model's own layers, which fuses their norms, rotations and activations."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from qkscore.errors import first_line
from qkscore.models.halves import replaced_forward

# Tokens · layers · hidden size from which fusing saves more time than compiling takes.
REPAYING_WORK = {"cpu": 3e9, "cuda": 1e11}
SMALLEST_ROW = 16  # tokens; a shorter one gains nothing, and may need kernels of its own


def repays(device: torch.device, work: float) -> bool:
    return work >= REPAYING_WORK.get(device.type, math.inf)


class _Compiled:
    """A function that is left plain once compiling it has failed."""

    def __init__(self, function: Callable[..., Any]) -> None:
        # Kernels chosen by timing would round differently from run to run.
        options: Any = {"deterministic": True, "compile_threads": 1}
        self._fused = torch.compile(function, fullgraph=True, dynamic=False, options=options)
        self._plain = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        errors = torch._dynamo.exc
        try:
            return self._fused(*args, **kwargs)
        except (errors.TorchDynamoException, errors.FailOnRecompileLimitHit) as error:
            logging.getLogger("qkscore").warning(
                "Going on without compiling: %s", first_line(error)
            )
            self._fused = self._plain
        return self._plain(*args, **kwargs)


compiled = cache(_Compiled)


def fused_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Compiled for any number of tokens, which lie on the second axis of each tensor."""
    rotations = kwargs.get("position_embeddings")
    given = [*args, *kwargs.values(), *(rotations if isinstance(rotations, tuple) else ())]
    tensors = [tensor for tensor in given if isinstance(tensor, Tensor) and tensor.ndim > 1]
    if tensors[0].shape[1] < SMALLEST_ROW:
        return function(*args, **kwargs)
    for tensor in tensors:
        torch._dynamo.maybe_mark_dynamic(tensor, 1)
    return compiled(function)(*args, **kwargs)


@contextmanager
def fused(blocks: Sequence[nn.Module]) -> Iterator[None]:
    """The last block is left alone, for the hooks that spare it work."""
    with ExitStack() as stack:
        for block in blocks[:-1]:
            forward = partial(fused_call, type(block).forward, block)
            stack.enter_context(replaced_forward(block, forward))
        yield
