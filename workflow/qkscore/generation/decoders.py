"""Choosing the fastest way of decoding that has agreed with the model's own plain pass."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from qkscore.generation.paged import decode_paged
from qkscore.generation.plain import decode_plain
from qkscore.generation.replies import Decoder, Reply
from qkscore.models.loading import Model
from qkscore.models.selfcheck import gap

CHECKED_STEPS = 4


def fastest_decoder(model: Model, memory: float = 1) -> Decoder:
    paged = partial(decode_paged, model.network, budget=model.default_budget, memory=memory)
    if model.self_check.passes(
        "paged generation", partial(_gap, model, paged), model.heads.obstacle
    ):
        return paged
    return plain_decoder(model)


def plain_decoder(model: Model) -> Decoder:
    obstacle = "padding would count towards its lengths" if model.heads.packed_up_to else None
    padded = partial(decode_plain, model.network, pad=True)
    if model.self_check.passes("padded generation", partial(_gap, model, padded), obstacle):
        return padded
    unpadded = partial(decode_plain, model.network, pad=False)
    model.self_check.require("its own generate", partial(_gap, model, unpadded))
    return unpadded


@torch.inference_mode()
def _gap(model: Model, decode: Decoder) -> float:
    """How far its logits are from a plain pass, for three replies to two prompts."""
    network, sample = model.network, model.sample
    long, short = sample[: len(sample) * 2 // 3 - 1], sample[len(sample) * 3 // 4 :]
    replies = [Reply(prompt, CHECKED_STEPS) for prompt in (long, long, short)]
    seen: dict[Reply, list[Tensor]] = {reply: [] for reply in replies}

    def dictate(logits: Tensor, active: Sequence[Reply]) -> list[int]:
        for reply, row in zip(active, logits.cpu().clone(), strict=True):
            seen[reply].append(row)
        places = (CHECKED_STEPS * replies.index(reply) + len(reply.written) for reply in active)
        return [int(sample[place]) for place in places]

    gaps = []
    for reply in list(decode(replies, dictate, 2 * len(replies))):
        tokens = torch.tensor(reply.tokens[None, :-1], dtype=torch.long, device=network.device)
        hidden = network.plain_hidden_states(tokens)
        assert hidden is not None
        both = torch.stack(seen[reply]), network.logits(hidden[-CHECKED_STEPS:]).float().cpu()
        # Adding to all logits changes nothing.
        gaps.append(gap(*((logits - logits.mean(1, keepdim=True)).numpy() for logits in both)))
    return float(np.max(gaps))
