"""What a forward pass is asked to read."""

from typing import NamedTuple

import numpy as np

from qkscore.models.heads import Head, Heads
from qkscore.signals import SIGNALS, SINGLE


class Reading(NamedTuple):
    """One candidate's tokens, and the indices of its key, query and first answer token.

    From `first` to `last` are its own: an option's line end, an answer word's end, or a solution.
    """

    tokens: np.ndarray
    key: int
    query: int
    answer: int
    first: int
    last: int

    def inputs(self, inside: bool = True) -> np.ndarray:
        """The tokens that must be run. The last is only predicted, unless it is read `inside`."""
        read = max(self.query, self.last) + 1 if inside else 0
        return self.tokens[: max(read, len(self.tokens) - 1)]


class Wanted(NamedTuple):
    signals: tuple[str, ...]
    layers: int = 0  # how many of the lowest layers to score
    depths: tuple[int, ...] = ()  # the layers after which to keep hidden states
    silenced: tuple[Head, ...] = ()  # heads whose outputs are zeroed at every position

    @property
    def inside(self) -> bool:
        """Whether anything is read inside the model, and not only from its logits."""
        return any(SIGNALS[name].axes != SINGLE for name in self.signals)

    def record_type(self, heads: Heads) -> np.dtype:
        """A pass gives one record for each candidate, with a field for each signal."""
        sizes = {
            "layers": self.layers,
            "heads": heads.count,
            "depths": len(self.depths),
            "width": heads.state_width,
        }
        fields = [(name, SIGNALS[name]) for name in self.signals]
        return np.dtype(
            [(name, s.dtype, tuple(sizes[a] for a in s.axes if a in sizes)) for name, s in fields]
        )
