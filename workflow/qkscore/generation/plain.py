"""Decoding by the model's own `generate` and cache: the path for any model."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from qkscore.generation.replies import Choose, Reply
from qkscore.models.network import Network

MOST_REPLIES = 32  # a batch runs until its longest reply ends


def decode_plain(
    network: Network, replies: Sequence[Reply], choose: Choose, capacity: int, *, pad: bool
) -> Iterator[Reply]:
    """Without `pad`, a batch holds only prompts of one length."""

    def kind(reply: Reply) -> tuple[int, int]:
        return reply.limit - len(reply.written), 0 if pad else len(reply.tokens)

    size = min(capacity, MOST_REPLIES)
    for _, run in groupby(sorted(replies, key=kind), kind):
        alike = list(run)
        for start in range(0, len(alike), size):
            _generate(network, alike[start : start + size], choose)
            yield from alike[start : start + size]


def _generate(network: Network, batch: list[Reply], choose: Choose) -> None:
    lengths = np.array([len(reply.tokens) for reply in batch])
    present = np.arange(lengths.max()) >= lengths.max() - lengths[:, None]
    tokens = np.zeros(present.shape, np.int64)
    tokens[present] = np.concatenate([reply.tokens for reply in batch])

    def force(_: Tensor, logits: Tensor) -> Tensor:
        """Leave greedy search only the token that we choose."""
        rows = [row for row, reply in enumerate(batch) if not reply.finished]
        chosen = choose(logits[rows].float(), [batch[row] for row in rows])
        for row, token in zip(rows, chosen, strict=True):
            batch[row].written.append(token)
        forced = torch.zeros_like(logits)
        forced[rows, chosen] = 1
        return forced

    def finished(ids: Tensor, *_: Any, **__: Any) -> Tensor:
        return torch.tensor([reply.finished for reply in batch], device=ids.device)

    network.generate(
        GenerationConfig(max_new_tokens=batch[0].limit - len(batch[0].written), pad_token_id=0),
        input_ids=torch.tensor(tokens, device=network.device),
        attention_mask=torch.tensor(present, device=network.device).long(),
        logits_processor=[force],
        stopping_criteria=[finished],
    )
