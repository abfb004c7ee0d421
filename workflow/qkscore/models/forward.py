"""One pass over a prefix tree: every head's score and every answer's log-probability."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qkscore.errors import QKScoreError
from qkscore.models.attention import TreeAttender
from qkscore.models.heads import Tap, dot_products
from qkscore.models.loading import Model
from qkscore.models.packing import Tree
from qkscore.models.tokens import Reading

CPU_LOGITS, GPU_LOGITS = 1 << 22, 1 << 26  # held at once
SMALLEST_BUDGET = 16


def default_budget(model: Model) -> int:
    """Tokens to a row: enough to fill the matrix units, and few enough to stay in cache."""
    return 2048 if model.device == "cpu" else 8192


def row_bounds(size: int, budget: int) -> Iterator[tuple[int, int]]:
    """Equal rows of at most `budget` nodes."""
    rows = -(-size // budget)
    return pairwise(size * row // rows for row in range(rows + 1))


class Reader:
    """Reads candidates. A model cut short gives no log-probabilities; `qk=False` only those."""

    def __init__(self, model: Model, budget: int | None = None, qk: bool = True) -> None:
        self.model, self.qk = model, qk
        self.budget = budget or default_budget(model)
        self.shape = (model.heads.layers if qk else 0, model.heads.count)

    def inputs(self, reading: Reading) -> np.ndarray:
        """The tokens that must be run. The last is often only predicted."""
        for_query = reading.query + 1 if self.qk else 0
        return reading.tokens[: max(for_query, len(reading.tokens) - 1)]

    def __call__(self, readings: Sequence[Reading]) -> np.ndarray:
        """Candidates × (layers · heads + 1): the scores, then the summed log-probability."""
        results = np.empty((len(readings), self.shape[0] * self.shape[1] + 1), np.float32)
        long = np.array([self.model.is_long(max(r.query + 1, len(r.tokens) - 1)) for r in readings])
        for regime in np.unique(long):
            (rows,) = np.nonzero(long == regime)
            with self.model.rope(regime):
                results[rows] = self._within_memory([readings[row] for row in rows.tolist()])
        return results

    def _within_memory(self, readings: Sequence[Reading]) -> np.ndarray:
        while True:
            try:
                return self._read(readings)
            except torch.OutOfMemoryError:
                if self.budget <= SMALLEST_BUDGET:
                    raise QKScoreError("out of GPU memory; give the model more GPUs") from None
            self.budget //= 2
            torch.cuda.empty_cache()

    @torch.inference_mode()
    def _read(self, readings: Sequence[Reading]) -> np.ndarray:
        model = self.model
        tree = Tree.of([self.inputs(reading) for reading in readings])
        pairs = list(zip(readings, tree.paths, strict=True))
        blocks = model.heads.blocks(model.decoder)
        answers = _Answers(model, pairs)
        attender = TreeAttender(tree)
        with ExitStack() as hooks:
            recorders = []
            if self.qk:
                taps = [model.heads.taps(block) for block in blocks]
                queries = _Recorder([path[reading.query] for reading, path in pairs])
                keys = _Recorder([path[reading.key] for reading, path in pairs])
                recorders = [queries, keys]
                for side, recorder in enumerate(recorders):
                    recorder.attach([layer[side] for layer in taps], hooks)
            for start, stop in row_bounds(len(tree), self.budget):
                attender.begin_row(start, stop)
                for recorder in recorders:
                    recorder.begin_row(start, stop)
                wanted = answers.nodes_in(start, stop)
                with _only_for(blocks[-1].get_submodule("mlp"), wanted):
                    hidden = model.hidden_states(
                        tree.tokens[start:stop], tree.positions[start:stop], attender
                    )
                answers.read(hidden, wanted, start)
        scores = map(dot_products, queries.layers(), keys.layers()) if self.qk else ()
        return np.column_stack([*(layer.cpu().numpy() for layer in scores), answers.totals()])


class _Recorder:
    """Keeps the vectors of some nodes, layer by layer and row by row, on their device."""

    def __init__(self, nodes: Sequence[int]) -> None:
        self._nodes, inverse = np.unique(nodes, return_inverse=True)
        self._inverse = torch.from_numpy(inverse)
        self._kept: list[list[Tensor]] = []
        self._row = torch.empty(0)

    def attach(self, taps: Sequence[Tap], hooks: ExitStack) -> None:
        for tap in taps:
            kept: list[Tensor] = []
            self._kept.append(kept)

            def keep(_: Any, __: Any, output: Tensor, tap: Tap = tap, kept: Any = kept) -> None:
                self._row = self._row.to(output.device)
                kept.append(tap.view(output).index_select(0, self._row))

            hooks.enter_context(tap.module.register_forward_hook(keep))

    def begin_row(self, start: int, stop: int) -> None:
        self._row = torch.from_numpy(
            self._nodes[(start <= self._nodes) & (self._nodes < stop)] - start
        )

    def layers(self) -> Iterator[Tensor]:
        for kept in self._kept:
            yield torch.cat(kept).index_select(0, self._inverse.to(kept[0].device))


class _Answers:
    """Log-probabilities of answer tokens. The output layer runs only where one is predicted."""

    def __init__(self, model: Model, pairs: Sequence[tuple[Reading, np.ndarray]]) -> None:
        self._model = model
        before = [path[reading.answer - 1 : len(reading.tokens) - 1] for reading, path in pairs]
        self._nodes = np.concatenate(before)
        self._tokens = np.concatenate([reading.tokens[reading.answer :] for reading, _ in pairs])
        self._owners = np.repeat(np.arange(len(pairs)), [len(nodes) for nodes in before])
        self._values = np.full(len(self._nodes), np.nan)

    def nodes_in(self, start: int, stop: int) -> np.ndarray:
        inside = (start <= self._nodes) & (self._nodes < stop) & (not self._model.truncated)
        return np.unique(self._nodes[inside]) - start

    def read(self, hidden: Tensor, wanted: np.ndarray, start: int) -> None:
        step = max(
            1, (CPU_LOGITS if hidden.is_cpu else GPU_LOGITS) // self._model.config.vocab_size
        )
        for first in range(0, len(wanted), step):
            nodes = wanted[first : first + step]
            logits = self._model.logits(hidden[torch.from_numpy(nodes)])
            (entries,) = np.nonzero(np.isin(self._nodes, nodes + start))
            rows = torch.from_numpy(np.searchsorted(nodes, self._nodes[entries] - start))
            picked = logits.log_softmax(-1)[rows, torch.from_numpy(self._tokens[entries]).long()]
            self._values[entries] = picked.cpu().numpy()

    def totals(self) -> np.ndarray:
        return np.bincount(self._owners, self._values)


@contextmanager
def _only_for(feed_forward: nn.Module, wanted: np.ndarray) -> Iterator[None]:
    """Run the last layer's feed-forward only at the nodes whose output will be read."""
    rows = torch.from_numpy(wanted if len(wanted) else np.zeros(1, np.int64))
    whole: list[Tensor] = []

    def gather(_: nn.Module, args: tuple[Tensor]) -> tuple[Tensor]:
        whole.append(args[0])
        return (args[0][:, rows],)

    def scatter(_: nn.Module, __: Any, output: Tensor) -> Tensor:
        return torch.zeros_like(whole.pop()).index_copy_(1, rows.to(output.device), output)

    with (
        feed_forward.register_forward_pre_hook(gather),
        feed_forward.register_forward_hook(scatter),
    ):
        yield
