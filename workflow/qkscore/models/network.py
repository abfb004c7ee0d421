"""A surveyed model, ready for plain passes and for passes with our own attention."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from qkscore.models.attention import FUSED_KERNELS, IMPLEMENTATION, Attender, Softmax, attending
from qkscore.models.halves import decode, logits_of, use_attention
from qkscore.models.heads import Heads
from qkscore.models.packing import Tree
from qkscore.models.taps import Taps
from qkscore.models.transfer import upload


class Network:
    """Takes `module` over, and changes it."""

    def __init__(self, module: Any, heads: Heads, plain_attention: str) -> None:
        self.module, self.heads = module, heads
        embeddings = module.get_input_embeddings().weight
        self.device: torch.device = embeddings.device
        self.dtype: torch.dtype = module.dtype
        self.decoder: nn.Module = module.get_submodule(heads.decoder)
        self.blocks: list[nn.Module] = [module.get_submodule(layer.block) for layer in heads.layers]
        self.devices = [next(block.parameters(), embeddings).device for block in self.blocks]
        self.taps = Taps(module, heads)
        self._softmaxes = [
            Softmax(index, layer.scale, layer.window, layer.softcap, self._weight(layer.sinks))
            for index, layer in enumerate(heads.layers)
        ]
        self._plain_attention, self._attention = plain_attention, ""

    def hidden_states(self, tokens: Tensor, positions: Tensor, attender: Attender) -> Tensor | None:
        """Run one row of tokens, with `attender` deciding what each of them sees."""
        self._use(IMPLEMENTATION)
        with attending(attender, self._softmaxes):
            return self._decode(input_ids=tokens[None], position_ids=positions[None])

    def read_row(self, tree: Tree, start: int, stop: int, attender: Attender) -> Tensor | None:
        tokens = upload(tree.tokens[start:stop], self.device)
        positions = upload(tree.positions[start:stop], self.device)
        return self.hidden_states(tokens, positions, attender)

    def plain_hidden_states(self, tokens: Tensor, eager: bool = False) -> Tensor | None:
        """Run a batch with the model's own attention. Rows are laid end to end in the result."""
        self._use("eager" if eager else self._plain_attention)
        return self._decode(input_ids=tokens)

    def generate(self, settings: Any, **options: Any) -> None:
        """The model's own `generate` and cache, with none of its checkpoint's settings."""
        self.module.generation_config = settings
        self._use(self._plain_attention)
        with sdpa_kernel(FUSED_KERNELS):
            self.module.generate(**options)

    def logits(self, hidden: Tensor) -> Tensor:
        output = self._output_type(last_hidden_state=hidden[None])
        return logits_of(self.module, self.decoder, output)[0]

    def _decode(self, **inputs: Tensor) -> Tensor | None:
        with sdpa_kernel(FUSED_KERNELS):
            output = decode(self.module, self.decoder, **inputs)
        if output is None:
            return None
        self._output_type = type(output)
        states: Tensor = output.last_hidden_state.flatten(0, 1)
        return states

    def _use(self, attention: str) -> None:
        if attention != self._attention:
            use_attention(self.module, attention)
            self._attention = attention

    def _weight(self, name: str | None) -> Tensor | None:
        return self.module.get_parameter(name).detach() if name else None
