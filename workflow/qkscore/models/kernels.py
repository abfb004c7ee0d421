"""Faster matrix products on x86 processors."""

import platform

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
    """A linear layer whose weights are put in oneDNN's layout once, and not at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 512)
        self.bias = linear.bias

    def forward(self, hidden: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(
            hidden, self.packed, self.bias, "none", [], ""
        )
        return product


def has_bfloat16_instructions() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def pack_weights(model: nn.Module, dtype: torch.dtype) -> None:
    """Replace the model's linear layers, where this processor and dtype gain by it."""
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16_instructions())
    if on_x86 and native and torch.backends.mkldnn.is_available():
        for name in [name for name, module in model.named_modules() if type(module) is nn.Linear]:
            linear = model.get_submodule(name)
            assert isinstance(linear, nn.Linear)
            model.set_submodule(name, PackedLinear(linear))
