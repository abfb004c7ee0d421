"""The replies under way: where each is in its text, and which pages hold its keys."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from torch import Tensor

from qkscore.generation.page_attention import PageAttender, Step
from qkscore.generation.pages import Pages
from qkscore.models.attention import Softmax
from qkscore.models.network import Network
from qkscore.models.packing import Tree, row_bounds
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender


class Slots:
    """Replies in the order in which they came. At most `seats` of them share a prompt."""

    def __init__(self, network: Network, pages: Pages, seats: int) -> None:
        self._network, self._pages, self._seats = network, pages, seats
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
        """Append a token to each reply, and return the logits of the next."""
        turning = self._turning()
        self._pages.own.push(self._ids[turning], self._positions[turning])
        arrays = self._indices(np.array(tokens, np.int64))
        step = Step(*(upload(array, self._network.device) for array in arrays))
        attender = PageAttender(step, self._pages)
        hidden = self._network.hidden_states(step.tokens, step.positions, attender)
        assert hidden is not None
        self._positions = self._positions + 1
        return self._network.logits(hidden).float()

    def _turning(self) -> np.ndarray:
        """Which replies begin a page with their next token."""
        turning: np.ndarray = (self._positions - self._shared) % self._pages.size == 0
        return turning

    def _prefill(self, tree: Tree, pages: np.ndarray, budget: int) -> None:
        """`pages` has a page for each node of each path."""
        if not len(tree):
            return
        nodes = np.concatenate(tree.paths)
        offsets = tree.positions[nodes] % self._pages.size
        attender = TreeAttender(tree)

        def caching(
            at: Tensor, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor
        ) -> Tensor:
            row, page, offset = at.to(key.device)
            self._pages.write(softmax.layer, page, offset, key[row], value[row])
            return attender(softmax, query, key, value)

        for start, stop in row_bounds(len(tree), self._network.heads.row_length(budget)):
            attender.begin_row(start, stop)
            places = np.stack([nodes - start, pages, offsets])[:, (start <= nodes) & (nodes < stop)]
            at = upload(places, self._network.device)
            self._network.read_row(tree, start, stop, partial(caching, at))

    def _indices(self, tokens: np.ndarray) -> list[np.ndarray]:
        """The arrays of a `Step`."""
        own, shared, size = self._pages.own, self._pages.shared, self._pages.size
        owners = np.searchsorted(self._ids, own.owners)
        age = self._positions[owners] - own.starts
        own_facts = np.column_stack([age, age, owners])
        last_pages = np.empty_like(self._ids)
        last_pages[owners[age < size]] = np.flatnonzero(age < size)

        # The replies to one prompt are neighbours, and all at the same position.
        firsts, ends = (np.searchsorted(self._prompts, shared.owners, s) for s in ("left", "right"))
        seated = firsts[:, None] + np.arange(self._seats)
        taken = seated < ends[:, None]
        newest = self._shared[firsts] - 1 - shared.starts
        age = self._positions[firsts] - shared.starts
        # This stack grows downwards.
        shared_facts = np.column_stack([newest, age, seated * taken])[::-1].copy()
        page, seat = np.nonzero(taken)
        shared_parts = len(own_facts) + (len(shared_facts) - 1 - page) * self._seats + seat

        parts = self._by_slot(
            np.append(owners, seated[taken]), np.append(np.arange(len(own)), shared_parts)
        )
        offsets = (self._positions - self._shared) % size
        return [tokens, self._positions, last_pages, offsets, parts, own_facts, shared_facts]

    def _by_slot(self, slots: np.ndarray, parts: np.ndarray) -> np.ndarray:
        order = np.argsort(slots, kind="stable")
        slots, parts = slots[order], parts[order]
        ranks = np.arange(len(slots)) - np.searchsorted(slots, slots)
        table = np.full((len(self._ids), ranks.max() + 1), -1)
        table[slots, ranks] = parts
        return table
