"""Prefix trees: token sequences laid end to end with every shared prefix written once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# The cost of one more forward pass, in tokens, when choosing where to cut a batch.
PASS_OVERHEAD = 32
MOST_WASTE = 0.06  # the share of a tree that may be read again in the next


@dataclass(frozen=True)
class Tree:
    """Nodes in depth-first order: node `j` is an ancestor of those from `j` up to `ends[j]`."""

    tokens: np.ndarray
    positions: np.ndarray
    ends: np.ndarray
    paths: list[np.ndarray]  # the nodes of each sequence, in input order

    @classmethod
    def of(cls, sequences: Sequence[np.ndarray]) -> Tree:
        tokens, positions = [], []
        ends = np.empty(sum(map(len, sequences)), np.int64)
        path = previous = np.empty(0, np.int64)
        paths, size = [path] * len(sequences), 0
        for index in lexical_order(sequences):
            sequence = sequences[index]
            shared = shared_prefix(previous, sequence)
            tokens.append(sequence[shared:])
            positions.append(np.arange(shared, len(sequence)))
            path = np.concatenate([path[:shared], size + np.arange(len(sequence) - shared)])
            size += len(sequence) - shared
            ends[path] = size
            paths[index], previous = path, sequence
        flat = np.concatenate(tokens).astype(np.int64)
        return cls(flat, np.concatenate(positions), ends[:size], paths)

    def __len__(self) -> int:
        return len(self.tokens)

    def ancestors(self, node: int) -> np.ndarray:
        """All that the nodes from `node` on can see of the nodes before it."""
        return np.flatnonzero(self.ends[:node] > node)


def row_bounds(size: int, budget: int) -> Iterator[tuple[int, int]]:
    """Equal rows of at most `budget` nodes."""
    rows = -(-size // budget)
    return pairwise([0, *(size * (row + 1) // rows for row in range(rows))])


def length_batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Group neighbours in length, so that a batch has at most `budget` tokens once padded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    yield batch


def lexical_order(sequences: Sequence[np.ndarray]) -> list[int]:
    """An order in which sequences with a common prefix are neighbours."""
    return sorted(range(len(sequences)), key=lambda index: sequences[index].tobytes())


def shared_prefix(first: np.ndarray, second: np.ndarray) -> int:
    length = min(len(first), len(second))
    differs = first[:length] != second[:length]
    return int(differs.argmax()) if differs.any() else length


def batches(items: Sequence[Sequence[np.ndarray]], budget: int) -> Iterator[list[int]]:
    """Group items, each a few sequences, into trees of about `budget` nodes.

    Cuts fall where neighbours share least. Under a long prefix, such as a prompt's examples, a tree
    grows until that is a small part of it. A batch depends only on the items from its first on,
    so a run that resumes after some batches forms the remaining ones exactly as before.
    """
    order = lexical_order([item[0] for item in items])
    firsts = [items[index][0] for index in order]
    shared = [0, *map(shared_prefix, firsts, firsts[1:], strict=False), 0]
    sizes = [_tree_size(items[index]) for index in order]
    start = 0
    while start < len(order):
        size, best, cut, taken = shared[start], np.inf, start + 1, 0
        for index in range(start, len(order)):
            size += sizes[index] - shared[index]
            if size > budget and index > start and shared[cut] <= MOST_WASTE * taken:
                break
            if (waste := (shared[index + 1] + PASS_OVERHEAD) / size) <= best:
                best, cut, taken = waste, index + 1, size
        yield order[start:cut]
        start = cut


def _tree_size(sequences: Sequence[np.ndarray]) -> int:
    ordered = [sequences[index] for index in lexical_order(sequences)]
    return sum(map(len, ordered)) - sum(map(shared_prefix, ordered, ordered[1:], strict=False))
