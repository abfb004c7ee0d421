"""What a forward pass is asked to read."""

from typing import NamedTuple

import numpy as np


class Reading(NamedTuple):
    """One candidate's tokens, and the indices of its key, query and first answer token."""

    tokens: np.ndarray
    key: int
    query: int
    answer: int

    def inputs(self, qk: bool = True) -> np.ndarray:
        """The tokens that must be run. The last is only predicted, unless the query is there."""
        for_query = self.query + 1 if qk else 0
        return self.tokens[: max(for_query, len(self.tokens) - 1)]
