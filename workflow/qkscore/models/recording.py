"""Collecting the wanted signals while a pass runs."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
from torch import Tensor

from qkscore.models.halves import Finished
from qkscore.models.signals import RECORDERS, STATISTICS
from qkscore.models.signals.base import Pass
from qkscore.models.signals.logits import Logits
from qkscore.models.transfer import Download

Pending = Callable[[], np.ndarray]  # waits for the device, and gives a record for each candidate


class Recording:
    def __init__(self, run: Pass, fuse: bool = False) -> None:
        self._run, names = run, run.wanted.signals
        self._recorders = {name: RECORDERS[name](run) for name in names if name in RECORDERS}
        statistics = {name: STATISTICS[name] for name in names if name in STATISTICS}
        self.logits = Logits(run, statistics, fuse) if set(names) - RECORDERS.keys() else None

    def last_outputs(self, start: int, stop: int) -> np.ndarray:
        """The places in a row at which the last layer's output is read."""
        if len(self._run.network.blocks) - 1 in self._run.wanted.depths:
            return np.arange(stop - start)
        return self.logits.rows_in(start, stop) if self.logits else np.arange(0)

    def read_row(self, start: int, stop: int, forward: Callable[[], Tensor | None]) -> None:
        with ExitStack() as hooks:
            for recorder in self._recorders.values():
                recorder.attach(start, stop, hooks)
            if not self.logits:
                wanted = self._run.wanted
                last = self._run.network.blocks[max([wanted.layers - 1, *wanted.depths])]
                hooks.enter_context(last.register_forward_hook(_finish))
            hidden = forward()
        if self.logits and hidden is not None:
            self.logits.read(hidden, start, stop)

    def pending(self) -> Pending:
        downloads = {name: Download(one.values()) for name, one in self._recorders.items()}
        from_logits = self.logits.pending() if self.logits else dict
        records = np.empty(
            len(self._run.paths), self._run.wanted.record_type(self._run.network.heads)
        )

        def wait() -> np.ndarray:
            found = {name: copy.wait() for name, copy in downloads.items()} | from_logits()
            for name in records.dtype.names or ():
                records[name] = found[name]
            return records

        return wait


def _finish(*_: Any) -> None:
    raise Finished
