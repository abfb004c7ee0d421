"""One pass over a prefix tree: every head's score and every answer's log-probability."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qkscore.errors import OUT_OF_MEMORY, QKScoreError
from qkscore.models.attention import Layer
from qkscore.models.heads import Head, dot_products
from qkscore.models.loading import Model
from qkscore.models.packing import Tree, row_bounds
from qkscore.models.tokens import Reading
from qkscore.models.transfer import Download, upload
from qkscore.models.tree_attention import TreeAttender

CPU_LOGITS, GPU_LOGITS = 1 << 22, 1 << 27  # held at once
SMALLEST_BUDGET = 16

# Waits for the device, and gives candidates × (layers · heads + 1): the scores, then the summed
# log-probability.
Pending = Callable[[], np.ndarray]


class ForwardPass:
    """Reads candidates. A model cut short gives no log-probabilities; `qk=False` only those.

    The outputs of `silenced` heads are zeroed at every position.
    """

    def __init__(
        self,
        model: Model,
        budget: int | None = None,
        qk: bool = True,
        silenced: Sequence[Head] = (),
    ) -> None:
        self.model, self.qk, self.silenced = model, qk, sorted(silenced)
        self.budget = budget or model.default_budget
        self.shape = (model.heads.layers if qk else 0, model.heads.count)

    def inputs(self, reading: Reading) -> np.ndarray:
        """The tokens that must be run. The last is often only predicted."""
        for_query = reading.query + 1 if self.qk else 0
        return reading.tokens[: max(for_query, len(reading.tokens) - 1)]

    def start(self, readings: Sequence[Reading]) -> Pending:
        """Give the device its work. A GPU does it while the caller prepares the next."""
        long = np.array([self.model.is_long(max(r.query + 1, len(r.tokens) - 1)) for r in readings])
        order, parts = np.argsort(long, kind="stable"), []
        for regime in np.unique(long):
            with self.model.rope(regime):
                rows = np.flatnonzero(long == regime).tolist()
                parts.append(self._within_memory([readings[row] for row in rows]))
        return lambda: np.concatenate([part() for part in parts])[np.argsort(order)]

    def _within_memory(self, readings: Sequence[Reading]) -> Pending:
        while True:
            try:
                return self._read(readings)
            except torch.OutOfMemoryError:
                if self.budget <= SMALLEST_BUDGET:
                    raise QKScoreError(OUT_OF_MEMORY) from None
            self.budget //= 2
            torch.cuda.empty_cache()

    @torch.inference_mode()
    def _read(self, readings: Sequence[Reading]) -> Pending:
        model = self.model
        tree = Tree.of([self.inputs(reading) for reading in readings])
        pairs = list(zip(readings, tree.paths, strict=True))
        recorder = _Recorder(model, pairs) if self.qk else None
        answers = _Answers(model, pairs)
        attender = _Silencing(tree, self.silenced)
        for start, stop in row_bounds(len(tree), self.budget):
            attender.begin_row(start, stop)
            wanted = answers.nodes_in(start, stop)
            with ExitStack() as hooks:
                hooks.enter_context(_only_for(model.blocks[-1].get_submodule("mlp"), wanted))
                if recorder:
                    recorder.attach(start, stop, hooks)
                hidden = model.read_row(tree, start, stop, attender)
            answers.read(hidden, wanted, start)
        scores = [Download(recorder.scores())] if recorder else []
        values = Download(answers.values)
        return lambda: np.column_stack([*(s.wait() for s in scores), answers.totals(values.wait())])


class _Silencing(TreeAttender):
    def __init__(self, tree: Tree, silenced: Sequence[Head]) -> None:
        super().__init__(tree)
        self._silenced = silenced

    def __call__(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        output = super().__call__(layer, query, key, value)
        for number, head in self._silenced:
            if number == layer.number:
                output[:, head].zero_()
        return output


class _Recorder:
    """Keeps the queries and keys at the read positions, layer by layer and row by row."""

    def __init__(self, model: Model, pairs: Sequence[tuple[Reading, np.ndarray]]) -> None:
        self._model, self._device = model, model.network.device
        read = np.array([(path[reading.query], path[reading.key]) for reading, path in pairs])
        self._sides = [np.unique(nodes, return_inverse=True) for nodes in read.T]
        heads, like = model.heads, {"dtype": model.network.dtype, "device": self._device}
        # Allocated at once: small tensors that outlive a row would fragment the heap.
        self._kept = [
            torch.empty(heads.layers, len(nodes), count, heads.width, **like)
            for (nodes, _), count in zip(self._sides, (heads.count, heads.key_count), strict=True)
        ]

    def attach(self, start: int, stop: int, hooks: ExitStack) -> None:
        sides = []
        for (nodes, _), kept in zip(self._sides, self._kept, strict=True):
            inside = slice(*np.searchsorted(nodes, [start, stop]))
            sides.append((upload(nodes[inside] - start, self._device), kept[:, inside]))

        def keep(layer: int, *_: Any) -> None:
            for (rows, kept), vectors in zip(sides, self._model.taps.latest(), strict=True):
                kept[layer] = vectors.index_select(0, rows.to(vectors.device))

        for layer, block in enumerate(self._model.blocks):
            hooks.enter_context(block.register_forward_hook(partial(keep, layer)))

    def scores(self) -> Tensor:
        queries, keys = (upload(inverse, self._device) for _, inverse in self._sides)
        layers = zip(*self._kept, strict=True)
        return torch.cat([dot_products(q[queries], k[keys]) for q, k in layers], 1)


class _Answers:
    """Log-probabilities of answer tokens. The output layer runs only where one is predicted."""

    def __init__(self, model: Model, pairs: Sequence[tuple[Reading, np.ndarray]]) -> None:
        self._model = model
        before = [path[reading.answer - 1 : len(reading.tokens) - 1] for reading, path in pairs]
        self._nodes = np.concatenate(before)
        self._tokens = np.concatenate([reading.tokens[reading.answer :] for reading, _ in pairs])
        self._owners = np.repeat(np.arange(len(pairs)), [len(nodes) for nodes in before])
        self.values = torch.full(
            [len(self._nodes)], torch.nan, dtype=torch.float32, device=model.network.device
        )

    def nodes_in(self, start: int, stop: int) -> np.ndarray:
        inside = (start <= self._nodes) & (self._nodes < stop) & (not self._model.truncated)
        return np.unique(self._nodes[inside]) - start

    def read(self, hidden: Tensor, wanted: np.ndarray, start: int) -> None:
        most = (CPU_LOGITS if hidden.is_cpu else GPU_LOGITS) // self._model.config.vocab_size
        for first, last in row_bounds(len(wanted), max(1, most)):
            nodes = wanted[first:last]
            (entries,) = np.nonzero(np.isin(self._nodes, nodes + start))
            rows = np.searchsorted(nodes, self._nodes[entries] - start)
            values = self._model.log_probabilities(
                hidden[upload(nodes, hidden.device)], np.stack([rows, self._tokens[entries]])
            )
            device = self.values.device
            self.values.index_copy_(0, upload(entries, device), values.to(device))

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners, values).astype(np.float32)


@contextmanager
def _only_for(feed_forward: nn.Module, wanted: np.ndarray) -> Iterator[None]:
    """Run the last layer's feed-forward only at the nodes whose output will be read."""
    nodes = wanted if len(wanted) else np.zeros(1, np.int64)
    whole: list[Tensor] = []

    def gather(_: nn.Module, args: tuple[Tensor]) -> tuple[Tensor]:
        whole.append(args[0])
        return (args[0][:, upload(nodes, args[0].device)],)

    def scatter(_: nn.Module, __: Any, output: Tensor) -> Tensor:
        return torch.zeros_like(whole.pop()).index_copy_(1, upload(nodes, output.device), output)

    with (
        feed_forward.register_forward_pre_hook(gather),
        feed_forward.register_forward_hook(scatter),
    ):
        yield
