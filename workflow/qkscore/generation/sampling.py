"""Choosing the next token for each row, from that row's own random stream."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qkscore.generation import Sampling

BUCKET = 256


def next_tokens(
    logits: Tensor, sampling: Sampling, streams: Sequence[np.random.Generator]
) -> list[int]:
    """Nucleus sampling without a sort: draw from all tokens, and again if outside the nucleus."""
    if sampling.temperature == 0:
        return logits.argmax(-1).tolist()
    weights = logits.div_(sampling.temperature).softmax(-1)
    if spare := -weights.shape[1] % BUCKET:
        weights = torch.nn.functional.pad(weights, (0, spare))
    chosen = np.empty(len(streams), np.int64)
    rows = np.arange(len(streams))
    while len(rows):
        uniform = np.array([streams[row].random(2) for row in rows.tolist()], np.float32)
        draws = torch.from_numpy(uniform).to(weights.device)
        buckets = weights.unflatten(1, (-1, BUCKET))
        bucket = _draw(buckets.sum(-1), draws[:, :1])
        token = bucket * BUCKET + _draw(buckets[torch.arange(len(rows)), bucket], draws[:, 1:])
        chosen[rows] = token.cpu().numpy()
        if sampling.top_p == 1:
            break
        # A token that leaves less than top_p to all the others is in the nucleus.
        drawn = weights.gather(1, token[:, None])
        doubtful = drawn[:, 0] <= 1 - sampling.top_p
        rows, weights = rows[doubtful.cpu().numpy()], weights[doubtful]
        likelier = weights.masked_fill_(weights <= drawn[doubtful], 0)
        outside = likelier.sum(-1) >= sampling.top_p
        # Nothing as unlikely as a rejected token is in the nucleus, so those are left out.
        rows, weights = rows[outside.cpu().numpy()], likelier[outside]
    return chosen.tolist()


def _draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """An index for each row, in proportion to its weights."""
    totals = weights.cumsum(-1)
    return torch.searchsorted(totals, (1 - uniform).clamp_min(1e-7) * totals[:, -1:])[:, 0]
