"""Our own attention inside unmodified Hugging Face models: the plug, and the arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

IMPLEMENTATION = "qkscore"
# Not cuDNN's, which spends longer on planning each new shape than a whole row takes.
FUSED_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Layer(NamedTuple):
    """What a model tells the attention function about the layer that calls it."""

    number: int
    scale: float
    window: int | None
    softcap: float | None


class Attender(Protocol):
    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Takes and returns tokens × heads × width."""


_pass: ContextVar[tuple[Attender, Iterator[int]]] = ContextVar("pass")


@contextmanager
def attending(attender: Attender) -> Iterator[None]:
    """Have `attender` serve one forward pass."""
    token = _pass.set((attender, count()))
    try:
        with sdpa_kernel(FUSED_KERNELS):
            yield
    finally:
        _pass.reset(token)


def _dispatch(
    _module: nn.Module, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    tensors = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    scale = given.get("scaling") or query.shape[-1] ** -0.5
    settings = scale, given.get("sliding_window"), given.get("softcap")
    return torch.ops.qkscore.attention(*tensors, *settings)[None], None


def _serve(query: Tensor, key: Tensor, value: Tensor, *settings: Any) -> Tensor:
    attender, layers = _pass.get()
    return attender(Layer(next(layers), *settings), query, key, value).contiguous()


# An operator is opaque to the compiler, so one compiled layer serves all layers and attenders.
torch.library.define(
    "qkscore::attention",
    "(Tensor query, Tensor key, Tensor value, float scale, int? window, float? softcap) -> Tensor",
)
torch.library.impl("qkscore::attention", "default", _serve)
torch.library.register_fake("qkscore::attention", lambda query, *_: query.new_empty(query.shape))
AttentionInterface.register(IMPLEMENTATION, _dispatch)


def attend(layer: Layer, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Softmax attention for a batch of blocks, with an additive mask of blocks × queries × keys.

    `query` and the result are blocks × key heads × heads that share one × queries × width, and
    `key` and `value` are blocks × key heads × keys × width.
    """
    sharing = query.shape[2]
    folded = query.flatten(2, 3)
    # On a processor, two plain products beat the fused kernel.
    if layer.softcap or (query.is_cpu and query.dtype != torch.float16):
        logits = similarities(folded.flatten(0, 1), key.flatten(0, 1)).view(*query.shape[:4], -1)
        mixed = weights(layer, logits, mask[:, None, None]).flatten(2, 3) @ value
    else:
        mask = mask[:, None].repeat(1, 1, sharing, 1)
        mixed = nn.functional.scaled_dot_product_attention(
            folded, key, value, mask, scale=layer.scale
        )
    return mixed.unflatten(2, (sharing, -1))


def similarities(query: Tensor, key: Tensor) -> Tensor:
    """Batch × queries × keys. In float32, except that a processor keeps bfloat16."""
    if query.dtype == torch.float32 or (query.is_cpu and query.dtype == torch.bfloat16):
        return torch.bmm(query, key.mT)
    if query.is_cuda:
        return torch.bmm(query, key.mT, torch.float32)
    return torch.bmm(query.float(), key.float().mT)


def weights(layer: Layer, logits: Tensor, mask: Tensor) -> Tensor:
    """From `similarities`, which are overwritten, to attention weights in the mask's dtype."""
    scale = layer.scale
    if layer.softcap:
        logits, scale = logits.mul_(scale / layer.softcap).tanh_(), layer.softcap
    return torch.add(mask, logits, alpha=scale, out=logits).softmax(-1).to(mask.dtype)


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.full_like(visible, -torch.inf, dtype=dtype).masked_fill_(visible, 0)
