"""Our own attention inside unmodified Hugging Face models: the plug, and the arithmetic."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend
from transformers import AttentionInterface

IMPLEMENTATION = "qkscore"
# Not cuDNN's, which spends longer on planning each new shape than a whole row takes.
FUSED_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Softmax(NamedTuple):
    """How one layer weighs its keys."""

    layer: int  # counting only those with attention
    scale: float
    window: int | None
    softcap: float | None
    sinks: Tensor | None  # for each head, the logit of attending to nothing


class Attender(Protocol):
    def __call__(self, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Takes and returns tokens × heads × width."""


_pass: ContextVar[tuple[Attender, Iterator[Softmax]]] = ContextVar("pass")


@contextmanager
def attending(attender: Attender, layers: Sequence[Softmax]) -> Iterator[None]:
    """Have `attender` serve one forward pass."""
    token = _pass.set((attender, iter(layers)))
    try:
        yield
    finally:
        _pass.reset(token)


def _dispatch(
    _module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **__: Any
) -> tuple[Tensor, None]:
    """The other arguments were read by the survey, which lets no unknown one get here."""
    tensors = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    return torch.ops.qkscore.attention(*tensors)[None], None


def _serve(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    attender, layers = _pass.get()
    return attender(next(layers), query, key, value).contiguous()


def blank_output(query: Tensor, _key: Tensor, value: Tensor) -> Tensor:
    return query.new_empty(*query.shape[:2], value.shape[2])


# An operator is opaque to the compiler, so one compiled layer serves all layers and attenders.
torch.library.define("qkscore::attention", "(Tensor query, Tensor key, Tensor value) -> Tensor")
torch.library.impl("qkscore::attention", "default", _serve)
torch.library.register_fake("qkscore::attention", blank_output)
AttentionInterface.register(IMPLEMENTATION, _dispatch)


def attend(softmax: Softmax, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """Softmax attention for a batch of blocks, with an additive mask of blocks × queries × keys.

    `query` and the result are blocks × key heads × heads that share one × queries × width, and
    `key` and `value` are blocks × key heads × keys × width.
    """
    _, key_heads, sharing, *_ = query.shape
    folded = query.flatten(2, 3)
    # On a processor, two plain products beat the fused kernel.
    fused = not query.is_cpu or query.dtype == torch.float16
    if fused and not softmax.softcap and softmax.sinks is None:
        mask = mask[:, None].repeat(1, 1, sharing, 1)
        mixed = nn.functional.scaled_dot_product_attention(
            folded, key, value, mask, scale=softmax.scale
        )
    else:
        products = similarities(folded, key).unflatten(2, (sharing, -1))
        sinks = None if softmax.sinks is None else softmax.sinks.view(key_heads, sharing, 1, 1)
        shares = weights(masked_logits(softmax, products, mask[:, None, None]), sinks)
        mixed = shares.to(value.dtype).flatten(2, 3) @ value
    return mixed.unflatten(2, (sharing, -1))


def similarities(query: Tensor, key: Tensor) -> Tensor:
    """Blocks × key heads × queries × keys. In float32, except that a processor keeps bfloat16."""
    left, right = query.flatten(0, 1), key.flatten(0, 1).mT
    if query.dtype == torch.float32 or (query.is_cpu and query.dtype == torch.bfloat16):
        products = torch.bmm(left, right)
    elif query.is_cuda:
        products = torch.bmm(left, right, torch.float32)
    else:
        products = torch.bmm(left.float(), right.float())
    return products.unflatten(0, query.shape[:2])


def masked_logits(softmax: Softmax, products: Tensor, mask: Tensor) -> Tensor:
    """From `similarities`, which are overwritten."""
    scale = softmax.scale
    if softmax.softcap:
        products, scale = products.mul_(scale / softmax.softcap).tanh_(), softmax.softcap
    return torch.add(mask, products, alpha=scale, out=products)


def weights(logits: Tensor, sinks: Tensor | None) -> Tensor:
    if sinks is None:
        return logits.softmax(-1)
    return logits.softmax(-1) * torch.sigmoid(logits.float().logsumexp(-1, keepdim=True) - sinks)


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.full_like(visible, -torch.inf, dtype=dtype).masked_fill_(visible, 0)
