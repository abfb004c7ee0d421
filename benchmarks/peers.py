"""The ways that QK scores are read without qkscore, each given every fair advantage.

All get prompts sorted by length, no padding mask, one run for a question's options, and the
output layer only where a log-probability is read.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from qkscore.models.attention import FUSED_KERNELS
from qkscore.models.extraction import ItemSet
from qkscore.models.heads import dot_products
from qkscore.models.packing import length_batches
from qkscore.models.reading import Reading
from qkscore.models.tokens import Encoder
from qkscore.models.weights import borrow_weights

# Token ids → each layer's queries, each layer's keys, and the last hidden states.
Forward = Callable[[Tensor], tuple[list[Tensor], list[Tensor], Tensor]]


def load(folder: Path, dtype: str, device: str) -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, device_map=device, use_kernels=False
    ).eval()


def with_hooks(network: Any) -> Forward:
    def forward(ids: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
        queries: list[Tensor] = []
        keys: list[Tensor] = []
        with ExitStack() as hooks:
            for layer in network.model.layers:
                attention = layer.self_attn
                hooks.enter_context(
                    attention.q_proj.register_forward_hook(lambda *call: queries.append(call[2]))
                )
                hooks.enter_context(
                    attention.k_proj.register_forward_hook(lambda *call: keys.append(call[2]))
                )
            hidden = network.model(ids, use_cache=False).last_hidden_state
        return queries, keys, hidden

    return forward


class _Latest:
    output: Tensor


class _Kept(nn.Module):
    """Compiled code would not run a hook, so the projection itself keeps its output."""

    def __init__(self, projection: nn.Module, latest: _Latest) -> None:
        super().__init__()
        self.projection, self.latest = projection, latest

    def forward(self, hidden: Tensor) -> Tensor:
        output: Tensor = self.projection(hidden)
        self.latest.output = output
        return output


def with_compiling(network: Any) -> Forward:
    """Each layer under `torch.compile`, once for batches of every shape."""
    decoder, query, key = borrow_weights(network).model, _Latest(), _Latest()
    queries: list[Tensor] = []
    keys: list[Tensor] = []
    own_forward = type(decoder.layers[0]).forward

    @torch.compile(dynamic=False, fullgraph=True)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        return own_forward(*args, **kwargs)

    def run(layer: nn.Module, hidden: Tensor, **kwargs: Any) -> Any:
        torch._dynamo.maybe_mark_dynamic(hidden, [0, 1])
        for tensor in (*kwargs["position_embeddings"], kwargs["position_ids"]):
            torch._dynamo.maybe_mark_dynamic(tensor, 1)
        output = compiled(layer, hidden, **kwargs)
        queries.append(query.output)
        keys.append(key.output)
        return output

    for layer in decoder.layers:
        attention = layer.self_attn
        attention.q_proj, attention.k_proj = (
            _Kept(attention.q_proj, query),
            _Kept(attention.k_proj, key),
        )
        layer.forward = partial(run, layer)

    def forward(ids: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
        queries.clear()
        keys.clear()
        return queries, keys, decoder(ids, use_cache=False).last_hidden_state

    return forward


def with_nnsight(network: Any) -> Forward:
    import nnsight

    traced = nnsight.NNsight(network.model)

    def forward(ids: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
        queries: list[Tensor] = []
        keys: list[Tensor] = []
        with traced.trace(ids, use_cache=False):
            for layer in traced.layers:
                queries.append(layer.self_attn.q_proj.output)
                keys.append(layer.self_attn.k_proj.output)
            hidden = traced.norm.output.save()
        return queries, keys, hidden

    return forward


def with_transformer_lens(network: Any) -> Forward:
    from transformer_lens.model_bridge import TransformerBridge

    bridge = TransformerBridge.boot_transformers(
        network.name_or_path, device=network.device, dtype=network.dtype
    )
    layers = range(network.config.num_hidden_layers)
    names = [[f"blocks.{layer}.attn.{side}.hook_out" for layer in layers] for side in "qk"]
    last = f"blocks.{layers[-1]}.hook_out"

    def forward(ids: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
        wanted = [*names[0], *names[1], last]
        _, cache = bridge.run_with_cache(ids, names_filter=wanted, stop_at_layer=len(layers))
        queries, keys = ([cache[name] for name in side] for side in names)
        return queries, keys, network.model.norm(cache[last])

    return forward


SINGLY = "one at a time"
# Each with the package that it needs.
PEERS = {
    "sorted batches": ("torch", with_hooks),
    "compiled batches": ("torch", with_compiling),
    "nnsight": ("nnsight", with_nnsight),
    "TransformerLens": ("transformer_lens", with_transformer_lens),
    SINGLY: ("torch", with_hooks),
}


def encode(encoder: Encoder, sets: Sequence[ItemSet]) -> list[Reading]:
    passages = [p for items, prompt, _ in sets for item in items for p in prompt.passages(item)]
    encoded = encoder.plain([passage.text for passage in passages])
    return [e.reading(p) for e, p in zip(encoded, passages, strict=True)]


@torch.inference_mode()
def score(
    forward: Forward, network: Any, readings: Sequence[Reading], budget: int, qk: bool = True
) -> np.ndarray:
    """Candidates × (layers · heads + 1), as qkscore's forward pass gives them."""
    runs = defaultdict(list)
    for index, reading in enumerate(readings):
        runs[tuple(reading.inputs(qk).tolist())].append(index)
    config, width = network.config, network.model.layers[0].self_attn.head_dim
    heads = config.num_hidden_layers * config.num_attention_heads
    results = np.zeros((len(readings), heads + 1), np.float32)
    distinct = list(runs)
    for numbers in length_batches(list(map(len, distinct)), budget):
        batch = [distinct[number] for number in numbers]
        ids = torch.tensor([[*run, *[0] * (len(batch[-1]) - len(run))] for run in batch])
        with sdpa_kernel(FUSED_KERNELS):  # cuDNN, the default, would plan for every new shape
            queries, keys, hidden = forward(ids.to(network.device))
        rows = [row for row, run in enumerate(batch) for _ in runs[run]]
        indices = [index for run in batch for index in runs[run]]
        read = [readings[index] for index in indices]
        if qk:
            places = [rows, [r.query for r in read], [r.key for r in read]]
            at_row, at_query, at_key = torch.tensor(places, device=network.device)
            shape = len(rows), -1, width
            products = [
                dot_products(q[at_row, at_query].reshape(shape), k[at_row, at_key].reshape(shape))
                for q, k in zip(queries, keys, strict=True)
            ]
            results[indices, :-1] = torch.cat(products, 1).cpu().numpy()
        results[indices, -1] = _log_probabilities(network, hidden, rows, read)
    return results


def _log_probabilities(
    network: Any, hidden: Tensor, rows: list[int], read: list[Reading]
) -> np.ndarray:
    entries = np.array(
        [
            (owner, row * hidden.shape[1] + position - 1, reading.tokens[position])
            for owner, (row, reading) in enumerate(zip(rows, read, strict=True))
            for position in range(reading.answer, len(reading.tokens))
        ]
    )
    places, inverse = np.unique(entries[:, 1], return_inverse=True)
    table = network.lm_head(hidden.flatten(0, 1)[places]).float().log_softmax(-1)
    return np.bincount(entries[:, 0], table[inverse, entries[:, 2]].cpu().numpy())
