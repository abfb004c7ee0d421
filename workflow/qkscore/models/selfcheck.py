"""A fast path is used only once it has agreed with the model's own plain pass, on this device."""

import logging
from collections.abc import Callable, Hashable

import numpy as np

from qkscore.errors import QKScoreError, first_line

# The relative difference that rounding explains.
TOLERANCE = {"float32": 1e-3, "float16": 1e-2, "bfloat16": 8e-2}


class SelfCheck:
    def __init__(self, model: str, dtype: str) -> None:
        self._model, self._tolerance = model, TOLERANCE[dtype]
        self.faults: dict[str, str | None] = {}  # of each path that was tried
        self.references: dict[Hashable, np.ndarray] = {}  # plain results, which paths share
        self.quiet = False

    def passes(self, path: str, trial: Callable[[], float], obstacle: str | None = None) -> bool:
        """`trial` runs the path and returns its `gap`. It is not run where there is an obstacle."""
        if path not in self.faults:
            self.faults[path] = fault = obstacle or self._fault(trial)
            if fault and not self.quiet:
                logging.getLogger("qkscore").warning(
                    "%s: going on without %s, as %s. This costs only time.",
                    self._model,
                    path,
                    fault,
                )
        return self.faults[path] is None

    def require(self, path: str, trial: Callable[[], float]) -> None:
        """For a path that has no other behind it."""
        if path not in self.faults:
            self.faults[path] = self._fault(trial)
        if fault := self.faults[path]:
            raise QKScoreError(f"{self._model}: {path} cannot be used, as {fault}")

    def _fault(self, trial: Callable[[], float]) -> str | None:
        try:
            difference = trial()
        except Exception as error:  # whatever breaks in a fast path, the plain one is there
            return f"it failed with {type(error).__name__}: {first_line(error)}"
        if difference <= self._tolerance:
            return None
        return f"it differs from the model's plain pass by {difference:.1%}"


def gap(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The relative difference along the last axis, averaged over the others."""
    sizes = np.maximum(np.linalg.norm(theirs, axis=-1), np.finfo(np.float32).tiny)
    return float(np.mean(np.linalg.norm(ours - theirs, axis=-1) / sizes))
