"""Attention over a prefix tree in one compiled kernel, which skips the blocks that a row hides."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention.flex_attention import AuxRequest, BlockMask, flex_attention

from qkscore.models.attention import Softmax
from qkscore.models.fusion import CannotCompile, compiled
from qkscore.models.transfer import upload
from qkscore.models.tree_attention import TreeAttender

BLOCK = 128
MOST_KEYS = 1 << 16  # the mask's arrays have one length, so that it is compiled once


class _Mask(NamedTuple):
    first: Tensor  # for each key, the first query that sees it
    stop: Tensor  # ... and the first after that which does not
    key_positions: Tensor
    query_positions: Tensor


class FlexAttender(TreeAttender):
    def _attend(self, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if len(query) <= BLOCK or len(key) > MOST_KEYS:
            return super()._attend(softmax, query, key, value)
        if (kind := (softmax.window, key.device)) not in self._plans:
            self._plans[kind] = self._plan(softmax.window, key.device)
        mask, blocks = self._plans[kind]
        for tensor in (query, key, value):
            torch._dynamo.maybe_mark_dynamic(tensor, 0)
        try:
            return compiled(_flex)(query, key, value, mask, blocks, *softmax[1:])
        except CannotCompile:
            return super()._attend(softmax, query, key, value)

    def _plan(self, window: int | None, device: torch.device) -> tuple[_Mask, list[Tensor]]:
        count, size = len(self._nodes), len(self._nodes) - self._first
        mask = np.zeros((4, MOST_KEYS), np.int32)
        mask[0, :count] = np.arange(count) - self._first
        mask[1, :count] = np.minimum(self._ends - self._nodes[self._first], size)
        mask[2, :count] = self._positions
        mask[3, :size] = self._positions[self._first :]
        first, stop = mask[:2, : -(-count // BLOCK) * BLOCK].reshape(2, -1, BLOCK)
        starts = np.arange(0, size, BLOCK)[:, None]
        touched = (first.min(1) < starts + BLOCK) & (starts < stop.max(1))
        whole = (first.max(1) <= starts) & (starts + BLOCK <= stop.min(1)) & (window is None)
        blocks = []
        for chosen in (touched & ~whole, whole):
            for array in (chosen.sum(1), np.argsort(~chosen, kind="stable")):
                blocks.append(upload(array[None, None].astype(np.int32), device))
                torch._dynamo.maybe_mark_dynamic(blocks[-1], list(range(2, 2 + array.ndim)))
        return _Mask(*(upload(array, device) for array in mask)), blocks


def _flex(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: _Mask,
    blocks: list[Tensor],
    scale: float,
    window: int | None,
    softcap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    def visible(_batch: Tensor, _head: Tensor, asking: Tensor, seen: Tensor) -> Tensor:
        inside = (mask.first[seen] <= asking) & (asking < mask.stop[seen])
        if window is None:
            return inside
        return inside & (mask.query_positions[asking] - mask.key_positions[seen] < window)

    def capped(
        logit: Tensor, _batch: Tensor, _head: Tensor, _asking: Tensor, _seen: Tensor
    ) -> Tensor:
        return softcap * torch.tanh(logit / softcap) if softcap else logit

    block_mask = BlockMask.from_kv_blocks(
        *blocks, mask_mod=visible, seq_lengths=(len(query), len(key)), compute_q_blocks=False
    )
    mixed, extra = flex_attention(
        *(tensor.transpose(0, 1)[None] for tensor in (query, key, value)),
        score_mod=capped,
        block_mask=block_mask,
        scale=scale,
        enable_gqa=True,
        kernel_options={"FORCE_USE_FLEX_ATTENTION": True},
        return_aux=AuxRequest(lse=sinks is not None),
    )
    if sinks is not None:
        mixed = mixed * torch.sigmoid(extra.lse - sinks[:, None])[..., None].to(mixed.dtype)
    return mixed[0].transpose(0, 1)
