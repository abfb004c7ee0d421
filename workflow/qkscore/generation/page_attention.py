"""One decoding step's attention: each page is attended alone, and a reply's results are merged.

A shared page is read once for all the replies that follow its prompt, each in a seat of its own.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from qkscore.generation.pages import Pages
from qkscore.models.attention import Softmax, additive, masked_logits, similarities, weights


class Step(NamedTuple):
    """One step's indices. A part is what one reply takes from one page."""

    tokens: Tensor  # for each slot
    positions: Tensor
    pages: Tensor  # where its new key goes
    offsets: Tensor
    parts: Tensor  # slots × the most that one has, padded with -1
    own: Tensor  # pages × (newest token, age of the first token, slot)
    shared: Tensor  # pages × (newest token, age of the first token, the slot in each seat)


def attend_pages(
    softmax: Softmax, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor
) -> tuple[Tensor, Tensor]:
    """Within each page: pages × key heads × queries × width, and each query's log-sum-exp."""
    logits = masked_logits(softmax, similarities(query, keys), mask).float()
    total = logits.logsumexp(-1, keepdim=True)
    return logits.sub_(total).exp_().to(values.dtype) @ values, total


class _Stack(NamedTuple):
    pages: slice
    slots: Tensor  # pages × seats
    mask: Tensor


class _Plan(NamedTuple):
    step: Step
    stacks: list[_Stack]
    rows: Tensor  # (slots · heads) × parts: indices into (all parts · heads)
    mask: Tensor


class PageAttender:
    def __init__(self, step: Step, pages: Pages) -> None:
        self._step, self._pages = step, pages
        self._plans: dict[tuple[int | None, torch.device], _Plan] = {}

    def __call__(self, softmax: Softmax, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if (kind := (softmax.window, query.device)) not in self._plans:
            self._plans[kind] = self._plan(softmax.window, query)
        plan = self._plans[kind]
        self._pages.write(softmax.layer, plan.step.pages, plan.step.offsets, key, value)
        grouped = query.unflatten(1, (key.shape[1], -1))
        results = [self._parts(softmax, grouped, stack) for stack in plan.stacks]
        mixed, totals = (
            torch.cat(some) if len(some) > 1 else some[0] for some in zip(*results, strict=True)
        )
        logits = (totals.flatten()[plan.rows] + plan.mask).unflatten(0, query.shape[:2])
        sinks = None if softmax.sinks is None else softmax.sinks[:, None]
        shares = weights(logits, sinks).flatten(0, 1).to(mixed.dtype)
        merged = torch.nn.functional.embedding_bag(
            plan.rows, mixed.reshape(-1, value.shape[2]), mode="sum", per_sample_weights=shares
        )
        return merged.unflatten(0, query.shape[:2])

    def _parts(self, softmax: Softmax, query: Tensor, stack: _Stack) -> list[Tensor]:
        """The results and log-sum-exps of a stack, page by page and seat by seat."""
        count, seats = stack.slots.shape
        _, key_heads, sharing, _ = query.shape
        keys, values = (tensor[stack.pages] for tensor in self._pages.layers[softmax.layer])
        asked = query[stack.slots].transpose(1, 2).flatten(2, 3)
        results = attend_pages(softmax, asked, keys, values, stack.mask)
        shape = count, key_heads, seats, sharing, -1
        return [result.view(shape).transpose(1, 2).flatten(0, 1) for result in results]

    def _plan(self, window: int | None, like: Tensor) -> _Plan:
        step = Step(*(part.to(like.device) for part in self._step))
        offsets = torch.arange(self._pages.size, device=like.device)
        top = self._pages.count
        places = slice(len(step.own)), slice(top - len(step.shared), top)
        stacks, seen = [], []
        for pages, facts in zip(places, (step.own, step.shared), strict=True):
            if len(facts):
                newest, age, slots = facts[:, :1], facts[:, 1:2], facts[:, 2:]
                visible = offsets <= newest
                if window is not None:
                    visible &= age - offsets < window
                any_visible = visible.any(1, keepdim=True)
                seen.append(any_visible.expand_as(slots).flatten())
                # A page that is wholly hidden is attended all the same, and left out of the merge.
                mask = additive(visible | ~any_visible, like.dtype)
                stacks.append(_Stack(pages, slots.contiguous(), mask[:, None, None]))
        heads = like.shape[1]
        parts = step.parts.clamp_min(0)
        merged = (step.parts >= 0) & torch.cat(seen)[parts]
        rows = parts[:, None] * heads + torch.arange(heads, device=like.device)[:, None]
        mask = additive(merged, torch.float32)[:, None].expand_as(rows)
        return _Plan(step, stacks, rows.flatten(0, 1), mask.flatten(0, 1))
