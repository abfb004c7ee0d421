"""The model's own forward pass, in sorted batches: the reference, and the path for any model."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from qkscore.errors import QKScoreError
from qkscore.models.network import Network
from qkscore.models.packing import length_batches
from qkscore.models.reading import Reading, Wanted
from qkscore.models.recording import Pending, Recording
from qkscore.models.signals.base import Pass
from qkscore.models.transfer import upload


@torch.inference_mode()
def read_plain(
    network: Network, wanted: Wanted, readings: Sequence[Reading], budget: int
) -> Pending:
    """Padding is on the right, where no token of a causal model sees it."""
    inputs = [reading.inputs(wanted.inside) for reading in readings]
    readers: dict[bytes, list[int]] = {}
    for index, tokens in enumerate(inputs):
        readers.setdefault(tokens.tobytes(), []).append(index)
    runs = list(readers.values())
    parts = []
    for batch in length_batches([len(inputs[run[0]]) for run in runs], budget):
        length = len(inputs[runs[batch[-1]][0]])
        padded = np.empty((len(batch), length), np.int64)
        indices, paths = [], []
        for row, run in enumerate(runs[number] for number in batch):
            padded[row] = np.resize(inputs[run[0]], length)
            indices += run
            paths += [(readings[index], row * length + np.arange(length)) for index in run]
        recording = Recording(Pass(network, wanted, paths))
        with ExitStack() as hooks:
            _silence(network, wanted, hooks)
            given = upload(padded, network.device), "attention" in wanted.signals
            recording.read_row(0, padded.size, partial(network.plain_hidden_states, *given))
        parts.append((indices, recording.pending()))
    return gathered(parts)


def gathered(parts: Sequence[tuple[list[int], Pending]]) -> Pending:
    """One result in input order, from parts that each give the readings at some indices."""
    order = np.argsort([index for indices, _ in parts for index in indices])
    return lambda: np.concatenate([pending() for _, pending in parts])[order]


def _silence(network: Network, wanted: Wanted, hooks: ExitStack) -> None:
    def zero(head: int, _: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        outputs = args[0].unflatten(-1, (network.heads.count, -1)).clone()
        outputs[..., head, :] = 0
        return outputs.flatten(-2), *args[1:]

    for layer, head in wanted.silenced:
        if not (name := network.heads.layers[layer].output):
            raise QKScoreError("cannot ablate heads: the output projection was not found")
        projection = network.module.get_submodule(name)
        hooks.enter_context(projection.register_forward_pre_hook(partial(zero, head)))
