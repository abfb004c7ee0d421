"""The fast pass: candidates are read as one prefix tree."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qkscore.models.attention import Softmax
from qkscore.models.fusion import fused
from qkscore.models.network import Network
from qkscore.models.packing import Tree, row_bounds
from qkscore.models.reading import Reading, Wanted
from qkscore.models.recording import Pending, Recording
from qkscore.models.signals.base import Pass
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender


@torch.inference_mode()
def read_packed(
    network: Network, wanted: Wanted, readings: Sequence[Reading], budget: int, fuse: bool = False
) -> Pending:
    tree = Tree.of([reading.inputs(wanted.inside) for reading in readings])
    attender, paths = TreeAttender(tree), list(zip(readings, tree.paths, strict=True))
    recording = Recording(Pass(network, wanted, paths, attender), fuse)

    def silencing(softmax: Softmax, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        output = attender(softmax, query, key, value)
        for layer, head in wanted.silenced:
            if layer == softmax.layer:
                output[:, head].zero_()
        return output

    for start, stop in row_bounds(len(tree), network.heads.row_length(budget)):
        attender.begin_row(start, stop)
        with ExitStack() as shortcuts:
            if fuse:
                shortcuts.enter_context(fused(network.blocks))
            if feed_forward := getattr(network.blocks[-1], "mlp", None):
                rows = recording.last_outputs(start, stop)
                shortcuts.enter_context(_only_for(feed_forward, rows))
            recording.read_row(start, stop, partial(network.read_row, tree, start, stop, silencing))
    return recording.pending()


@contextmanager
def _only_for(feed_forward: nn.Module, wanted: np.ndarray) -> Iterator[None]:
    """Run the last layer's feed-forward only at the rows whose output will be read."""
    rows = wanted if len(wanted) else np.zeros(1, np.int64)
    whole: list[Tensor] = []

    def gather(_: nn.Module, args: tuple[Tensor, ...], kwargs: Any) -> Any:
        if len(args) != 1 or kwargs or args[0].ndim != 3:
            return None  # it takes more than the hidden states, and so runs whole
        whole.append(args[0])
        return (args[0][:, upload(rows, args[0].device)],), kwargs

    def scatter(_: nn.Module, __: Any, output: Any) -> Any:
        if not whole:
            return None
        states, *routing = output if isinstance(output, tuple) else (output,)
        states = torch.zeros_like(whole.pop()).index_copy_(1, upload(rows, states.device), states)
        return (states, *routing) if routing else states

    with (
        feed_forward.register_forward_pre_hook(gather, with_kwargs=True),
        feed_forward.register_forward_hook(scatter),
    ):
        yield
