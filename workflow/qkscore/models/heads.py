"""Where each architecture keeps its queries, keys and head outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from torch import Tensor, nn

from qkscore.errors import QKScoreError, unknown

TAPS = ("projection", "normed")
Head = tuple[int, int]  # layer and head


@dataclass(frozen=True)
class Architecture:
    blocks: str = "layers"
    attention: str = "self_attn"
    fused: str | None = None  # one projection that makes queries, keys and values
    interleaved: bool = False  # ... head by head, and not all the queries first
    norm: Literal["tokens first", "heads first"] | None = None  # layout of q_norm's output


ARCHITECTURES = {
    "llama": Architecture(),
    "mistral": Architecture(),
    "qwen2": Architecture(),
    "qwen3": Architecture(norm="tokens first"),
    "gemma2": Architecture(),
    "gemma3_text": Architecture(norm="heads first"),
    "olmo2": Architecture(norm="tokens first"),
    "phi3": Architecture(fused="qkv_proj"),
    "gpt2": Architecture("h", "attn", fused="c_attn"),
    "gpt_neox": Architecture("layers", "attention", "query_key_value", interleaved=True),
}


class Tap(NamedTuple):
    module: str  # its name within a block
    view: Callable[[Tensor], Tensor]  # the module's output → tokens × heads × width


class Heads:
    """The attention heads of a model with this (text) config."""

    def __init__(self, config: Any, tap: str = "projection") -> None:
        if tap not in TAPS:
            raise unknown("tap point", tap, TAPS)
        if config.model_type not in ARCHITECTURES:
            raise QKScoreError(
                f"cannot read queries and keys of the {config.model_type!r} architecture; "
                f"supported are {', '.join(ARCHITECTURES)}"
            )
        kinds = set(getattr(config, "layer_types", None) or ())
        if kinds - {"full_attention", "sliding_attention"} or getattr(
            config, "use_bidirectional_attention", False
        ):
            raise QKScoreError("cannot read a model whose layers are not all causal attention")
        self.architecture = ARCHITECTURES[config.model_type]
        if tap == "normed" and not self.architecture.norm:
            raise QKScoreError(f"{config.model_type} has no query/key norm, so no 'normed' tap")
        self.tap = tap
        self.layers: int = config.num_hidden_layers
        self.count: int = config.num_attention_heads
        self.key_count: int = getattr(config, "num_key_value_heads", None) or self.count
        self.width: int = getattr(config, "head_dim", None) or config.hidden_size // self.count

    def blocks(self, decoder: nn.Module) -> list[nn.Module]:
        return list(decoder.get_submodule(self.architecture.blocks).children())

    def taps(self) -> tuple[Tap, Tap]:
        """The query tap and the key tap."""
        layout = self.architecture
        if layout.fused:
            fused = f"{layout.attention}.{layout.fused}"
            queries, keys = slice(self.count), slice(self.count, self.count + self.key_count)
            if layout.interleaved:
                queries, keys = slice(0, None, 3), slice(1, None, 3)
            return (
                Tap(fused, lambda output: self._by_head(output)[:, queries]),
                Tap(fused, lambda output: self._by_head(output)[:, keys]),
            )
        name = "norm" if self.tap == "normed" else "proj"
        heads_first = name == "norm" and layout.norm == "heads first"
        view = (lambda output: output[0].transpose(0, 1)) if heads_first else self._by_head
        return Tap(f"{layout.attention}.q_{name}", view), Tap(f"{layout.attention}.k_{name}", view)

    def _by_head(self, output: Tensor) -> Tensor:
        return output.reshape(output.shape[1], -1, self.width)


def dot_products(queries: Tensor, keys: Tensor) -> Tensor:
    """Pairs × heads, in float32, from pairs × heads × width and pairs × key heads × width."""
    grouped = queries.float().unflatten(1, (keys.shape[1], -1))
    return (grouped * keys.float().unsqueeze(2)).sum(-1).flatten(1)
