"""The replies under way: where each is in its text, and which pages hold its keys."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qkscore.generation.page_attention import PageAttender, Step, by_cudnn, by_products
from qkscore.generation.pages import Pages
from qkscore.generation.replay import Replay
from qkscore.models.attention import Softmax
from qkscore.models.fusion import SMALLEST_ROW, fused
from qkscore.models.network import Network
from qkscore.models.packed import tree_attender
from qkscore.models.packing import Tree, row_bounds
from qkscore.models.transfer import upload


class Speedups(NamedTuple):
    replay: bool = False  # steps as CUDA graphs
    cudnn: bool = False
    fuse: bool = False


class Slots:
    """At most `capacity` replies, in the order in which they came. `seats` may share a prompt."""

    def __init__(
        self, network: Network, pages: Pages, capacity: int, seats: int, speedups: Speedups
    ) -> None:
        self._network, self._pages, self._seats, self._speedups = network, pages, seats, speedups
        self._replay = Replay() if speedups.replay else None
        shape = self._padded_slots(capacity), network.heads.vocabulary
        self._logits = torch.empty(shape, device=network.device)
        self._next_id = 0
        # A reply's prompt is named by the id of the first reply to it.
        self._ids, self._prompts, self._shared, self._positions = np.empty((4, 0), np.int64)

    def pages_for(self, length: int, samples: int) -> int:
        """To read a prompt, and give each of its samples a page to write on."""
        return -(-length // self._pages.size) + samples

    def can_step(self) -> bool:
        return bool(np.count_nonzero(self._turning()) <= self._pages.free)

    def add(self, prompts: Sequence[np.ndarray], samples: Sequence[int], budget: int) -> None:
        """Read all but each prompt's last token, which is the input of its first step."""
        size, pages = self._pages.size, []
        for prompt, count in zip(prompts, samples, strict=True):
            first, length = self._next_id, len(prompt) - 1
            self._next_id += count
            stack = self._pages.shared if count > 1 else self._pages.own
            starts = np.arange(0, length, size)
            pages.append(stack.push(np.full_like(starts, first), starts).repeat(size)[:length])
            self._ids = np.append(self._ids, first + np.arange(count))
            self._prompts = np.append(self._prompts, [first] * count)
            self._shared = np.append(self._shared, [length if count > 1 else 0] * count)
            self._positions = np.append(self._positions, [length] * count)
        self._prefill(Tree.of([prompt[:-1] for prompt in prompts]), np.concatenate(pages), budget)

    def keep(self, alive: np.ndarray) -> None:
        self._ids, self._prompts = self._ids[alive], self._prompts[alive]
        self._shared, self._positions = self._shared[alive], self._positions[alive]
        self._pages.keep(self._ids, self._prompts)

    def step(self, tokens: Sequence[int]) -> Tensor:
        """Append a token to each reply. The logits are good until the next step."""
        turning = self._turning()
        self._pages.own.push(self._ids[turning], self._positions[turning])
        arrays = self._indices(np.array(tokens))
        shapes = tuple(array.shape for array in arrays)
        indices = upload(np.concatenate([array.ravel() for array in arrays]), self._network.device)
        run: Callable[[Tensor], None] = partial(self._run, shapes)
        if self._replay:
            self._replay(run, indices, key=shapes)
        else:
            run(indices)
        self._positions += 1
        return self._logits[: len(tokens)]

    def _turning(self) -> np.ndarray:
        """Which replies begin a page with their next token."""
        turning: np.ndarray = (self._positions - self._shared) % self._pages.size == 0
        return turning

    def _fused(self) -> AbstractContextManager[None]:
        return fused(self._network.blocks) if self._speedups.fuse else nullcontext()

    def _prefill(self, tree: Tree, pages: np.ndarray, budget: int) -> None:
        """`pages` has a page for each node of each path."""
        if not len(tree):
            return
        nodes = np.concatenate(tree.paths)
        offsets = tree.positions[nodes] % self._pages.size
        attender = tree_attender(self._network, tree, self._speedups.fuse)

        def caching(
            at: Tensor, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor
        ) -> Tensor:
            row, page, offset = at.to(key.device)
            self._pages.write(softmax.layer, page, offset, key[row], value[row])
            return attender(softmax, query, key, value)

        for start, stop in row_bounds(len(tree), self._network.heads.row_length(budget)):
            attender.begin_row(start, stop)
            places = np.stack([nodes - start, pages, offsets])[:, (start <= nodes) & (nodes < stop)]
            with self._fused():
                at = upload(places, self._network.device)
                self._network.read_row(tree, start, stop, partial(caching, at))

    def _indices(self, tokens: np.ndarray) -> list[np.ndarray]:
        """The arrays of a `Step`. For replay they are padded, so that few shapes occur."""
        own, shared, size = self._pages.own, self._pages.shared, self._pages.size
        owners = np.searchsorted(self._ids, own.owners)
        age = self._positions[owners] - own.starts
        own_facts = self._padded_pages(np.column_stack([age, age, owners]))
        last_pages = np.empty_like(self._ids)
        last_pages[owners[age < size]] = np.flatnonzero(age < size)

        # The replies to one prompt are neighbours, and all at the same position.
        firsts, ends = (np.searchsorted(self._prompts, shared.owners, s) for s in ("left", "right"))
        seated = firsts[:, None] + np.arange(self._seats)
        taken = seated < ends[:, None]
        newest, age = (
            self._shared[firsts] - 1 - shared.starts,
            self._positions[firsts] - shared.starts,
        )
        # This stack grows downwards.
        shared_facts = self._padded_pages(np.column_stack([newest, age, seated * taken]))[::-1]
        page, seat = np.nonzero(taken)
        shared_parts = len(own_facts) + (len(shared_facts) - 1 - page) * self._seats + seat

        parts = self._by_slot(
            np.append(owners, seated[taken]), np.append(np.arange(len(own)), shared_parts)
        )
        by_slot = (
            tokens,
            self._positions,
            last_pages,
            (self._positions - self._shared) % size,
            parts,
        )
        # A slot of padding repeats the first, and so writes what that one does.
        slots = np.pad(np.arange(len(tokens)), (0, self._padded_slots(len(tokens)) - len(tokens)))
        return [*(array[slots] for array in by_slot), own_facts, shared_facts]

    def _by_slot(self, slots: np.ndarray, parts: np.ndarray) -> np.ndarray:
        order = np.argsort(slots, kind="stable")
        slots, parts = slots[order], parts[order]
        ranks = np.arange(len(slots)) - np.searchsorted(slots, slots)
        width = int(ranks.max()) + 1
        table = np.full((len(self._ids), _rounded(width, 8, 1) if self._replay else width), -1)
        table[slots, ranks] = parts
        return table

    def _padded_slots(self, count: int) -> int:
        return _rounded(count, SMALLEST_ROW, 1) if self._replay else count

    def _padded_pages(self, facts: np.ndarray) -> np.ndarray:
        if not self._replay:
            return facts
        count = min(_rounded(len(facts), 64, 16), self._pages.count)
        return np.pad(facts, ((0, count - len(facts)), (0, 0)))

    def _run(self, shapes: tuple[tuple[int, ...], ...], indices: Tensor) -> None:
        pieces = indices.split([int(np.prod(shape)) for shape in shapes])
        step = Step(*(piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)))
        attender = PageAttender(
            step, self._pages, by_cudnn if self._speedups.cudnn else by_products
        )
        with self._fused():
            hidden = self._network.hidden_states(step.tokens, step.positions, attender)
        assert hidden is not None
        self._logits[: len(hidden)] = self._network.logits(hidden)


def _rounded(count: int, least: int, steps: int) -> int:
    """Up to one of `steps` sizes between two powers of two, which are at least `least` apart."""
    unit = max(least, (1 << max(count - 1, 1).bit_length() - 1) // steps)
    return -(-count // unit) * unit
