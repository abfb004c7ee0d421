"""Residual states at each candidate's own tokens, after a few layers."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor

from qkscore.models.observation import states_in
from qkscore.models.signals.base import OwnMeans, Pass

LARGEST = torch.finfo(torch.float16).max  # Gemma's few massive activations are held at this


class HiddenStates:
    def __init__(self, run: Pass) -> None:
        self._blocks = {depth: run.network.blocks[depth] for depth in run.wanted.depths}
        self._means = OwnMeans(run, dict.fromkeys(self._blocks, (run.network.heads.state_width,)))

    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        self._means.begin_row(start, stop)
        for depth, block in self._blocks.items():
            hooks.enter_context(block.register_forward_hook(partial(self._keep, depth)))

    def values(self) -> Tensor:
        states = torch.stack([self._means[depth] for depth in self._blocks], 1)
        return torch.where(states.isinf(), states, states.clamp(-LARGEST, LARGEST)).half()

    def _keep(self, depth: int, _block: Any, _args: Any, output: Any) -> None:
        states = states_in(output).flatten(0, 1)
        self._means.keep(depth, lambda rows: states[rows.to(states.device)])
