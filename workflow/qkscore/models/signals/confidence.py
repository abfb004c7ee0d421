"""How sure the model is at each token, from positions × vocabulary of log-probabilities."""

import math

import torch
from torch import Tensor

TOP, RUN = 20, 128


def self_certainty(logs: Tensor) -> Tensor:
    """The divergence of the uniform distribution from the model's (Kang et al., 2025)."""
    return -logs.mean(-1) - math.log(logs.shape[-1])


def deepconf(logs: Tensor) -> Tensor:
    """Minus the mean of the highest log-probabilities (Fu et al., 2025)."""
    if (runs := logs.shape[-1] // RUN) > TOP:
        # The highest lie in the runs with the highest maxima, which are far quicker to find.
        whole = logs[:, : runs * RUN].unflatten(1, (runs, RUN))
        best = whole.amax(-1).topk(TOP).indices[..., None].expand(-1, -1, RUN)
        logs = torch.cat([whole.gather(1, best).flatten(1), logs[:, runs * RUN :]], 1)
    return -logs.topk(min(TOP, logs.shape[-1])).values.mean(-1)


def entropy(logs: Tensor) -> Tensor:
    return -logs.exp().mul_(logs).sum(-1)
