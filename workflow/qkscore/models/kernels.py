"""Faster matrix products on x86 processors."""

import platform
from collections.abc import Iterable
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn

_layers: WeakValueDictionary[int, PackedLinear] = WeakValueDictionary()


class PackedLinear(nn.Module):
    """A linear layer whose weights are put in oneDNN's layout once, and not at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 512)
        self.bias, self.out_features = linear.bias, linear.out_features
        self.handle = torch.tensor([id(self)])
        _layers[id(self)] = self

    def forward(self, hidden: Tensor) -> Tensor:
        if torch.compiler.is_compiling():  # the compiler cannot take weights in this layout
            return torch.ops.qkscore.packed_linear(hidden, self.handle, self.out_features)
        return torch.ops.mkldnn._linear_pointwise(hidden, self.weight, self.bias, "none", [], "")


_OPERATOR = "qkscore::packed_linear"
torch.library.define(_OPERATOR, "(Tensor hidden, Tensor handle, int width) -> Tensor")
torch.library.impl(_OPERATOR, "cpu", lambda hidden, handle, _: _layers[int(handle)].forward(hidden))
torch.library.register_fake(
    _OPERATOR, lambda hidden, _, width: hidden.new_empty(*hidden.shape[:-1], width)
)


def has_bfloat16_instructions() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())


def pack_weights(model: nn.Module, names: Iterable[str], dtype: torch.dtype) -> None:
    """Replace these linear layers, where this processor and dtype gain by it."""
    on_x86 = platform.machine().lower() in ("x86_64", "amd64")
    native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16_instructions())
    if not (on_x86 and native and torch.backends.mkldnn.is_available()):
        return
    for name in names:
        linear = model.get_submodule(name)
        if type(linear) is nn.Linear and linear.weight.dtype == dtype:
            packed = PackedLinear(linear)
            if _agree(packed, linear):
                model.set_submodule(name, packed)


@torch.inference_mode()
def _agree(packed: PackedLinear, linear: nn.Linear) -> bool:
    given = torch.linspace(-1, 1, linear.in_features, dtype=linear.weight.dtype)[None]
    ours, theirs = packed(given).float(), linear(given).float()
    return bool((ours - theirs).norm() <= 0.01 * theirs.norm())
