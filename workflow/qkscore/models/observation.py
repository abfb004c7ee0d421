"""Watching a model's attention layers over a few tokens, with their outputs held at zero.

No layer's input then depends on another's queries or keys, so all can be tested at once.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface

from qkscore.models.attention import blank_output
from qkscore.models.halves import use_attention

IMPLEMENTATION = "qkscore_observation"
TOKENS = 11
WEIGHTS = torch.empty(0)  # stands for a layer's attention weights, to see if they are passed on


class Mask(NamedTuple):
    causal: bool
    window: int | None


class Call(NamedTuple):
    """What one layer passed to the attention function. Tensors are tokens × heads × width."""

    module: nn.Module
    query: Tensor
    key: Tensor
    value: Tensor
    mask: Mask | None  # none where the model makes its own
    options: dict[str, Any]


class Observation(NamedTuple):
    calls: list[Call]
    inputs: dict[str, Any]  # of each module that ran, by name
    outputs: dict[str, Any]
    logits: Tensor


_calls: ContextVar[list[Call]] = ContextVar("calls")


@torch.inference_mode()
def observe(
    model: nn.Module,
    tokens: Tensor,
    changes: Mapping[str, Callable[[Tensor], Tensor]] = {},
    rotated: bool = False,
) -> Observation:
    """Unless `rotated`, all tokens are at position zero. `changes` replace modules' outputs."""
    positions = torch.arange(len(tokens), device=tokens.device) * rotated
    calls: list[Call] = []
    inputs: dict[str, Any] = {}
    outputs: dict[str, Any] = {}

    def watch(name: str, _: nn.Module, args: tuple[Any, ...], output: Any) -> Any:
        inputs[name] = args[0] if args else None
        outputs[name] = changes[name](output) if name in changes else output
        return outputs[name]

    use_attention(model, IMPLEMENTATION)
    with ExitStack() as stack:
        stack.callback(_calls.reset, _calls.set(calls))
        for name, module in model.named_modules():
            stack.enter_context(module.register_forward_hook(partial(watch, name)))
        output = model(
            input_ids=tokens[None],
            position_ids=positions[None],
            attention_mask=torch.ones_like(tokens)[None],
            use_cache=False,
        )
    return Observation(calls, inputs, outputs, output.logits)


def states_in(output: Any) -> Any:
    """Of what a layer returns."""
    return output[0] if isinstance(output, tuple | list) else output


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Any,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    _calls.get().append(Call(module, query, key, value, _read_mask(attention_mask), options))
    return blank_output(query, key, value).zero_()[None], WEIGHTS


def _write_mask(
    mask_function: Callable[..., Tensor],
    device: torch.device,
    local_size: int | None = None,
    **_: Any,
) -> Tensor:
    """What the mask is, as a number in a tensor of its shape, which survives slicing and moving."""

    def sees(query: int, key: int) -> bool:
        return bool(mask_function(*torch.tensor([0, 0, query, key], device=device)))

    # A local mask that is not a window is a chunk, within which it hides nothing.
    window = local_size if local_size and sees(local_size, local_size - 1) else 0
    number = -1 if sees(0, 1) else window
    return torch.full((1, 1, TOKENS, TOKENS), number, dtype=torch.int32, device=device)


def _read_mask(mask: Any) -> Mask | None:
    if not isinstance(mask, Tensor) or mask.dtype != torch.int32 or len(mask.unique()) > 1:
        return None
    number = int(mask.max())
    return Mask(causal=number >= 0, window=number if number > 0 else None)


AttentionInterface.register(IMPLEMENTATION, _attend)
AttentionMaskInterface.register(IMPLEMENTATION, _write_mask)
