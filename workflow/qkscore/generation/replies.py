"""A reply that is being generated, and what every way of decoding it has in common."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor


@dataclass(eq=False)
class Reply:
    prompt: np.ndarray
    limit: int  # the most tokens to write
    stops: Set[int] = frozenset()
    written: list[int] = field(default_factory=list)

    @property
    def stopped(self) -> bool:
        return bool(self.written) and self.written[-1] in self.stops

    @property
    def finished(self) -> bool:
        return self.stopped or len(self.written) == self.limit

    @property
    def tokens(self) -> np.ndarray:
        """All so far. A reply that was interrupted goes on from these."""
        return np.append(self.prompt, self.written).astype(self.prompt.dtype)

    @property
    def longest(self) -> int:
        return len(self.prompt) + self.limit


# The next token of each reply, from float32 logits that may be overwritten.
Choose = Callable[[Tensor, Sequence[Reply]], list[int]]
# Writes replies, at most so many at once, and yields each as it finishes.
Decoder = Callable[[Sequence[Reply], Choose, int], Iterator[Reply]]
