"""Continuous batching: a finished reply leaves at once, and a waiting one moves in."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import batched, compress, groupby

import numpy as np
import torch

from qkscore.generation.pages import Pages, tokens_that_fit
from qkscore.generation.replies import Choose, Reply
from qkscore.generation.slots import Slots
from qkscore.models.network import Network

MAX_SEATS = 8  # samples that share one copy of their prompt's cache
PAGE_TOKENS = {"cpu": 32, "mps": 64, "cuda": 128}


@torch.inference_mode()
def decode_paged(
    network: Network,
    replies: Sequence[Reply],
    choose: Choose,
    capacity: int,
    *,
    budget: int,
    memory: float = 1,
) -> Iterator[Reply]:
    """Takes at most the share `memory` of what is free.

    No room is reserved for what a reply may come to write. When the pages run out, the newest reply
    gives way, and later goes on from what it has written.
    """
    size = PAGE_TOKENS.get(network.device.type, 64)
    longest = sorted((reply.longest for reply in replies), reverse=True)[:capacity]
    enough = sum(length // size + 4 for length in longest)
    fitting = max(1, int(memory * tokens_that_fit(network)) // size)
    pages = Pages(network, min(enough, fitting), size)
    waiting = deque(_groups(replies, min(MAX_SEATS, -(-capacity // 2))))
    slots = Slots(network, pages, max(map(len, waiting)))
    active: list[Reply] = []
    while waiting or active:
        # Reading prompts takes a pass of its own, so slots are filled several at a time.
        if capacity - len(active) >= capacity // 8:
            groups = _admit(waiting, slots, capacity - len(active), pages.free - len(active))
            if groups:
                slots.add([group[0].tokens for group in groups], list(map(len, groups)), budget)
                active += [reply for group in groups for reply in group]
        while not slots.can_step():
            waiting.appendleft([active.pop()])
            slots.keep(np.arange(len(active)))
        if not active:
            raise torch.OutOfMemoryError
        logits = slots.step([(reply.written or reply.prompt)[-1] for reply in active])
        for reply, token in zip(active, choose(logits, active), strict=True):
            reply.written.append(token)
        finished = np.array([reply.finished for reply in active])
        if finished.any():
            yield from compress(active, finished)
            active = list(compress(active, ~finished))
            slots.keep(~finished)


def _admit(waiting: deque[list[Reply]], slots: Slots, seats: int, pages: int) -> list[list[Reply]]:
    groups = []
    while waiting:
        first, *_ = group = waiting[0]
        seats -= len(group)
        pages -= slots.pages_for(len(first.prompt) + len(first.written), len(group))
        if seats < 0 or pages < 0:
            break
        groups.append(waiting.popleft())
    return groups


def _groups(replies: Sequence[Reply], size: int) -> Iterator[list[Reply]]:
    """Runs of at most `size` neighbours with the same tokens."""
    for _, run in groupby(replies, lambda reply: reply.tokens.tobytes()):
        yield from map(list, batched(run, size, strict=False))
