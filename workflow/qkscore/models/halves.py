"""A model's own forward pass in two halves: up to the last hidden states, and on to the logits.

Both call the whole model, so nothing that it does around its decoder or output layer is missed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn


class Finished(Exception):
    """Raised by a hook to end a forward pass that has given all that is wanted."""


def decode(model: nn.Module, decoder: nn.Module, **inputs: Tensor) -> Any:
    """The decoder's output, or None if a hook ended the pass before it."""
    outputs = []

    def finish(_module: nn.Module, _args: Any, output: Any) -> None:
        outputs.append(output)
        raise Finished

    with decoder.register_forward_hook(finish), suppress(Finished):
        model(**inputs, use_cache=False)
    return outputs[0] if outputs else None


def logits_of(model: nn.Module, decoder: nn.Module, output: Any) -> Tensor:
    """The logits that the model gives when its decoder gives `output`."""
    hidden = output.last_hidden_state
    tokens = hidden.new_zeros(hidden.shape[:2], dtype=torch.long)
    with replaced_forward(decoder, lambda *_, **__: output):
        logits: Tensor = model(input_ids=tokens, use_cache=False).logits
    return logits


@contextmanager
def replaced_forward(module: nn.Module, forward: Any) -> Iterator[None]:
    own = vars(module).get("forward")  # Accelerate gives modules one of their own
    module.forward = forward
    try:
        yield
    finally:
        del module.forward
        if own:
            module.forward = own


def use_attention(model: nn.Module, implementation: str) -> None:
    for module in model.modules():
        if hasattr(config := getattr(module, "config", None), "_attn_implementation"):
            config._attn_implementation = implementation  # type: ignore[union-attr]
