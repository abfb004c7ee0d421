"""What is read from the output layer, which runs only where it is read, a few rows at a time."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from qkscore.models.fusion import fused_call
from qkscore.models.packing import row_bounds
from qkscore.models.signals.base import Pass, owned
from qkscore.models.transfer import Download, upload

CPU_LOGITS, GPU_LOGITS = 1 << 22, 1 << 27  # held at once

Statistic = Callable[[Tensor], Tensor]


class Logits:
    """The answer's summed log-probability, and each statistic's mean over the own tokens."""

    def __init__(self, run: Pass, statistics: Mapping[str, Statistic], fuse: bool) -> None:
        self._network, self._statistics = run.network, statistics
        self._reduce = partial(fused_call, _reduced) if fuse else _reduced
        # A token is drawn from the logits at the node before it.
        self._answers = owned([path[r.answer - 1 : len(r.tokens) - 1] for r, path in run.paths])
        self._own = owned([path[r.first - 1 : r.last] for r, path in run.paths])
        self._tokens = np.concatenate([r.tokens[r.answer :] for r, _ in run.paths])
        self._nodes = np.union1d(self._answers[0], self._own[0] if statistics else []).astype(int)
        empty = partial(torch.empty, dtype=torch.float32, device=run.network.device)
        self._picked = empty(len(self._tokens))
        self._by_node = empty(len(statistics), len(self._nodes))

    def rows_in(self, start: int, stop: int) -> np.ndarray:
        return np.asarray(self._nodes[(start <= self._nodes) & (self._nodes < stop)] - start)

    def read(self, hidden: Tensor, start: int, stop: int) -> None:
        wanted, done = self.rows_in(start, stop), np.searchsorted(self._nodes, start)
        most = (CPU_LOGITS if hidden.is_cpu else GPU_LOGITS) // self._network.heads.vocabulary
        answers, device = self._answers[0] - start, self._picked.device
        for first, last in row_bounds(len(wanted), max(1, most)):
            rows = wanted[first:last]
            (entries,) = np.nonzero(np.isin(answers, rows))
            places = np.stack([np.searchsorted(rows, answers[entries]), self._tokens[entries]])
            logits = self._network.logits(hidden[upload(rows, hidden.device)])
            picked, *found = self._reduce(
                logits[None], upload(places, logits.device), tuple(self._statistics.values())
            )
            self._picked.index_copy_(0, upload(entries, device), picked.to(device))
            for kept, values in zip(self._by_node, found, strict=True):
                kept[done + first : done + last] = values

    def pending(self) -> Callable[[], dict[str, np.ndarray]]:
        picked, by_node = Download(self._picked), Download(self._by_node)
        places, owners = np.searchsorted(self._nodes, self._own[0]), self._own[1]
        return lambda: (
            {"logprob": np.bincount(self._answers[1], picked.wait())}
            | {
                name: np.bincount(owners, values[places]) / np.bincount(owners)
                for name, values in zip(self._statistics, by_node.wait(), strict=True)
            }
        )


def _reduced(logits: Tensor, places: Tensor, statistics: Sequence[Statistic]) -> list[Tensor]:
    """Of 1 × positions × vocabulary, with 2 × pairs of a position and a token to look up."""
    logs = logits[0].float().log_softmax(-1)
    return [logs[places[0], places[1]], *(statistic(logs) for statistic in statistics)]
