"""Going on with fewer sequences at once when generation runs out of GPU memory."""

from collections.abc import Iterator, Sequence

import torch

from qkscore.errors import QKScoreError
from qkscore.generation import Generation, Request, Sampling
from qkscore.generation.local import LocalBackend
from qkscore.generation.slots import MAX_SLOTS


class WithinMemory(LocalBackend):
    def write(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Generation]]:
        left = dict.fromkeys(requests)
        at_once = len(left)
        while left:
            try:
                for request, generation in super().write(list(left)[:at_once], sampling):
                    del left[request]
                    yield request, generation
                continue
            except torch.OutOfMemoryError:
                at_once = min(at_once, len(left), max(MAX_SLOTS.values())) // 2
            if not at_once:
                raise QKScoreError("out of GPU memory; give the model more GPUs")
            torch.cuda.empty_cache()
